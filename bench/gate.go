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

	"rpclab/internal/result"
)

const (
	gateComparisons = 20
	regression      = 0.15
	// The baseline's work is all real decoding and encoding, so it drifts with the machine as a user's would.
	gateScenario = `stack: http-json
size: 10KB
concurrency: 8
duration: 250ms
warmup: 100ms
latency-at: 0
gate: cpu_per_request<+5%%
targets:
  baseline: {}
  candidate: {%s}
`
)

// writeGate counts how often a gate fires on a server's twin, and on one that burns more CPU.
func writeGate(ctx context.Context, w io.Writer, l lab, _ options) error {
	path := filepath.Join(l.dir, "gate.yaml")
	type tally struct {
		fired, open, worse, better int
		ratios                     []float64
	}
	var twins, regressed tally
	compare := func(into *tally, candidate string) (baseline time.Duration, _ error) {
		if err := os.WriteFile(path, fmt.Appendf(nil, gateScenario, candidate), 0o666); err != nil {
			return 0, err
		}
		r, err := l.run(ctx, "compare", path)
		if err != nil {
			return 0, err
		}
		i := slices.IndexFunc(r.Comparisons, func(c result.Comparison) bool { return c.Metric == "cpu_per_request" })
		if i < 0 || len(r.Gates) != 1 {
			return 0, fmt.Errorf("the gate was not judged: %s", r.Conclusion)
		}
		if into.ratios = append(into.ratios, r.Comparisons[i].Ratio); r.ExitCode() == 1 {
			into.fired++
		} else if r.Gates[0].Outcome == result.GateInconclusive {
			into.open++
		}
		switch r.Comparisons[i].Verdict {
		case result.Worse:
			into.worse++
		case result.Better:
			into.better++
		}
		return time.Duration(r.Comparisons[i].BaselineValue * float64(time.Millisecond)), nil
	}
	for range gateComparisons {
		// Each regression is sized by the comparison just before it.
		baseline, err := compare(&twins, "")
		if err == nil {
			_, err = compare(&regressed, fmt.Sprintf("set: {cpu: %dns}", int(regression*float64(baseline))))
		}
		if err != nil {
			return err
		}
	}
	fmt.Fprint(w, "\n### The gate `cpu_per_request<+5%`, at ten rounds of 250 ms (`gate`)\n\n")
	writeRow(w, "Candidate", "Comparisons", "Fired", "Inconclusive", "Called worse, better", "Ratio measured", "Goal", "Verdict")
	fmt.Fprintln(w, "|---|---:|---:|---:|---:|---:|---|---|")
	row := func(name string, t tally, goal string, ok bool) {
		writeRow(w, name, fmt.Sprint(len(t.ratios)), fmt.Sprint(t.fired), fmt.Sprint(t.open), fmt.Sprint(t.worse, ", ", t.better), withRange(t.ratios, formatRatio), goal, met(ok))
	}
	row("a twin", twins, "at most 2", twins.fired <= 2)
	row("15% more CPU per request", regressed, "at least 16", regressed.fired >= 16)
	return nil
}
