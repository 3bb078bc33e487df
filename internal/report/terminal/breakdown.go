package terminal

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// maxStages keeps a repeated burst from filling the screen.
const maxStages = 40

// calls has a row for each call of a mix.
func calls(t *result.Trial) []string {
	if len(t.Parts()) == 1 && len(t.Calls) < 2 {
		return nil
	}
	of := func(name string) *result.Metrics { return new(t.Calls[name]) }
	return noted(digest.Tabulate(slices.Sorted(maps.Keys(t.Calls)),
		[]digest.Column[string]{{Lower: "call", Cell: func(name string) string { return cmp.Or(name, absent) }}},
		append([]digest.Column[string]{
			{Lower: "due", Cell: func(name string) string { return units.Count(of(name).Requests.Due()) }},
			{Lower: "share", Cell: func(name string) string { return units.Share(of(name).Requests.Due(), t.Requests.Due()) }},
			{Lower: "ok a second", Cell: func(name string) string { return units.Number(of(name).RPS) }},
		}, digest.Outcomes(of)...)...))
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
		counts[s.Group]++
		if counts[s.Group] <= maxStages {
			shown = append(shown, numbered{s, counts[s.Group]})
		}
	}
	lines := noted(digest.Tabulate(shown,
		[]digest.Column[numbered]{
			{Lower: "group", Usual: digest.GroupName(""), Cell: func(s numbered) string { return digest.GroupName(s.Group) }},
			{Lower: "stage", Cell: func(s numbered) string { return cmp.Or(s.Name, strconv.Itoa(s.number)) }},
		},
		append([]digest.Column[numbered]{
			{Lower: "for", Cell: func(s numbered) string { return units.Seconds(s.DurationS) }},
			{Lower: "offered", Cell: func(s numbered) string { return offered(s.Stage) }},
			{Lower: "achieved", Cell: func(s numbered) string { return units.Number(s.RPS) + "/s" }},
		}, digest.Outcomes(func(s numbered) *result.Metrics {
			f := s.Metrics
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
	level := digest.Level(s.From)
	if s.To != s.From {
		level += " → " + digest.Level(s.To)
	}
	switch {
	case s.Model != result.OpenLoop:
		return level + " in flight"
	case s.To != s.From && s.DurationS > 0:
		return level + ", mean " + units.Number(float64(s.Requests.Due())/s.DurationS) + "/s"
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

func noted(t digest.Table) []string {
	if t.Has(digest.Marked) {
		return append(table(t), digest.FewNote)
	}
	return table(t)
}

func replicas(t *result.Trial) []string {
	if t.Proxy == nil || t.Proxy.Replicas == nil {
		return nil
	}
	return noted(digest.Replicas(t))
}
