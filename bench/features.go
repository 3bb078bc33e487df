//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"rpclab/internal/analysis/stats"
)

// featureRun is short, since there are many features, and a slow path shows at once.
const featureRun = time.Second

// writeFeatures sets each feature's CPU beside that of its group's plain call.
func writeFeatures(ctx context.Context, w io.Writer, l lab, o options) error {
	programs := map[string]string{rpclab.name: l.program, baselineName: o.baseline}
	o.rounds = cmp.Or(o.runs, 3)
	o.duration = featureRun
	var outcomes []outcome
	for _, group := range featureGroups {
		c := group.asCase(o.only.MatchString)
		if len(c.entrants) < 2 || !canServe(w, c) {
			continue
		}
		measured, err := runCase(ctx, l.rig, c.withBaseline(), o, programs, l.progress)
		if err != nil {
			return err
		}
		outcomes = append(outcomes, measured)
	}
	if outcomes == nil {
		return fmt.Errorf("no feature matches -only %q", o.only)
	}

	header := []string{"Group", "Feature", cpuPerRequest.name, "Against the group's first", peakMemory.name}
	if o.baseline != "" {
		header = append(header, "Against the baseline")
	}
	fmt.Fprint(w, "\n### Each feature beside the plain call (`features`)\n\n")
	writeHeader(w, header...)
	for _, measured := range outcomes {
		for _, e := range measured.entrants {
			if e.name == rpclab.name {
				writeRow(w, featureRow(measured, e)[:len(header)]...)
			}
		}
	}
	return nil
}

func featureRow(o outcome, e entrant) []string {
	median := func(q quantity) string { return q.format(stats.Median(o.values(e.label(), q))) }
	group, ratio := "", withRange(o.ratios(e.label(), cpuPerRequest), formatRatio)
	if e.label() == o.reference {
		group, ratio = o.name, ""
	}
	toBaseline := o.ratiosTo(e.asBaseline().label(), e.label(), cpuPerRequest)
	return []string{group, e.variant, median(cpuPerRequest), ratio, median(peakMemory), withRange(toBaseline, formatRatio)}
}

// asCase enters the plain call, and each feature that is wanted by "group: feature".
func (g featureGroup) asCase(wanted func(name string) bool) benchCase {
	c := benchCase{name: g.name, load: g.load, compared: cpuPerRequest}
	for i, f := range g.features {
		if i == 0 || wanted(g.name+": "+f.name) {
			c.entrants = append(c.entrants, rpclab.with(f.name, func(j *job) {
				j.scenario = g.scenario(f, j.address)
				j.mayFail = strings.Contains(f.keys, flakyPath)
			}))
		}
	}
	c.reference = c.entrants[0].label()
	return c
}

// scenario takes the group's URL, unless the feature begins with its own.
func (g featureGroup) scenario(f feature, address string) string {
	text := keys(f.keys, g.keys, "")
	if !strings.HasPrefix(text, "url:") {
		text = keys("url: "+g.url, text)
	}
	return strings.Replace(text, "%s", address, 1)
}
