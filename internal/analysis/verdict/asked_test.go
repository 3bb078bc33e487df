package verdict

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"rpclab/internal/metric"
	"rpclab/result"
)

func TestAskedMetricAreComparedOnce(t *testing.T) {
	r := versus(server{rate: 1000}, server{rate: 1000, fails: 0.5, latency: 0.25})
	for target, pause := range map[string]time.Duration{"a": time.Millisecond, "b": 3 * time.Millisecond} {
		each(r, target, func(trial *result.Trial) {
			var rt result.Runtime
			rt.GCPauseTimes.Record(pause / 10)
			rt.GCPauseTimes.Record(pause)
			trial.Insights = map[string]*result.Insight{result.TheServer: {Runtime: &rt}}
		})
	}
	asking(t, r, "rps", "success_p99", "gc_pause_p99", "p99", "rps")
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

func asking(t *testing.T, r *result.Result, names ...string) *result.Result {
	t.Helper()
	asked := rules(t)
	for _, name := range names {
		f, err := metric.Parse(name)
		if err != nil {
			t.Fatal(err)
		}
		asked.Metrics = append(asked.Metrics, f)
	}
	Compare(r, asked)
	return r
}

func TestTheConclusionSpeaksOfAskedMetric(t *testing.T) {
	b := server{name: "b", rps: 2, latency: 2, noise: quiet}
	c := server{name: "c", rps: 0.5, latency: 0.5, noise: quiet}
	for want, r := range map[string]*result.Result{
		"worse in p99 latency (2.00×) and p95 (2.00×)": measured(10, server{name: "a"}, b),
		"the leader's. c has the lowest p95, 0.50×":    measured(10, server{name: "a"}, b, c),
	} {
		before := asking(t, r, "p95", "p95").Conclusion
		Reprice(r)
		if !strings.Contains(before, want) || strings.Count(before, "p95") != 1 || r.Conclusion != before || !slices.Contains(r.DecidedBy, "p95") {
			t.Errorf("got %q, and when priced again %q by %v, want %q", before, r.Conclusion, r.DecidedBy, want)
		}
	}
}

func TestAnAskedMetricWithNoVerdictIsNamed(t *testing.T) {
	r := versus(server{}, server{})
	for range 2 {
		asking(t, r, "p95", "errors")
	}
	if len(r.Warnings) != 1 || r.Warnings[0].Code != result.NotCompared || !strings.Contains(r.Warnings[0].Message, "on errors") {
		t.Errorf("got %v", r.Warnings)
	}
}

func TestTheLatencyOfSuccessesSaysWhatItLeavesOut(t *testing.T) {
	r := asking(t, versus(server{rate: 1000}, server{rate: 1000, fails: 0.5, latency: 0.25}), "success_p99")
	wantVerdict(t, r, "success_p99", result.Better, "b lost 50")
}

func TestTheLongestOfFewPausesIsNotABetterPercentile(t *testing.T) {
	for collections, want := range map[int]result.Verdict{5: result.Inconclusive, 80: result.Better} {
		r := versus(server{}, server{})
		pausing := func(target string, n int, pause time.Duration) {
			each(r, target, func(trial *result.Trial) {
				var rt result.Runtime
				for range n {
					rt.GCPauseTimes.Record(pause)
				}
				trial.Insights = map[string]*result.Insight{result.TheServer: {Runtime: &rt}}
			})
		}
		pausing("a", 300, 2*time.Millisecond)
		pausing("b", collections, time.Millisecond)
		asking(t, r, "gc_pause_p50", "gc_pause_p99")
		wantVerdict(t, r, "gc_pause_p50", result.Better, "")
		wantVerdict(t, r, "gc_pause_p99", want, "")
	}
}
