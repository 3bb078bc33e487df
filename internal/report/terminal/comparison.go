package terminal

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"rpclab/internal/result"
)

// Comparison writes one table with a row per target, and what a reader must know to judge it.
func Comparison(w io.Writer, r *result.Result) error {
	list := standings(r)
	if len(r.Trials) == 0 {
		return write(w, conditions(r, nil))
	}
	rows := tableRows(list)
	return write(w,
		conditions(r, list),
		columns("l"+strings.Repeat("r", len(tableColumns)), rows),
		tableNotes(list, rows),
		comparisonErrors(list),
		comparisonWarnings(list),
	)
}

func conditions(r *result.Result, list []*standing) []string {
	lines := slices.Concat(
		perTarget("Load", list, func(s *standing) string { return loadModel(s.trials[0].Load) }),
		perTarget("Connections", list, func(s *standing) string { return pool(s.trials[0].Load) }),
		perTarget("Rounds", list, rounds),
		perTarget("Cores", list, func(s *standing) string { return placement(r.Host, s.trials[0]) }),
	)
	if !r.Complete {
		lines = append(lines, sentence("Interrupted", "incomplete: not every planned trial ran to its end")...)
	}
	return lines
}

// perTarget describes the targets that have trials: in one line if they agree, else in one each.
func perTarget(label string, list []*standing, describe func(*standing) string) []string {
	var texts, named []string
	for _, s := range list {
		if len(s.trials) > 0 {
			texts = append(texts, describe(s))
			named = append(named, wrap(s.target+": "+describe(s), bodyWidth)...)
		}
	}
	if len(slices.Compact(texts)) == 1 {
		return sentence(label, texts[0])
	}
	return labelled(label, named...)
}

func rounds(s *standing) string {
	if s.trials[0].Interrupted {
		return "part of one"
	}
	return count(int64(len(s.trials)))
}

func placement(host result.Host, t *result.Trial) string {
	var pinned []string
	if len(t.Generator.CPUs) > 0 {
		pinned = append(pinned, "generator on "+cores(t.Generator.CPUs))
	}
	if t.Server != nil && len(t.Server.CPUs) > 0 {
		pinned = append(pinned, "server on "+cores(t.Server.CPUs))
	}
	if len(pinned) == 0 {
		return counted(host.Cores, "core") + ", nothing pinned"
	}
	return strings.Join(pinned, ", ")
}

// tableColumns follow the target's name. One in which every cell is absent or usual is left out.
var tableColumns = []struct {
	upper, lower string // the heading's two lines
	usual        string
	cell         func(*standing) string
}{
	{upper: "requests", lower: "a second", cell: throughput},
	{upper: "range over", lower: "rounds", cell: throughputRange},
	{lower: "p50", cell: func(s *standing) string { return percentile(&s.latency, 0.5) }},
	{lower: "p99", cell: func(s *standing) string { return percentile(&s.latency, 0.99) }},
	{upper: "server", lower: "CPU/req", cell: func(s *standing) string { return pick(s.ofServer(serverCPU), median, seconds) }},
	{upper: "memory", lower: "idle", cell: func(s *standing) string { return pick(s.ofServer(idleBytes), median, size) }},
	{upper: "memory", lower: "peak", cell: func(s *standing) string { return pick(s.ofServer(peakBytes), slices.Max, size) }},
	{upper: "conn.", lower: "reuse", cell: reuse},
	{lower: "failed", usual: "0%", cell: func(s *standing) string { return share(s.requests.Failed, s.requests.Due()) }},
	{lower: "unsent", usual: "0%", cell: func(s *standing) string { return share(s.requests.Unsent, s.requests.Due()) }},
}

const atLeastMark = "≥"

func throughput(s *standing) string {
	switch rps := s.rps(); {
	case len(rps) == 0:
		return absent
	case s.saturated():
		return atLeastMark + figure(median(rps))
	default:
		return figure(median(rps))
	}
}

func throughputRange(s *standing) string {
	if rps := s.rps(); len(rps) > 1 {
		return figure(rps[0]) + "–" + figure(slices.Max(rps))
	}
	return absent
}

func reuse(s *standing) string {
	if share, ok := s.reuse(); ok {
		return percent(share)
	}
	return absent
}

// pick writes the one figure that stands for the rounds' values.
func pick(values []float64, choose func([]float64) float64, format func(float64) string) string {
	if len(values) == 0 {
		return absent
	}
	return format(choose(values))
}

func tableRows(list []*standing) [][]string {
	rows := [][]string{{""}, {"target"}}
	for _, s := range list {
		rows = append(rows, []string{s.target})
	}
	for _, column := range tableColumns {
		cells, telling := []string{column.upper, column.lower}, false
		for _, s := range list {
			cell := column.cell(s)
			cells = append(cells, cell)
			telling = telling || cell != absent && cell != column.usual
		}
		for i := 0; telling && i < len(rows); i++ {
			rows[i] = append(rows[i], cells[i])
		}
	}
	return rows
}

func tableNotes(list []*standing, rows [][]string) []string {
	var notes []string
	if slices.ContainsFunc(list, func(s *standing) bool { return len(s.trials) > 1 }) {
		notes = append(notes, "Figures are medians over rounds, but percentiles, shares and peaks cover all rounds together.")
	}
	if slices.ContainsFunc(list, func(s *standing) bool {
		return len(s.trials) > 0 && s.trials[0].Load.Model == result.ClosedLoop
	}) {
		notes = append(notes, "In a closed loop each target's latency is taken at its own throughput. To compare latency, offer every target the same rate with --rate.")
	}
	if slices.ContainsFunc(list, func(s *standing) bool { return strings.HasPrefix(throughput(s), atLeastMark) }) {
		notes = append(notes, atLeastMark+" At least this many: the generator was the limit in one round or more.")
	}
	if slices.ContainsFunc(rows, func(row []string) bool { return slices.ContainsFunc(row[1:], marked) }) {
		notes = append(notes, fewSamplesNote)
	}
	var lines []string
	for _, note := range notes {
		lines = append(lines, wrap(note, pageWidth)...)
	}
	return lines
}

func comparisonErrors(list []*standing) []string {
	var lines []string
	for _, s := range list {
		if len(s.errors) > 0 {
			lines = slices.Concat(lines, wrap(s.target+":", bodyWidth), errorTexts(s.errors))
		}
	}
	return labelled("Errors", lines...)
}

var numbers = regexp.MustCompile(`\d[\d.,]*( ?[nµm]?s\b)?`)

// comparisonWarnings gives each warning once, with the targets that it concerns. Of a target's
// warnings that differ only in their figures, the first stands for all.
func comparisonWarnings(list []*standing) []string {
	var distinct []result.Warning
	concerns := map[result.Warning][]string{}
	for _, s := range list {
		seen := map[result.Warning]bool{}
		for _, t := range s.all {
			for _, w := range t.Warnings {
				kind := result.Warning{Code: w.Code, Message: numbers.ReplaceAllString(w.Message, "")}
				if seen[kind] {
					continue
				}
				seen[kind] = true
				if concerns[w] == nil {
					distinct = append(distinct, w)
				}
				concerns[w] = append(concerns[w], s.target)
			}
		}
	}
	var lines []string
	for _, w := range distinct {
		lines = append(lines, sentence("Warning", fmt.Sprintf("%s (%s): %s", w.Code, strings.Join(concerns[w], ", "), w.Message))...)
	}
	return lines
}
