package digest

import (
	"fmt"
	"strings"
	"time"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// Plan is what a scenario would do. Its texts must already be free of credentials.
type Plan struct {
	Question string
	Seed     uint64
	Shard    string // as in 0/3, if the loads are one share's
	StartAt  time.Time
	Rounds   int
	Sweep    []result.Axis
	Gates    []string
	Targets  []PlannedTarget
	// Trials counts those of the rounds, of which AtCommonRate and Profiles come last. A search's are not known beforehand.
	Trials, AtCommonRate, Profiles, Searches int
	Order                                    [][]string // target names by round
	// Length sums the trials' warm-ups and windows. It is not known if one ends only by a count.
	Length      time.Duration
	LengthKnown bool
	UntilSteady bool // some warm-ups are, and are not in Length
}

// PlannedTarget is what each trial of a target would do.
type PlannedTarget struct {
	Name       string
	Steps      [][2]string // a label and its text, such as "start" and a command
	Groups     []result.Group
	Calls      [][3]string // name, share, URL
	Thresholds []string
}

// maxRoundsShown is how many rounds of the order are shown.
const maxRoundsShown = 6

// Sections say what the run would do, and how long it would take.
func (p Plan) Sections() []Section {
	var shard, start string
	if p.Shard != "" {
		shard = p.Shard + "; the load above is its share"
	}
	if !p.StartAt.IsZero() {
		start = p.StartAt.Format(time.RFC3339Nano)
	}
	sections := []Section{titled("", fact("Question", p.Question))}
	sections = append(sections, Map(p.Targets, PlannedTarget.section)...)
	return append(sections, titled("",
		sweep(p.Sweep),
		Line("Gates", strings.Join(p.Gates, ", ")),
		Line("Order", p.order()...),
		Line("Seed", fmt.Sprint(p.Seed)),
		Line("Shard", shard),
		Line("Start", start),
		Line("Searches", p.searches()),
		Line("Trials", p.total()),
	))
}

// section does not wrap commands and URLs, so that they can be copied.
func (t PlannedTarget) section() Section {
	steps := CodeTable(Map(t.Steps, func(step [2]string) []string { return step[:] }))
	var calls Table
	if len(t.Calls) > 1 {
		calls = CodeTable(Map(t.Calls, func(call [3]string) []string { return call[:] }))
		calls.Headings[1].Words = false
	} else if len(t.Calls) == 1 && t.Calls[0][2] != t.Name {
		calls = CodeTable([][]string{t.Calls[0][2:]})
	}
	facts := []Fact{Line("Target", t.Name), {Label: "Steps", Table: steps}, {Label: "Calls", Table: calls}}
	facts = append(facts, loads(t.Groups)...)
	return Section{Facts: append(facts, Line("Thresholds", strings.Join(t.Thresholds, ", ")))}
}

func (p Plan) order() (lines []string) {
	if len(p.Order) == 0 || len(p.Order[0]) < 2 {
		return nil
	}
	for i, names := range p.Order {
		if i == maxRoundsShown {
			return append(lines, "… and "+units.Counted(len(p.Order)-i, "more round"))
		}
		lines = append(lines, fmt.Sprintf("round %d: %s", i+1, strings.Join(names, ", ")))
	}
	return lines
}

func (p Plan) searches() string {
	if p.Searches == 0 {
		return ""
	}
	return units.Count(int64(p.Searches)) + ", for a capacity; each picks a trial from those before it, so its length is not known"
}

func (p Plan) total() string {
	if p.Trials == 0 {
		return ""
	}
	text := units.Count(int64(p.Trials - p.AtCommonRate - p.Profiles))
	if p.Rounds > 1 {
		text += " in " + units.Counted(p.Rounds, "round")
	}
	phases := clauses{text}
	phases.value("then %s at a common rate", Count.positive(float64(p.AtCommonRate)))
	phases.value("then %s with profiles", Count.positive(float64(p.Profiles)))
	text = phases.String()
	if !p.LengthKnown {
		return text + "; the length depends on how fast the calls are answered"
	}
	length := units.Setting(p.Length.Seconds())
	if p.Length > 2*time.Minute {
		length = p.Length.Round(time.Second).String()
	}
	text += ", taking " + length
	switch {
	case p.Searches > 0:
		return text + "; the searches and start-up are extra"
	case p.UntilSteady:
		return text + "; start-up is extra, as is each warm-up until steady, of 5 to 60 s"
	}
	return text + "; start-up is extra"
}
