package scenario

import (
	"strings"
	"testing"

	"rpclab/internal/analysis/verdict"
	"rpclab/internal/keys"
)

func TestRulesOfAComparison(t *testing.T) {
	s := mustRead(t, nowhere, nowhere, "--gate=rps>-5%")
	equal(t, "the defaults", []any{s.Rounds, s.Rules.Margin, s.LatencyAt, s.Rules.Inconclusive}, []any{10, 0.03, 0.5, verdict.ByEstimate})
	s, err := readFor(Compare, nowhere, nowhere, "--gate=rps>-5%", "--rounds=6", "--margin=1%", "--latency-at=80 %", "--inconclusive=FAIL")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the given", []any{s.Rounds, s.Rules.Margin, s.LatencyAt, s.Rules.Inconclusive}, []any{6, 0.01, 0.8, verdict.AlwaysFail})

	refused(t, []string{nowhere, "--margin=0.05"}, "--margin:", "with its sign")
	refused(t, []string{nowhere, "--latency-at=100%"}, "--latency-at:", "to 99%")
	refused(t, []string{nowhere, "--inconclusive=fail"}, "--inconclusive:", "needs a gate")

	if plan, err := ReadPlan([]keys.Entry{keys.Flag("gate", "p99<+5%", "rps>-5%")}); err != nil || len(plan.Rules.Gates) != 2 || plan.Rules.Margin != 0.03 {
		t.Errorf("got %+v, %v", plan, err)
	}
	if _, err := ReadPlan([]keys.Entry{keys.Flag("gate", "p99<5ms")}); err == nil || !strings.HasPrefix(err.Error(), "--gate:") {
		t.Errorf("got %v", err)
	}
}

func TestAGateThatCouldNeverFailIsRefused(t *testing.T) {
	const two, rps, p99 = "\ntargets: {a: {}, b: {}}", "gate: rps>-5%", "gate: p99<+5%"
	for text, words := range map[string]string{
		rps:                       "nothing to compare",
		rps + two + "\nrounds: 5": "--rounds 6 or more",
		"gate: [rps>-5%, p99<+5%]\nrounds: 7\ntargets: {a: {}, b: {}, c: {}}": "for 4 tests, give --rounds 8 or more",
		"gate: cpu_per_request<+5%\ntargets: {a: {}, b: 'http://h'}":          "not watched",
		"gate: raed.p99<+5%\ncalls: {read: {}}" + two:                         `nearest is "read"`,
		rps + "\ntargets: {a: {}, b: {rate: 5}}":                              "closed loop and the other a rate",
		rps + "\ncancel-after: 1s" + two:                                      "not the server's",
		p99 + "\nvary: rate=5,6":                                              "same load",
		p99 + "\nrate: 2x" + two:                                              "same load",
		p99 + "\nvary: stages=1s:rate=5,1s:rate=0..5":                         "same load",
		p99 + "\ntargets: {a: {}, b: {concurrency: 5}}":                       "same load",
	} {
		inFolder(t, "s.yaml", at+text)
		refused(t, []string{"s.yaml"}, "s.yaml:2: gate:", words)
	}

	// A comparison goes on to give both one rate, and a search has no use for a file's gate.
	inFolder(t, "s.yaml", at+p99+"\ntargets: {a: {}, b: {concurrency: 5}}")
	mustReadFor(t, Compare, "s.yaml")
	mustReadFor(t, Capacity, "s.yaml")
	if _, err := readFor(Capacity, "s.yaml", "--gate=rps>-5%"); err == nil || !strings.Contains(err.Error(), "use rpclab compare") {
		t.Errorf("a search with a gate: %v", err)
	}
}

func TestACallBesideCancelledOnesHasALatency(t *testing.T) {
	inFolder(t, "s.yaml", at+"groups: {hasty: {cancel-after: 1s}, patient: {}}")
	mustRead(t, "s.yaml", "--threshold=patient.p50<1s")
	for _, limit := range []string{"hasty.p50<1s", "p50<1s"} {
		refused(t, []string{"s.yaml", "--threshold=" + limit}, "", "not the server's")
	}
}
