package terminal

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"rpclab/internal/result"
	"rpclab/internal/units"
)

// maxStages keeps a repeated burst from filling the screen.
const maxStages = 40

// calls has a row for each call of a mix.
func calls(t *result.Trial) []string {
	if len(t.Parts()) == 1 && len(t.Calls) < 2 {
		return nil
	}
	of := func(name string) *result.Figures { return new(t.Calls[name]) }
	return noted(tabulate(slices.Sorted(maps.Keys(t.Calls)),
		[]column[string]{{lower: "call", cell: func(name string) string { return cmp.Or(name, absent) }}},
		append([]column[string]{
			{lower: "due", cell: func(name string) string { return units.Count(of(name).Requests.Due()) }},
			{lower: "share", cell: func(name string) string { return units.Share(of(name).Requests.Due(), t.Requests.Due()) }},
			{lower: "ok a second", cell: func(name string) string { return units.Figure(of(name).RPS) }},
		}, outcomes(of)...)...))
}

// stages sets what each stage offered against what it achieved.
func stages(t *result.Trial) []string {
	type numbered struct {
		*result.Stage
		number int // in its group
	}
	var shown []numbered
	counts := map[string]int{}
	for i := range t.Stages {
		s := &t.Stages[i]
		if counts[s.Group]++; counts[s.Group] <= maxStages {
			shown = append(shown, numbered{s, counts[s.Group]})
		}
	}
	lines := noted(tabulate(shown,
		[]column[numbered]{
			{lower: "group", usual: groupName(""), cell: func(s numbered) string { return groupName(s.Group) }},
			{lower: "stage", cell: func(s numbered) string { return cmp.Or(s.Name, strconv.Itoa(s.number)) }},
		},
		append([]column[numbered]{
			{lower: "for", cell: func(s numbered) string { return units.Seconds(s.DurationS) }},
			{lower: "offered", cell: func(s numbered) string { return offered(s.Stage) }},
			{lower: "achieved", cell: func(s numbered) string { return units.Figure(s.RPS) + "/s" }},
		}, outcomes(func(s numbered) *result.Figures {
			f := s.Figures
			if hasStreams(t, s.Group) {
				f.Stream = t.Stream
			}
			return &f
		})...)...))
	if more := len(t.Stages) - len(shown); more > 0 {
		lines = append(lines, "… and "+units.Counted(more, "more stage")+", in the result file")
	}
	return lines
}

func offered(s *result.Stage) string {
	level := humanize.Commaf(s.From)
	if s.To != s.From {
		level += " → " + humanize.Commaf(s.To)
	}
	switch {
	case s.Model != result.OpenLoop:
		return level + " in flight"
	case s.To != s.From && s.DurationS > 0:
		return level + ", mean " + units.Figure(float64(s.Requests.Due())/s.DurationS) + "/s"
	}
	return level + "/s"
}

func hasStreams(t *result.Trial, group string) bool {
	i := slices.IndexFunc(t.Groups, func(g result.Group) bool { return g.Name == group })
	if i < 0 {
		return t.Stream != nil
	}
	return slices.ContainsFunc(t.Groups[i].Calls, func(name string) bool { return t.Calls[name].Stream != nil })
}

func noted(t table) []string {
	if t.has(marked) {
		return append(t.lines(), fewSamplesNote)
	}
	return t.lines()
}
