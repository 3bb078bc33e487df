package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var twoURLs = []string{"http://127.0.0.1:1/", "http://127.0.0.1:2/"}

func compareTwo(t *testing.T, flags ...string) *Scenario {
	t.Helper()
	return mustReadFor(t, Compare, append(flags, twoURLs...)...)
}

func TestRoundsGoOnUntilDecidedUnlessTheirNumberIsGiven(t *testing.T) {
	inFolder(t, "fixed.yaml", "rounds: 7\ntargets: {a: 'http://127.0.0.1:1/', b: 'http://127.0.0.1:2/'}",
		"open.yaml", "budget: 5m\ntargets: {a: 'http://127.0.0.1:1/', b: 'http://127.0.0.1:2/'}")
	equal(t, "budget", compareTwo(t).Budget, 2*time.Minute)
	equal(t, "a gate's budget", compareTwo(t, "--gate=rps>-3%").Budget, time.Minute)
	equal(t, "fixed by a flag", compareTwo(t, "--rounds=6").Sequential, false)
	equal(t, "one target", mustReadFor(t, Compare, twoURLs[0]).Sequential, false)
	equal(t, "fixed by a file", mustReadFor(t, Compare, "fixed.yaml").Sequential, false)
	equal(t, "a flag's budget over it", mustReadFor(t, Compare, "fixed.yaml", "--budget=3m").Sequential, true)
	equal(t, "a flag's rounds over a budget", mustReadFor(t, Compare, "open.yaml", "--rounds=6").Sequential, false)
	equal(t, "stored rounds", compareTwo(t).Stored()["rounds"], nil)
}

func TestOnlyASteadyLoadWithoutADurationGetsShortTrials(t *testing.T) {
	for flags, want := range map[string]time.Duration{
		"--seed=1": time.Second, "--rate=5000": time.Second, "--rate=300": 4 * time.Second, "--rate=2": 10 * time.Second,
		"--duration=3s": 3 * time.Second, "--rounds=6": 10 * time.Second, "--think=1s": 10 * time.Second,
		"--threshold=errors<1%": time.Second, "--threshold=p99<1s": 10 * time.Second, "--rate=5000 --threshold=errors<1%": 10 * time.Second,
		"--rate=5000 --gate=p99<+5%": 10 * time.Second, "--latency-at=0 --gate=p99<+5%": 10 * time.Second,
	} {
		target, err := compareTwo(t, strings.Fields(flags)...).Resolve(1, madeUpPorts())
		if err != nil {
			t.Fatal(err)
		}
		length, _ := target.Length()
		equal(t, flags, length, want)
	}
	equal(t, "warm-up", compareTwo(t).Targets[0].Warmup, 300*time.Millisecond)
	equal(t, "a given warm-up", compareTwo(t, "--warmup=1s").Targets[0].Warmup, time.Second)
}

func TestLatencyRoundsAreLeftOutWhereNoGateNeedsThem(t *testing.T) {
	for flags, want := range map[string]int{
		"--seed=1": 2, "--gate=rps>-3%": 0, "--gate=p50<+3%": 2, "--gate=rps>-3% --latency-at=50%": 2, "--gate=rps>-3% --figure=p95": 2,
	} {
		equal(t, flags, len(compareTwo(t, strings.Fields(flags)...).Peers()), want)
	}
}

func TestABudgetOrASliceThatCannotServeIsRefused(t *testing.T) {
	for flags, want := range map[string]string{
		"--budget=10s": "a verdict takes 8 rounds",
		"--budget=5s --duration=200ms --warmup=50ms --gate=rps>-5%": "a verdict takes 8 rounds",
		"--budget=1m --rounds=6":                                    "a number of rounds is fixed",
		"--slice=often":                                             "it takes auto, off, or a length",
		"--slice=10us":                                              "below the limit",
		"--slice=800ms":                                             "does not hold two",
		"--slice=50ms --requests=9":                                 "ends after a number of calls",
	} {
		_, err := readFor(Compare, append(strings.Fields(flags), twoURLs...)...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
	for _, flag := range []string{"--budget=1m", "--slice=50ms"} {
		if _, err := readFor(Compare, flag, twoURLs[0]); err == nil || !strings.Contains(err.Error(), "something to compare") {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}

func TestAStudysBudgetAndSlicesYieldToFlags(t *testing.T) {
	for flag, want := range map[string]string{
		"--seed=1":       "firm true, slices of 50ms",
		"--duration=1m":  "firm false, slices of 50ms",
		"--requests=100": "firm true, slices of 0s",
	} {
		s, err := readFor(Compare, "tls", flag)
		if err != nil {
			t.Fatalf("%s: %v", flag, err)
		}
		equal(t, flag, fmt.Sprintf("firm %v, slices of %v", s.BudgetIsFirm, s.Slicing.Length), want)
	}
}

func TestWhatKeepsTargetsFromTakingTurns(t *testing.T) {
	const started = "start: [./serve, '${port}']\nurl: 'http://127.0.0.1:${port}/'\ntargets: {a: {}, b: {}}\n"
	const running = "targets: {a: 'http://127.0.0.1:1/', b: 'http://127.0.0.1:2/'}\n"
	for text, want := range map[string]string{
		started:                                        "",
		running:                                        "",
		running + "threshold: p99<5ms":                 "",
		running + "rate: 5000\ngate: p50<+5%":          "",
		running + "rate: 5000\ngate: p99<+5%":          "p99 depends on a queue",
		running + "rate: 9\nthreshold: p50<5ms":        "a rate that is kept up",
		running + "rate: 5000\ngate: rps>-5%":          "rps depends on a queue",
		"stack: http-json\nvary: {rate: [1000, 2000]}": "sweep of the rate",
		running + "data: '{{.f.id}}'\nfeeds: {f: {file: f.csv, order: once}}":                         "rows of a feed",
		running + "stages: '1s:rate=5'":                                                               "stages",
		running + "warmup: 0s":                                                                        "no warm-up",
		running + "processes: 2":                                                                      "divided among processes",
		started + "before-trial: [./reset]":                                                           "before each trial",
		started + "events: [{at: 1s, kill: server}]":                                                  "events",
		started + "services: {db: {start: [./db], ready: 5432}}":                                      "fixed port",
		"start: [./serve]\nurl: http://localhost:8080/\ntargets: {a: {}, b: {}}":                      "fixed port",
		"targets: {a: 'http://localhost:1/a', b: 'http://127.0.0.1:1/b'}":                             "share a server",
		"url: http://127.0.0.1:1/\nvary: {concurrency: [1, 2]}":                                       "share a server",
		"stack: http-json\nvary: {concurrency: [1, 2, 3, 4, 5, 6, 7, 8, 9]}":                          "more than 8",
		"targets: {a: {url: 'http://127.0.0.1:1/', pid: 7}, b: {url: 'http://127.0.0.1:2/', pid: 7}}": "share a server",
	} {
		inFolder(t, "s.yaml", text, "f.csv", "id\n1\n")
		s := mustReadFor(t, Compare, "s.yaml")
		if got := s.Unsliceable(s.LinkedSets()[0], false); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\ngot %q, want %q", text, got, want)
		}
	}
}
