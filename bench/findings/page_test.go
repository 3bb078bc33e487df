package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"rpclab/internal/base/outfile"
	"rpclab/internal/report/digest"
	"rpclab/internal/report/markdown"
	"rpclab/result"
)

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// thriftJSON is a made-up result of that topic's: Thrift serves gain times as many calls, for the same CPU each.
func thriftJSON(gain float64) *result.Result {
	r := &result.Result{
		Format: result.Format, Complete: true, Host: result.Host{CPU: "Abacus", Cores: 2}, Scenario: map[string]any{"question": "Is *Thrift* quicker?"},
		Targets: []string{"http-json", "thrift-http-json"}, Command: []string{"rpclab", "compare", "http-json", "thrift-http-json", "--seed=7"},
	}
	for round := range 6 {
		drift := 1000 * float64(round+1)
		for i, rps := range []float64{drift, drift * gain} {
			r.Trials = append(r.Trials, result.Trial{
				Target: r.Targets[i], Role: result.RoleSaturation, Round: round + 1, Load: result.Load{Model: result.ClosedLoop, Concurrency: 50},
				StartedAt: time.Unix(int64(5*len(r.Trials)), 0), DurationS: 5, ElapsedS: 5,
				Metrics: result.Metrics{RPS: rps, Requests: result.Requests{Sent: int64(5 * rps), OK: int64(5 * rps)}},
				Server:  &result.Process{CPUUserS: 5 * rps * 20e-6},
			})
		}
	}
	return r
}

func withoutThrift() *result.Result {
	r := thriftJSON(1)
	r.Targets = r.Targets[:1]
	r.Trials = slices.DeleteFunc(r.Trials, func(t result.Trial) bool { return t.Target != r.Targets[0] })
	r.Omitted = map[string]string{"thrift-http-json": "no <compiler>; install one"}
	return r
}

func pageOf(t *testing.T, r *result.Result) (string, error) {
	dir := t.TempDir()
	if err := outfile.Write(filepath.Join(dir, "thrift-json.json"), r.Encode); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err := run(t.Context(), []string{"-dir", dir, "-only", "thrift-json"}, &out, t.Output())
	return out.String(), err
}

func TestThePageFollowsTheResult(t *testing.T) {
	limited := thriftJSON(1.25)
	for i := 1; i < len(limited.Trials); i += 2 {
		limited.Trials[i].Warnings = []result.Warning{{Code: result.GeneratorSaturated}}
	}
	brief := thriftJSON(1.25)
	brief.Stopping = &result.Stopping{} // six rounds have an interval only if their number was fixed
	failing := thriftJSON(1.25)
	for i := 1; i < len(failing.Trials); i += 2 {
		calls := &failing.Trials[i].Requests
		calls.Failed = calls.OK
		calls.Sent *= 2
	}
	for r, want := range map[*result.Result][]string{
		thriftJSON(1.25): {
			"Abacus, 2 cores", `**Is \*Thrift\* quicker?** Against`, "**1 held, 0 did not hold", rule, "rpclab compare http-json thrift-http-json   # 6 rounds, 60 s",
			"Against REST with JSON (3,500 req/s), Thrift has 1.25× (1.25–1.25) the throughput.",
			"| http-json | 3,500 | baseline |\n| thrift-http-json | 4,380 | 1.25× (1.25–1.25) |\n",
			"- **Held:** ", "Claimed 1.26×, measured 1.25× (1.25–1.25)", "## Unjudged claims\n\nThere are none.",
		},
		thriftJSON(2):   {"1 had the right direction, and 1 of these", "- **Did not hold (right direction):** "},
		thriftJSON(1):   {"the throughput; the difference is under 3%."},
		thriftJSON(0.5): {"Thrift has 0.50× (0.50–0.50) the throughput.", "0 had the right direction", "- **Did not hold:** "},
		brief:           {"Thrift has 1.25× the throughput; there were too few rounds for an interval.", "**0 held"},
		failing:         {"Failed calls: thrift-http-json 50.0%."},
		limited: {
			"Thrift has ≥1.25× (1.25–1.25) the throughput; the generator was the limit.", "Warning generator-saturated: thrift-http-json.",
			"- **[Cannot be judged](#unjudged-claims):** ", "**Why:** " + generatorLimited,
		},
		withoutThrift(): {
			"There is no ratio of throughput, as Thrift could not run here.", "Left out: thrift-http-json (no \\<compiler\\>).",
			"Claimed 1.26×, not measured.", "- [thrift-json](#thrift-json): ",
		},
	} {
		text, err := pageOf(t, r)
		if err != nil {
			t.Fatal(err)
		}
		wantText(t, text, want...)
	}
}

func TestWhatAResultLacksIsAnError(t *testing.T) {
	for want, damage := range map[string]func(*result.Result){
		"cut short":                             func(r *result.Result) { r.Complete = false },
		`there is no target "thrift-http-json"`: func(r *result.Result) { r.Targets, r.Trials = r.Targets[:1], r.Trials[:1] },
		"has no req/s for":                      func(r *result.Result) { r.Trials = r.Trials[:1] },
	} {
		r := thriftJSON(1.25)
		damage(r)
		if text, err := pageOf(t, r); err == nil || !strings.Contains(err.Error(), want) || text != "" {
			t.Errorf("got %v, want %q and no page", err, want)
		}
	}
}

func TestASentenceNamesTheSubjectsOfEachReservation(t *testing.T) {
	r := thriftJSON(2)
	r.Targets = append(r.Targets, "noisy")
	r.Omitted = map[string]string{"absent": "no SDK"}
	for i := 0; i < 12; i += 2 {
		trial := r.Trials[i]
		trial.Target = "noisy"
		trial.RPS *= []float64{0.5, 2}[trial.Round%2]
		r.Trials = append(r.Trials, trial)
	}
	got, err := comparison{throughput, subjects{rest, {"A", "absent"}, {"B", "thrift-http-json"}, {"C", "noisy"}}}.say(r)
	const want = "Against REST with JSON (3,500 req/s), B has 2.00× (2.00–2.00) the throughput and C 1.00× (0.50–2.00); " +
		"no difference is shown for C; A could not run here."
	if got != want || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestASweepHasAColumnForEachPoint(t *testing.T) {
	r := thriftJSON(2)
	r.Sweep = []result.Axis{{Key: "size", Values: []string{"1KB", "1MB", "1GB"}}}
	r.Omitted = map[string]string{"http-json size=1GB": "too large", "thrift-http-json size=1GB": "too large"}
	r.Trials = append(r.Trials, thriftJSON(3).Trials...)
	for i := range r.Trials {
		r.Trials[i].Settings = map[string]string{"size": r.Sweep[0].Values[i/12]}
	}
	drawn, err := showing(throughput).draw(r)
	got := markdown.Body(digest.Section{Tables: []digest.Table{drawn.Table}})
	const want = "| target | req/s, size=1KB | req/s, size=1MB |\n|---|--:|--:|\n" +
		"| http-json | 3,500 | 3,500 |\n| thrift-http-json | 2.00× (2.00–2.00) | 3.00× (3.00–3.00) |"
	if got != want || err != nil {
		t.Errorf("got %v and\n%s", err, got)
	}
	if _, err := showing(throughput, p99Pause).draw(r); err == nil {
		t.Error("a column without a value was no error")
	}
}

func TestNoPageIsWrittenFromMissingResultsOrTwoMachines(t *testing.T) {
	dir := t.TempDir()
	for name, cores := range map[string]int{"protocols": 2, "thrift-json": 8} {
		r := thriftJSON(1)
		r.Host.Cores = cores
		if err := outfile.Write(filepath.Join(dir, name+".json"), r.Encode); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(dir, "page.md")
	err := run(t.Context(), []string{"-dir", dir, "-page", path, "-page-only"}, t.Output(), t.Output())
	if _, statError := os.Stat(path); err == nil || statError == nil {
		t.Fatalf("a page was written, and the error is %v", err)
	}
	wantText(t, err.Error(), "knee.json", "different machines (cores: 2 against 8)")
}

func TestOnlyACompleteRunLeavesAResult(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds rpclab")
	}
	// A topic's name is rpclab's argument, so here it is the way from the working folder to a scenario.
	const dir = "."
	here, _ := os.Getwd()
	study := func(name, text string) topic {
		const brief = "version: 1\nrequests: 5\nrounds: 1\nwarmup: 0s\nlatency-at: 0\ntimeout: 1m\n"
		path := filepath.Join(t.TempDir(), name)
		way, err := filepath.Rel(here, path)
		if err := errors.Join(err, os.WriteFile(path, []byte(brief+text), 0o644)); err != nil {
			t.Fatal(err)
		}
		return topic{name: way}
	}
	chosen := []topic{
		study("refused.yaml", "targets: {a: {stack: no-such-stack}, b: {stack: http-json}}"),
		study("missed.yaml", "threshold: [p50<1ns]\ntargets: {a: {stack: http-json}, b: {stack: http-msgpack}}"),
	}
	if err := measureMissing(t.Context(), chosen, dir, t.Output()); err == nil || !strings.Contains(err.Error(), "refused.yaml:") || strings.Contains(err.Error(), "missed.yaml:") {
		t.Errorf("got %v", err)
	}
	if all, err := load(chosen, dir); err == nil || len(all) != 1 || len(all[0].Trials) != 2 {
		t.Errorf("got %d results, and %v", len(all), err)
	}
}

func TestAnExcessIsTakenRoundByRound(t *testing.T) {
	e, err := excess(throughput, "thrift-http-json", "http-json").in(thriftJSON(1.5))
	if err != nil || e.minimum != 500 || e.maximum != 3000 || e.text != "1,750/s (500–3,000)" {
		t.Errorf("got %+v, %v", e, err)
	}
}

func TestAKneeAndARecoveryAreNoSharperThanTheirSteps(t *testing.T) {
	points := []result.CurvePoint{{Level: 50}, {Level: 150}, {Level: 400}}
	r := &result.Result{
		Targets: []string{"a", "b"},
		Curves:  []result.Curve{{Target: "a", Points: points, Knee: &points[1]}, {Target: "b", Points: points}},
		Overloads: []result.Overload{
			{Target: "a", Rounds: 6, Recovery: &result.Recovery{MinS: new(0.5), MedianS: new(1.0), MaxS: new(1.5), ResolutionS: 0.25, WatchedS: 3}},
			{Target: "b", Rounds: 6, Recovery: &result.Recovery{Never: 6, ResolutionS: 0.25, WatchedS: 3}},
		},
	}
	for _, c := range []struct {
		quantity
		want span
	}{{knee("a"), span{50, 400}}, {knee("b"), atLeast(0)}, {recovery("a"), span{250, 1750}}, {recovery("b"), atLeast(2750)}} {
		if e, err := c.in(r); err != nil || (span{e.minimum, e.maximum}) != c.want {
			t.Errorf("got %+v and %v, want %v", e, err, c.want)
		}
	}
}
