//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/metric"
	"rpclab/result"
)

const (
	gateComparisons = 20
	regression      = 0.15
	gate            = "cpu_per_request<+5%"
	// The goals are judged at all the rounds. Each comparison is judged at its first few too, which is the default.
	gateRounds, defaultRounds = 30, 10
	// The baseline's work is all real decoding and encoding, so it drifts with the machine as a user's would.
	gateScenario = `stack: http-json
size: 10KB
concurrency: 8
duration: 100ms
warmup: 50ms
latency-at: 0
targets:
  baseline: {}
  candidate: {%s}
`
)

// firings is what one kind of candidate got, over its comparisons.
type firings struct {
	outcomes map[result.Outcome]int
	verdicts map[result.Verdict]int
	ratios   []float64
}

// add returns the baseline's CPU per request.
func (f *firings) add(r *result.Result) (time.Duration, error) {
	i := slices.IndexFunc(r.Comparisons, func(c result.Comparison) bool { return c.Metric == metric.CPUPerRequest.String() })
	if i < 0 || len(r.Gates) != 1 {
		return 0, fmt.Errorf("the gate was not judged: %s", r.Conclusion)
	}
	if f.ratios == nil {
		f.outcomes = map[result.Outcome]int{}
		f.verdicts = map[result.Verdict]int{}
	}
	c := r.Comparisons[i]
	f.outcomes[r.Gates[0].Outcome]++
	f.verdicts[c.Verdict]++
	f.ratios = append(f.ratios, c.Ratio)
	return time.Duration(c.BaselineValue * float64(time.Millisecond)), nil
}

// writeGate counts how often a gate fires on a server's twin, and on one that burns more CPU.
func writeGate(ctx context.Context, w io.Writer, l lab, _ options) error {
	path := filepath.Join(l.dir, "gate.yaml")
	limit, err := verdict.ParseGate(gate)
	if err != nil {
		return err
	}
	var twins, regressed [2]firings // at all the rounds, and at the default
	compare := func(into *[2]firings, candidate string) (baseline time.Duration, _ error) {
		if err := os.WriteFile(path, fmt.Appendf(nil, gateScenario, candidate), 0o666); err != nil {
			return 0, err
		}
		r, err := l.run(ctx, "compare", path, "--gate", gate, "--rounds", fmt.Sprint(gateRounds))
		if err == nil {
			baseline, err = into[0].add(r.Result)
		}
		if err != nil {
			return 0, err
		}
		r.Trials = slices.DeleteFunc(r.Trials, func(t result.Trial) bool { return t.Round > defaultRounds })
		verdict.Compare(r.Result, verdict.Rules{Margin: r.Margin, Gates: []verdict.Gate{limit}})
		_, err = into[1].add(r.Result)
		return baseline, err
	}
	// Each regression is sized by the comparison just before it. Burning has a cost of its own, so the
	// share to burn is set by what the regressions so far really added.
	share, yields := regression, []float64{}
	for i := range gateComparisons {
		baseline, err := compare(&twins, "")
		if err == nil {
			_, err = compare(&regressed, fmt.Sprintf("set: {cpu: %dns}", int(share*float64(baseline))))
		}
		if err != nil {
			return err
		}
		yields = append(yields, (regressed[0].ratios[i]-1)/share)
		share = regression / max(stats.Median(yields), 1)
	}
	fmt.Fprintf(w, "\n### The gate `%s`, over %d comparisons of each candidate (`gate`)\n\n", gate, gateComparisons)
	writeRow(w, "Candidate", "Rounds of 100 ms", "Fired", "Inconclusive", "Called worse, better", "Ratio measured", "Goal", "Verdict")
	fmt.Fprintln(w, "|---|---:|---:|---:|---:|---:|---|---|")
	for i, rounds := range []int{gateRounds, defaultRounds} {
		row := func(name string, f firings, goal string, ok bool) {
			writeRow(w, name, fmt.Sprint(rounds), fmt.Sprint(f.outcomes[result.GateFailed]),
				fmt.Sprint(f.outcomes[result.GateInconclusive]),
				fmt.Sprint(f.verdicts[result.Worse], ", ", f.verdicts[result.Better]), withRange(f.ratios, formatRatio), goal, met(ok))
		}
		row("a twin", twins[i], "at most 2", twins[i].outcomes[result.GateFailed] <= 2)
		row("15% more CPU per request", regressed[i], "at least 16", regressed[i].outcomes[result.GateFailed] >= 16)
	}
	return nil
}
