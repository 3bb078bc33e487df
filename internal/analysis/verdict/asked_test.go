package verdict

import (
	"math"
	"testing"
	"time"

	"rpclab/internal/analysis/threshold"
	"rpclab/internal/result"
)

func TestAskedFiguresAreComparedOnce(t *testing.T) {
	r := versus(server{rate: 1000}, server{rate: 1000, fails: 0.5, latency: 0.25})
	for target, pause := range map[string]time.Duration{"a": time.Millisecond, "b": 3 * time.Millisecond} {
		each(r, target, func(trial *result.Trial) {
			var rt result.Runtime
			rt.GCPauseTimes.Record(pause / 10)
			rt.GCPauseTimes.Record(pause)
			trial.Insights = map[string]*result.Insight{result.TheServer: {Runtime: &rt}}
		})
	}
	asked := rules(t)
	for _, name := range []string{"rps", "success_p99", "gc_pause_p99", "p99", "rps"} {
		f, err := threshold.ParseFigure(name)
		if err != nil {
			t.Fatal(err)
		}
		asked.Figures = append(asked.Figures, f)
	}
	Compare(r, asked)
	for metric, want := range map[string]float64{"rps": 0.5, "success_p99": 0.25, "gc_pause_p99": 3} {
		if found := first(r, metric); found == nil || math.Abs(found[0].Ratio/want-1) > 0.02 {
			t.Errorf("%s: got %+v, want a ratio of %v", metric, found, want)
		}
	}
	seen := map[string]bool{}
	for _, c := range r.Comparisons {
		if seen[c.Metric] {
			t.Errorf("%s is compared twice", c.Metric)
		}
		seen[c.Metric] = true
	}
}
