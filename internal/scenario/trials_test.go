package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"rpclab/internal/engine/pace"
)

func mustReadFor(t *testing.T, mode Mode, args ...string) *Scenario {
	t.Helper()
	s, err := readFor(mode, args...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestRoundsAreInterleavedInAnOrderFromTheSeed(t *testing.T) {
	plan := func(seed string) []Trial {
		return mustReadFor(t, Compare, nowhere, nowhere, nowhere, "--rounds=30", "--seed="+seed).Trials()
	}
	trials := plan("1")
	orders := map[string]bool{}
	seeds := map[uint64]bool{}
	equal(t, "the number of trials", len(trials), 180)
	for i := range 60 {
		var order []int
		for _, trial := range trials[3*i:][:3] {
			order = append(order, trial.Target)
			if trial.Round != i%30+1 || trial.Seed != trials[3*i].Seed || (trial.Peers != nil) != (i >= 30) {
				t.Errorf("round %d has %+v", i+1, trial)
			}
		}
		orders[fmt.Sprint(order)], seeds[trials[3*i].Seed] = true, true
		equal(t, "a round", slices.Sorted(slices.Values(order)), []int{0, 1, 2})
	}
	equal(t, "the numbers of orders and of seeds", []int{len(orders), len(seeds)}, []int{6, 60})
	equal(t, "the same seed's plan", plan("1"), trials)
	if slices.EqualFunc(plan("2"), trials, func(a, b Trial) bool { return a.Target == b.Target }) {
		t.Error("another seed has the same order")
	}
	equal(t, "a search's plan", mustReadFor(t, Capacity, nowhere).Trials(), nil)
}

func TestWhoSharesACommonRate(t *testing.T) {
	const two = "targets: {a: {}, b: {}}\n"
	for _, c := range []struct {
		mode       Mode
		text, want string
	}{
		{Compare, two, "0:[0 1] 1:[0 1]"},
		{Compare, two + "vary: timeout=1s,2s", "0:[0 1] 1:[0 1] 2:[2 3] 3:[2 3]"},
		{Compare, "vary: timeout=1s,2s", "0:[0 1] 1:[0 1]"},
		{Compare, "targets: {a: {}, b: {rate: 5}, c: {}}", "0:[0 2] 2:[0 2]"},
		{Run, two, ""},
		{Compare, "", ""},
		{Compare, two + "latency-at: 0", ""},
		{Compare, two + "vary: concurrency=1,2", ""},
		{Compare, two + "rate: 5", ""},
		{Compare, two + "think: 1s", ""},
		{Compare, two + "cancel-after: 1s", ""},
		{Compare, two + "stages: 1s:concurrency=5", ""},
	} {
		inFolder(t, "s.yaml", at+c.text)
		var got []string
		for _, trial := range mustReadFor(t, c.mode, "s.yaml", "--rounds=1").Trials() {
			if trial.Peers != nil {
				got = append(got, fmt.Sprintf("%d:%v", trial.Target, slices.Sorted(slices.Values(trial.Peers))))
			}
		}
		slices.Sort(got)
		equal(t, c.text, strings.Join(got, " "), c.want)
	}
}

func TestRatesRelativeToCapacity(t *testing.T) {
	for _, rate := range []string{"2x", "2.0 X", "2×"} {
		s := fromYAML(t, at+"rate: "+rate)
		if load := s.Targets[0].Groups[0].Offer(); load.Multiple != 2 || load.Rate != 0 || !load.Paced() || !s.Searched(s.Targets[0]) {
			t.Errorf("%s: got %+v", rate, load)
		}
	}
	g := fromYAML(t, at+"stages: [1s:rate=0, 1s:rate=0.5x..2x, 1s:rate=2..1x, {duration: 1s, rate: 3x}]").Targets[0].Groups[0]
	stage := func(from, to float64) pace.Stage { return pace.Stage{Length: time.Second, From: from, To: to} }
	equal(t, "the shape", g.Shape, pace.Shape{stage(0, 0), stage(0.5, 2), stage(2, 1), stage(3, 3)})
	equal(t, "relative", g.Relative, true)
	for _, flag := range []string{"--rate=5", "--concurrency=5", "--stages=1s:rate=5"} {
		equal(t, "relative with "+flag, fromYAML(t, at+"rate: 2x", flag).Targets[0].Groups[0].Relative, false)
	}
	chain := fromYAML(t, at+"calls: {a: {weight: 1, then: [b, c]}, b: {}, c: {weight: 3}}")
	equal(t, "calls per arrival", chain.Targets[0].Groups[0].CallsPerArrival(), 1.5)

	for text, words := range map[string]string{
		"rate: 0x": "not above 0", "rate: 101x": "limit of 100", "rate: x": "not a number", "concurrency: 2x": "whole number",
		"stages: [1s:rate=2x, 1s:rate=5]": "all in one way", "stages: 1s:rate=1x..500": "0.5x..2x",
		"rate: 2x\ngroups: {a: {}, b: {}}": "several loads", "rate: 2x\ncancel-after: 1s": "held or cancelled",
		"rate: 2x\ntargets: {a: {threshold: p99<1s}, b: {threshold: p99<2s}}": "thresholds differ",
	} {
		inFolder(t, "s.yaml", at+text)
		refused(t, []string{"s.yaml"}, "", words)
	}
}

func TestCancelAfterAndMaxUnanswered(t *testing.T) {
	s := mustRead(t, "grpc-protobuf", "--cancel-after=50ms", "--max-unanswered=16", "--threshold=cpu_per_request<1ms")
	if call := firstCall(s); call.CancelAfter != 50*time.Millisecond || call.MaxUnanswered != 16 || s.Targets[0].Groups[0].Offer().CancelAfterS != 0.05 {
		t.Errorf("got %+v", call)
	}
	refused(t, []string{"grpc-protobuf", "--cancel-after=1s", "--timeout=1s"}, "--cancel-after:", "below the timeout of 1s")
	refused(t, []string{"grpc-protobuf", "--cancel-after=1s", "--hold=2s"}, "--cancel-after:", "length of its own")
	refused(t, []string{"grpc-protobuf", "--cancel-after=1s", "--threshold=p99<2s"}, "--threshold:", "not the server's")
	refused(t, []string{nowhere, "--max-unanswered=1"}, "--max-unanswered:", "needs a stream")
	refused(t, []string{"grpc-protobuf", "--max-unanswered=-1"}, "--max-unanswered:", "not between")
}
