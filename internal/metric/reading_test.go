package metric

import (
	"math"
	"testing"
	"time"

	"rpclab/result"
)

func TestPausesAndSuccessesAreRankedAmongTheirOwnKind(t *testing.T) {
	var rounds []*result.Trial
	for _, took := range []time.Duration{time.Millisecond, 2 * time.Millisecond} {
		var rt result.Runtime
		rt.GCPauseTimes.Record(took / 10)
		trial := &result.Trial{DurationS: 1, Insights: map[string]*result.Insight{result.TheServer: {Runtime: &rt}}}
		trial.Requests = result.Requests{Sent: 2, OK: 1, Failed: 1}
		trial.Histograms.Latency.Record(took)
		trial.Histograms.Latency.Record(time.Second) // the call that timed out
		rounds = append(rounds, trial)
	}
	for name, want := range map[string]float64{"success_p50": 1, "success_p99": 2, "gc_pause_p50": 0.1, "gc_pause_p99": 0.2} {
		f, err := Parse(name)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := f.Value(result.Merge(rounds)); math.Abs(got/want-1) > 0.01 {
			t.Errorf("%s is %v ms, want %v", name, got, want)
		}
		if got, ok := f.Value(&result.Trial{Metrics: result.Metrics{Requests: result.Requests{Sent: 1, Failed: 1}}}); ok {
			t.Errorf("with nothing to rank, %s is %v", name, got)
		}
	}
}
