package result

import "testing"

func TestOnlyReplacedConnectionsCountAsReconnecting(t *testing.T) {
	for name, c := range map[string]struct {
		load   Load
		opened int64
		reuse  float64
		want   bool
	}{
		"a short run on a kept pool":    {Load{Connections: 50}, 50, 0.1, false},
		"a pool that was replaced":      {Load{Connections: 4}, 12, 0.9, true},
		"a rare replacement":            {Load{Connections: 4}, 12, 0.999, false},
		"an open loop's few":            {Load{Rate: 100}, 3, 0.5, false},
		"a connection for each call":    {Load{Rate: 100}, 100, 0, true},
		"stages that grow their number": {Load{Concurrency: 200, Stages: 2}, 200, 0.5, false},
	} {
		trial := Trial{Load: c.load, Connections: Connections{Opened: c.opened, Reuse: &c.reuse}}
		if got := trial.Reconnects(); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
