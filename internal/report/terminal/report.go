package terminal

import (
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"rpclab/internal/result"
	"rpclab/internal/units"
)

// Comparison writes a table with a row per target, tables of the targets' calls, streams and
// services if they have any, and what a reader must know to judge them.
func Comparison(w io.Writer, r *result.Result) error {
	list := standings(r)
	if len(r.Trials) == 0 {
		return write(w, question(r), conditions(r, nil))
	}
	tables := comparisonTables(list)
	paragraphs := [][]string{question(r), conditions(r, list)}
	for _, table := range tables {
		paragraphs = append(paragraphs, table.lines())
	}
	return write(w, append(paragraphs, tableNotes(list, tables), comparisonErrors(list), comparisonWarnings(list))...)
}

func conditions(r *result.Result, list []*standing) []string {
	lines := slices.Concat(
		perTarget("Settings", list, func(s *standing) string { return settings(s.trials[0]) }),
		perTarget("Load", list, perGroup(loadModel)),
		perTarget("Connections", list, perGroup(pool)),
		perTarget("Events", list, actions),
		perTarget("Rounds", list, rounds),
		perTarget("Cores", list, func(s *standing) string { return placement(r.Host, s.trials[0]) }),
	)
	var omitted []string
	for _, name := range slices.Sorted(maps.Keys(r.Omitted)) {
		omitted = append(omitted, wrap(name+": "+r.Omitted[name], bodyWidth)...)
	}
	if lines = append(lines, labelled("Left out", omitted...)...); !r.Complete {
		lines = append(lines, sentence("Interrupted", "incomplete: not every planned trial ran to its end")...)
	}
	return lines
}

// perTarget describes the targets that have trials, naming together those that agree, and none if all do.
func perTarget(label string, list []*standing, describe func(*standing) string) []string {
	var texts, named []string
	targets := map[string][]string{} // by text
	for _, s := range list {
		if len(s.trials) == 0 {
			continue
		}
		text := describe(s)
		if targets[text] = append(targets[text], s.target); len(targets[text]) == 1 {
			texts = append(texts, text)
		}
	}
	if len(texts) == 1 {
		return sentence(label, texts[0])
	}
	for _, text := range texts {
		if text != "" {
			named = append(named, wrap(strings.Join(targets[text], ", ")+": "+text, bodyWidth)...)
		}
	}
	return labelled(label, named...)
}

func perGroup(describe func(result.Load) string) func(*standing) string {
	return func(s *standing) string {
		groups := groupsOf(s.trials[0])
		if len(groups) == 1 {
			return describe(groups[0].Load)
		}
		var texts []string
		for _, g := range groups {
			texts = append(texts, groupName(g.Name)+": "+describe(g.Load))
		}
		return strings.Join(texts, "; ")
	}
}

// actions leaves out the events' times, which differ a little from trial to trial.
func actions(s *standing) string {
	var texts []string
	for _, e := range s.trials[0].Events {
		texts = append(texts, e.Action)
	}
	return strings.Join(texts, ", then ")
}

func rounds(s *standing) string {
	if s.trials[0].Interrupted {
		return "part of one"
	}
	return units.Count(int64(len(s.trials)))
}

func placement(host result.Host, t *result.Trial) string {
	var pinned []string
	if len(t.Generator.CPUs) > 0 {
		pinned = append(pinned, "generator on "+units.Cores(t.Generator.CPUs))
	}
	if t.Server != nil && len(t.Server.CPUs) > 0 {
		pinned = append(pinned, "server on "+units.Cores(t.Server.CPUs))
	}
	if len(pinned) == 0 {
		return units.Counted(host.Cores, "core") + ", nothing pinned"
	}
	return strings.Join(pinned, ", ")
}

func tableNotes(list []*standing, tables []table) []string {
	var notes []string
	if slices.ContainsFunc(list, func(s *standing) bool { return len(s.trials) > 1 }) {
		notes = append(notes, "Figures are medians over rounds, but percentiles, shares and peaks cover all rounds together.")
	}
	if len(list) > 1 && slices.ContainsFunc(list, func(s *standing) bool {
		return len(s.trials) > 0 && usesModel(s.trials[0], result.ClosedLoop) && !onlyStreams(s.total)
	}) {
		notes = append(notes, "In a closed loop each target's latency is taken at its own throughput. To compare latency, offer every target the same rate with --rate.")
	}
	if slices.ContainsFunc(list, func(s *standing) bool { return s.total.Stream != nil && !onlyStreams(s.total) }) {
		notes = append(notes, "A target's p50 and p99 leave out its streams.")
	}
	if slices.ContainsFunc(tables, func(t table) bool { return t.has(lowerBound) }) {
		notes = append(notes, atLeastMark+" At least this many: the generator was the limit in one round or more.")
	}
	if slices.ContainsFunc(tables, func(t table) bool { return t.has(marked) }) {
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
		if len(s.total.Errors) > 0 {
			lines = slices.Concat(lines, wrap(s.target+":", bodyWidth), errorTexts(s.total.Errors))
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
		lines = append(lines, passage("Warning", fmt.Sprintf("%s (%s): %s", w.Code, strings.Join(concerns[w], ", "), w.Message))...)
	}
	return lines
}
