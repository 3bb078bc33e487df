//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/catalog"
)

// stackGoal bounds the generator's CPU for a request, as a share of the stack's.
func stackGoal(stack string) float64 {
	if stack == "thrift-http-json" {
		return 0.3
	}
	return 0.6
}

// stackCosts has a value for each round.
type stackCosts struct {
	generator, server []float64 // µs of CPU for a request
	ratios            []float64
}

// writeStacks shows whether a comparison measures its servers, and not the generator.
func writeStacks(ctx context.Context, w io.Writer, l lab, o options) error {
	var names []string
	for _, stack := range catalog.InGo() {
		if !o.only.MatchString(stack.Name) {
			continue
		}
		if err := stack.Available(); err != nil {
			fmt.Fprintf(w, "\nThe stack %s is left out: %v\n", stack.Name, err)
			continue
		}
		names = append(names, stack.Name)
	}
	if names == nil {
		return fmt.Errorf("no stack that can run here matches -only %q", o.only)
	}
	builds := []lab{l}
	header := []string{"Stack", "Generator's CPU per request", "Server's", "Generator against server", "Goal", "Verdict"}
	if o.baseline != "" {
		builds = append(builds, lab{l.rig, o.baseline, l.progress})
		header = append(header, "The baseline's generator", "Against its server")
	}
	costs := make([][2]stackCosts, len(names)) // by stack, then by build
	rounds := cmp.Or(o.runs, 3)
	for round := range rounds {
		fmt.Fprintf(l.progress, "stacks, round %d of %d\n", round+1, rounds)
		for _, stack := range rand.Perm(len(names)) {
			for _, build := range rand.Perm(len(builds)) {
				if err := costs[stack][build].addRound(ctx, builds[build], names[stack]); err != nil {
					return fmt.Errorf("%s: %w", names[stack], err)
				}
			}
		}
	}

	fmt.Fprint(w, "\n### The generator against each Go stack (`stacks`)\n\n")
	writeHeader(w, header...)
	median := func(micros []float64) string { return cpuPerRequest.format(stats.Median(micros)) }
	for i, name := range names {
		ours, baseline := costs[i][0], costs[i][1]
		row := []string{name, median(ours.generator), median(ours.server), withRange(ours.ratios, formatRatio),
			formatRatio(stackGoal(name)), met(stats.Median(ours.ratios) <= stackGoal(name))}
		if o.baseline != "" {
			row = append(row, median(baseline.generator), withRange(baseline.ratios, formatRatio))
		}
		writeRow(w, row...)
	}
	return nil
}

// addRound takes both CPU values from the result, as only rpclab knows when its window opens.
func (c *stackCosts) addRound(ctx context.Context, l lab, stack string) error {
	stored, err := l.run(ctx, "run", stack, "-z", "1500ms", "--warmup", "300ms")
	if err != nil {
		return err
	}
	t := &stored.Trials[0]
	if t.Requests.OK == 0 || t.Requests.Failed > 0 {
		return fmt.Errorf("%d of %d calls failed", t.Requests.Failed, t.Requests.Sent)
	}
	theirs, watched := t.CPUPerRequest(t.Server)
	if !watched {
		return errors.New("its server was not watched")
	}
	ours := t.Generator.CPUTimeS / float64(t.Requests.OK)
	c.generator = append(c.generator, 1e6*ours)
	c.server = append(c.server, 1e6*theirs)
	c.ratios = append(c.ratios, ours/theirs)
	return nil
}
