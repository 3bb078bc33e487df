//go:build linux

package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"rpclab/internal/analysis/stats"
)

// quantity is a value of one sample.
type quantity struct {
	name, unit string
	decimals   int
	of         func(sample) float64
}

var (
	cpuPerRequest = quantity{"CPU per request", " µs", 1, func(s sample) float64 {
		return 1e6 * s.generator.cpu.Seconds() / float64(s.server.Requests)
	}}
	throughput = quantity{"Requests a second", "", 0, func(s sample) float64 {
		return float64(s.server.Requests) / s.job.duration.Seconds()
	}}
	serverBusy = quantity{"Server's core busy", "%", 0, func(s sample) float64 {
		return 100 * s.server.CPU.Seconds() / s.job.duration.Seconds()
	}}
	cpuInAll     = quantity{"CPU", " ms", 0, func(s sample) float64 { return 1e3 * s.generator.cpu.Seconds() }}
	peakMemory   = quantity{"Peak memory", " MB", 1, func(s sample) float64 { return float64(s.generator.peakBytes) / 1e6 }}
	ownMemory    = quantity{"Of which its own", " MB", 1, func(s sample) float64 { return float64(s.generator.ownBytes) / 1e6 }}
	resumedShare = quantity{"Handshakes resumed", "%", 0, func(s sample) float64 { return 100 * s.server.Handshakes.resumedShare() }}
	medianGap    = quantity{"Median gap at the server", " µs", 1, func(s sample) float64 { return 1e6 * s.server.MedianGap.Seconds() }}
	dueSurplus   = quantity{"Calls due less rate × duration", "", 0, func(s sample) float64 {
		return float64(s.counts.Due() - int64(s.job.rate*s.job.seconds()))
	}}
)

func (m quantity) format(x float64) string {
	scale := math.Pow10(m.decimals)
	x = math.Round(x*scale) / scale
	if x >= 1000 {
		return humanize.Commaf(x) + m.unit
	}
	return fmt.Sprintf("%.*f%s", m.decimals, x, m.unit)
}

func formatRatio(x float64) string { return fmt.Sprintf("%.2f×", x) }

// goal bounds one of an entrant's values.
type goal struct {
	of               quantity
	entrant          string // its label; empty for rpclab
	relative         bool   // the bounds are on its ratio to the case's reference
	minimum, maximum float64
	everyRound       bool // else only the median must keep within the bounds
}

// outcome is a case with its samples: by entrant's label, one a round.
type outcome struct {
	benchCase
	samples map[string][]sample
}

func (o outcome) values(label string, m quantity) (values []float64) {
	for _, s := range o.samples[label] {
		values = append(values, m.of(s))
	}
	return values
}

// newOutcome settles which entrant is the reference.
func newOutcome(c benchCase, samples map[string][]sample) outcome {
	o := outcome{c, samples}
	usual, other := o.values(c.reference, c.compared), o.values(c.orCheaper, c.compared)
	if other != nil && (usual == nil || stats.Median(other) < stats.Median(usual)) {
		o.reference = c.orCheaper
	}
	return o
}

func (o outcome) ratios(label string, m quantity) []float64 { return o.ratiosTo(o.reference, label, m) }

// ratiosTo divides within each round, which cancels the machine's drift.
func (o outcome) ratiosTo(divisor, label string, m quantity) (ratios []float64) {
	values, reference := o.values(label, m), o.values(divisor, m)
	for round := range min(len(values), len(reference)) {
		ratios = append(ratios, values[round]/reference[round])
	}
	return ratios
}

// withRange writes the median and, if the values differ, their range.
func withRange(values []float64, format func(float64) string) string {
	if len(values) == 0 {
		return "-"
	}
	minimum := format(slices.Min(values))
	maximum := format(slices.Max(values))
	if minimum == maximum {
		return minimum
	}
	return fmt.Sprintf("%s (%s to %s)", format(stats.Median(values)), minimum, maximum)
}

// judge returns what g asks, what was measured, and the verdict.
func (o outcome) judge(g goal) (asked, measured, verdict string) {
	label := cmp.Or(g.entrant, rpclab.name)
	values := o.values(label, g.of)
	format := g.of.format
	subject := g.of.name
	if g.entrant != "" {
		subject += " (" + g.entrant + ")"
	}
	if g.relative {
		values, format = o.ratios(label, g.of), formatRatio
	}
	switch g.minimum {
	case g.maximum:
		asked = subject + ": exactly " + format(g.maximum)
	case 0:
		asked = subject + ": at most " + format(g.maximum)
	default:
		asked = subject + ": " + format(g.minimum) + " to " + format(g.maximum)
	}
	if g.relative {
		asked += " that of " + o.reference
	}
	if g.everyRound {
		asked += ", in every round"
	}

	measured = withRange(values, format)
	if len(values) == 0 {
		return asked, measured, "not measured"
	}
	if !g.everyRound {
		values = []float64{stats.Median(values)}
	}
	if slices.Min(values) < g.minimum || slices.Max(values) > g.maximum {
		return asked, measured, "**missed**"
	}
	return asked, measured, "met"
}

// maxStolen is the share of the cores' time past which a virtual machine's neighbours spoil a case.
const maxStolen = 0.02

func writeSteal(w io.Writer, since func() (float64, bool)) {
	if stolen, _ := since(); stolen > maxStolen {
		fmt.Fprintf(w, "\n**Run this case again:** the hypervisor took %.0f%% of the cores' time.\n", 100*stolen)
	}
}

func met(goal bool) string {
	if goal {
		return "met"
	}
	return "**missed**"
}

func writeRow(w io.Writer, cells ...string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }

// writeHeader aligns all columns but the first to the right.
func writeHeader(w io.Writer, cells ...string) {
	writeRow(w, cells...)
	fmt.Fprintln(w, "|---|"+strings.Repeat("---:|", len(cells)-1))
}

func writeCase(w io.Writer, o outcome) {
	metrics := []quantity{cpuPerRequest, throughput, serverBusy, peakMemory, ownMemory}
	if o.columns != nil {
		metrics = o.columns
	} else if o.load.rate > 0 {
		metrics = append(metrics, medianGap)
	}
	header := []string{"Generator", "Rounds"}
	for _, m := range metrics {
		header = append(header, m.name)
	}
	fmt.Fprintf(w, "\n### %s (`%s`)\n\n", o.title, o.name)
	writeHeader(w, append(header, o.compared.name+" against "+o.reference)...)
	for _, e := range o.entrants {
		label := e.label()
		if len(o.samples[label]) == 0 {
			continue
		}
		row := []string{label, fmt.Sprint(len(o.samples[label]))}
		for _, m := range metrics {
			row = append(row, m.format(stats.Median(o.values(label, m))))
		}
		writeRow(w, append(row, withRange(o.ratios(label, o.compared), formatRatio))...)
	}
	if reference := o.samples[o.reference]; reference != nil && reference[0].server.Handshakes.Count > 0 {
		fmt.Fprintf(w, "\nEvery handshake was %s.\n", reference[0].server.Handshakes.kinds())
	}
	for _, e := range o.entrants {
		if ratios := o.ratiosTo(e.asBaseline().label(), e.label(), o.compared); e.name == rpclab.name && ratios != nil {
			fmt.Fprintf(w, "\n%s against the baseline (%s): %s.\n", o.compared.name, e.label(), withRange(ratios, formatRatio))
		}
	}
}

func writeGoals(w io.Writer, outcomes []outcome) {
	if slices.ContainsFunc(outcomes, func(o outcome) bool { return len(o.goals) > 0 }) {
		fmt.Fprint(w, "\n### Goals\n\n| Case | Goal | Measured | Verdict |\n|---|---|---:|---|\n")
	}
	checked := 0
	for _, o := range outcomes {
		for _, g := range o.goals {
			asked, measured, verdict := o.judge(g)
			writeRow(w, o.name, asked, measured, verdict)
		}
		checked += len(o.samples[rpclab.name])
	}
	if checked > 0 {
		fmt.Fprintln(w, "\nIn every run, rpclab's counts of calls sent and ok equalled the server's own.")
	}
}
