package scenario

import (
	"strings"
	"testing"

	"rpclab/internal/catalog"
)

func TestHeldConnectionsMustLeaveRoomOnTheMachine(t *testing.T) {
	machine := room{files: 20_000, threads: 32_768, memory: 16e9}
	for _, c := range []struct {
		stack    string
		held     int
		settings map[string]string
		want     string // in the refusal, if there is one
	}{
		{"rust-tonic", 30_000, nil, "20,000 files; raise it (see rpclab doctor), or hold fewer"},
		{"rust-axum", 30_000, nil, "--set processes=N"},
		{"rust-axum", 30_000, map[string]string{"processes": "2"}, ""},
		{"rust-axum", 1_000_000, map[string]string{"processes": "64"}, "16.0 GB of memory"},
		{"java-http", 16_000, nil, ""},
		{"java-http", 17_000, nil, "32,768 threads"},
		{"java-http", 17_000, map[string]string{"threads": "virtual"}, ""},
	} {
		stack, _ := catalog.Find(c.stack)
		err := machine.fits(c.held, stack, c.settings)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
		if err := (room{}).fits(c.held, stack, c.settings); err != nil {
			t.Errorf("%+v, with no limit known: got %v", c, err)
		}
	}
}
