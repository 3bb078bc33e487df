package digest

import (
	"cmp"
	"slices"
	"strconv"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// maxStages, of one group, keeps a repeated burst from filling the screen.
const maxStages = 40

// calls has a row for each call of a mix.
func calls(t *result.Trial) Table {
	if len(t.Parts()) == 1 && len(t.Calls) < 2 {
		return Table{}
	}
	only := func(name string) *result.Trial { return WithCalls(t, t.Calls[name]) }
	return tabulate(sortedKeys(t.Calls), slices.Insert(outcomeColumns(only), 0,
		col("call", Text),
		col("due", func(name string) Cell { return count(t.Calls[name].Requests.Due()) }),
		col("share", func(name string) Cell { return share(t.Calls[name].Requests.Due(), t.Requests.Due()) }),
		col("ok "+metric.RPS.Heading, func(name string) Cell { return observed(metric.RPS, only(name)) }),
	)...).noted()
}

// stages sets what each stage offered against what it achieved.
func stages(t *result.Trial) Table {
	var shown []result.Stage
	numbers := map[string]int{} // by group
	for _, s := range t.Stages {
		numbers[s.Group]++
		if numbers[s.Group] <= maxStages {
			s.Name = cmp.Or(s.Name, strconv.Itoa(numbers[s.Group]))
			shown = append(shown, s)
		}
	}
	only := func(s result.Stage) *result.Trial {
		if hasStreams(t, s.Group) {
			s.Stream = t.Stream
		}
		return WithCalls(t, s.Metrics)
	}
	table := tabulate(shown, slices.Insert(outcomeColumns(only), 0,
		words("group", func(s result.Stage) string { return groupName(s.Group) }).unlessAll(Text(groupName(""))),
		words("stage", func(s result.Stage) string { return s.Name }),
		col("for", func(s result.Stage) Cell { return Seconds.of(s.DurationS) }),
		col("offered", offeredInStage),
		col("ok req/s", func(s result.Stage) Cell { return Number.of(s.RPS) }),
	)...).noted()
	if more := len(t.Stages) - len(shown); more > 0 {
		table.Notes = append(table.Notes, "… and "+units.Counted(more, "more stage")+", in the result file")
	}
	return table
}

// StageLevel writes the rate or the concurrency at a stage's two ends, without its unit.
func StageLevel(s result.Stage) string {
	if s.To == s.From {
		return Level(s.From)
	}
	return Level(s.From) + " → " + Level(s.To)
}

func offeredInStage(s result.Stage) Cell {
	level := StageLevel(s)
	if s.Model == result.OpenLoop && s.To != s.From && s.DurationS > 0 {
		level += ", mean " + units.Number(float64(s.Requests.Due())/s.DurationS)
	}
	return Written(Offered(s.Model, level))
}

func hasStreams(t *result.Trial, group string) bool {
	i := slices.IndexFunc(t.Groups, func(g result.Group) bool { return g.Name == group })
	if i < 0 {
		return t.Stream != nil
	}
	return slices.ContainsFunc(t.Groups[i].Calls, func(name string) bool { return t.Calls[name].Stream != nil })
}
