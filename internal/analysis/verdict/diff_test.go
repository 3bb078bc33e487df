package verdict

import (
	"io"
	"slices"
	"strings"
	"testing"

	"rpclab/internal/keys"
	"rpclab/result"
)

func diff(t *testing.T, before, after *result.Result, gates ...string) (*result.Result, error) {
	t.Helper()
	return Diff(Stored{"old", before}, Stored{"new", after}, rules(t, gates...))
}

func mustDiff(t *testing.T, before, after *result.Result, gates ...string) *result.Result {
	t.Helper()
	r, err := diff(t, before, after, gates...)
	if err == nil {
		err = r.Encode(io.Discard)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// wantWarnings takes, for each warning after the one that every diff has, its code and some of its words.
func wantWarnings(t *testing.T, r *result.Result, want ...result.Warning) {
	t.Helper()
	want = slices.Insert(want, 0, result.Warning{Code: result.Unpaired, Message: "drift"})
	if !slices.EqualFunc(r.Warnings, want, func(got, want result.Warning) bool {
		return got.Code == want.Code && strings.Contains(got.Message, want.Message)
	}) {
		t.Errorf("got %+v, want %+v", r.Warnings, want)
	}
}

func TestDiffIsUnpaired(t *testing.T) {
	before := measured(6, server{name: "a", noise: noisy})
	// Paired by round, this would be exactly 1.05.
	r := mustDiff(t, before, measured(6, server{name: "a", cpu: 1.05, noise: noisy}))
	wantVerdict(t, r, "cpu_per_request", result.Inconclusive, "")
	wantWarnings(t, r)

	r = mustDiff(t, before, measured(9, server{name: "renamed", cpu: 2, noise: noisy}), "cpu_per_request<+5%")
	wantOutcomes(t, r, result.GateFailed)
	if c := wantVerdict(t, r, "cpu_per_request", result.Worse, ""); c.Baseline != "old" || c.Candidate != "new" || len(r.Trials) != 15 || before.Trials[0].Target != "a" {
		t.Errorf("got %+v from %d trials", c, len(r.Trials))
	}
}

func TestDiffKeepsResultsOfOneNameApart(t *testing.T) {
	r, err := Diff(Stored{"r", measured(6, server{name: "a"})}, Stored{"r", measured(6, server{name: "a", cpu: 2})}, rules(t))
	if err != nil {
		t.Fatal(err)
	}
	wantVerdict(t, r, "cpu_per_request", result.Worse, "")
}

func TestDiffWarnsOfWhatElseDiffers(t *testing.T) {
	before := measured(6, server{name: "a", rate: 500})
	after := measured(6, server{name: "a", rate: 900})
	before.Host.Cores = 4
	before.Scenario = map[string]any{"rate": 500, "seed": 1, "rounds": 6}
	after.Host.Cores = 8
	after.Scenario = map[string]any{"rate": 900, "seed": 2, "rounds": 10}
	after.Complete = false
	changed := func(a, b map[string]any) []string { return keys.Differences(a, b, "seed", "rounds") }
	r, err := Diff(Stored{"old", before}, Stored{"new", after}, Rules{Margin: DefaultMargin, ChangedKeys: changed})
	if err != nil {
		t.Fatal(err)
	}
	wantWarnings(t, r,
		result.Warning{Code: result.HostsDiffer, Message: "cores: 4 against 8"}, result.Warning{Code: result.ScenariosDiffer, Message: "differ in rate."},
		result.Warning{Code: result.Incomplete, Message: "new is incomplete"}, result.Warning{Code: result.ScenariosDiffer, Message: "Latency is not compared"})
	if first(r, "p99") != nil {
		t.Error("latency was compared")
	}
}

func TestDiffMatchesVariantsByName(t *testing.T) {
	a := server{name: "a"}
	b := server{name: "b", rps: 2}
	c := server{name: "c"}
	d := server{name: "d"}
	r := mustDiff(t, measured(6, a, b, c), measured(6, d, b, a))
	wantWarnings(t, r, result.Warning{Code: result.Unmatched, Message: ": c, d."})
	if want := "Against each baseline, the throughput of the candidates is equivalent in 2 of 2 comparisons."; r.Conclusion != want {
		t.Errorf("got %s", r.Conclusion)
	}
	a.point, b.name, b.point = small, "a", large
	r = mustDiff(t, swept(a, b), swept(b))
	if len(first(r, "rps")) != 1 {
		t.Errorf("got %+v", r.Comparisons)
	}
	wantVerdict(t, r, "rps", result.Equivalent, "")

	_, err := diff(t, measured(6, c, d), measured(6, a))
	wantError(t, err, "one has c and d, and the other a")
	_, err = diff(t, measured(6, c), measured(0, c))
	wantError(t, err, "no whole trial")
}

func TestDiffRefusesAGateThatCouldNotFail(t *testing.T) {
	a := server{name: "a", noise: quiet}
	if r := mustDiff(t, measured(3, a), measured(3, a)); !strings.HasPrefix(r.Conclusion, "There is no verdict: with so few trials") {
		t.Errorf("got %s", r.Conclusion)
	}
	_, err := diff(t, measured(3, a), measured(3, a), "rps>-5%")
	wantError(t, err, "could never fail")
	_, err = diff(t, measured(6, a), measured(6, a), "gap_p99<+5%")
	wantError(t, err, "not measured for both")
	_, err = diff(t, measured(6, a), measured(6, server{name: "a", rate: 5}), "rps>-5%")
	wantError(t, err, "cannot be judged")
	cut := measured(6, a)
	cut.Complete = false
	_, err = diff(t, measured(6, a), cut, "rps>-5%")
	wantError(t, err, "new is incomplete")
}

func TestDiffLeavesOutMetricThatHaveNoLogarithm(t *testing.T) {
	odd := measured(6, server{name: "a", cpu: -1, fails: 1})
	each(odd, "a", func(t *result.Trial) { t.DurationS = 0 })
	if r := mustDiff(t, measured(6, server{name: "a"}), odd); first(r, "rps") != nil || first(r, "cpu_per_request") != nil {
		t.Errorf("got %+v", r.Comparisons)
	}
}
