package verdict

import (
	"strings"
	"testing"

	"rpclab/result"
)

func TestEachBaselineHasItsOwnConclusion(t *testing.T) {
	r := measured(10, server{name: "a"}, server{name: "b", rps: 2, noise: quiet},
		server{name: "c", rps: 10}, server{name: "d", rps: 5, noise: quiet}, server{name: "e", rps: 2.5, noise: quiet})
	r.Baselines = result.Baselines{"c": "c", "d": "c", "e": "c"}
	var pairs []string
	for _, c := range first(compared(t, r), "rps") {
		pairs = append(pairs, c.Baseline+" "+c.Candidate+" "+string(c.Verdict))
	}
	if got := strings.Join(pairs, ", "); got != "a b better, c d worse, c e worse" {
		t.Errorf("the comparisons are %s", got)
	}
	for _, want := range []string{"Against a, b is better in throughput (2", ". Among c, d and e: c has the highest throughput, 2", "e comes last"} {
		if !strings.Contains(r.Conclusion, want) {
			t.Errorf("%q lacks %q", r.Conclusion, want)
		}
	}

	few := measured(1, server{name: "a"}, server{name: "b"}, server{name: "c"}, server{name: "d"})
	few.Baselines = result.Baselines{"c": "c", "d": "c"}
	if got := compared(t, few).Conclusion; strings.Count(got, "There is no verdict") != 1 {
		t.Errorf("after one round: %s", got)
	}
}

func TestALastPlaceThatMayBeNoiseIsSaidToBe(t *testing.T) {
	for want, c := range map[string]server{
		"the leader's.": {name: "c", rps: 0.5, noise: noisy},
		"the leader's, though that is not settled.":    {name: "c", rps: 0.96, noise: noisy},
		"the leader's, which is too little to matter.": {name: "c", rps: 0.99, noise: quiet},
	} {
		if got := compared(t, measured(6, server{name: "a"}, server{name: "b", noise: quiet}, c)).Conclusion; !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}
