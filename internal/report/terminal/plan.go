package terminal

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// PlannedRun is what a scenario would do. Its texts must already be free of credentials.
type PlannedRun struct {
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

// maxRounds is how many rounds of the order are shown.
const maxRounds = 6

// Plan writes what a run would do, and how long it would take.
func Plan(w io.Writer, p PlannedRun) error {
	paragraphs := [][]string{passage("Question", p.Question)}
	for _, t := range p.Targets {
		paragraphs = append(paragraphs, t.lines())
	}
	return write(w, append(paragraphs, slices.Concat(
		facts(digest.Sweep(p.Sweep)),
		sentence("Gates", strings.Join(p.Gates, ", ")),
		labelled("Order", p.order()...),
		sentence("Seed", fmt.Sprint(p.Seed)),
		p.share(),
		sentence("Searches", p.searches()),
		sentence("Trials", p.total()),
	))...)
}

func (t PlannedTarget) lines() []string {
	var steps, calls [][]string
	for _, step := range t.Steps {
		steps = append(steps, step[:])
	}
	for _, call := range t.Calls {
		if len(t.Calls) > 1 {
			calls = append(calls, call[:])
		} else if call[2] != t.Name {
			calls = append(calls, call[2:])
		}
	}
	// Commands and URLs are not wrapped, so that they can be copied.
	return slices.Concat(
		sentence("Target", t.Name),
		labelled("Steps", columns("", steps)...),
		labelled("Calls", columns("lr", calls)...),
		loads(t.Groups),
		sentence("Thresholds", strings.Join(t.Thresholds, ", ")),
	)
}

func (p PlannedRun) share() (lines []string) {
	if p.Shard != "" {
		lines = sentence("Shard", p.Shard+"; the load above is its share")
	}
	if !p.StartAt.IsZero() {
		lines = append(lines, sentence("Start", p.StartAt.Format(time.RFC3339Nano))...)
	}
	return lines
}

func (p PlannedRun) order() []string {
	if len(p.Order) == 0 || len(p.Order[0]) < 2 {
		return nil
	}
	var lines []string
	for i, names := range p.Order {
		if i == maxRounds {
			return append(lines, "… and "+units.Counted(len(p.Order)-i, "more round"))
		}
		lines = append(lines, wrap(fmt.Sprintf("round %d: %s", i+1, strings.Join(names, ", ")), bodyWidth)...)
	}
	return lines
}

func (p PlannedRun) searches() string {
	if p.Searches == 0 {
		return ""
	}
	return units.Count(int64(p.Searches)) + ", for a capacity; each picks a trial from those before it, so its length is not known"
}

func (p PlannedRun) total() string {
	if p.Trials == 0 {
		return ""
	}
	text := units.Count(int64(p.Trials - p.AtCommonRate - p.Profiles))
	if p.Rounds > 1 {
		text += " in " + units.Counted(p.Rounds, "round")
	}
	if p.AtCommonRate > 0 {
		text += ", then " + units.Count(int64(p.AtCommonRate)) + " at a common rate"
	}
	if p.Profiles > 0 {
		text += ", then " + units.Count(int64(p.Profiles)) + " with profiles"
	}
	if !p.LengthKnown {
		return text + "; the length depends on how fast the calls are answered"
	}
	length := units.Setting(p.Length.Seconds())
	if p.Length > 2*time.Minute {
		length = p.Length.Round(time.Second).String()
	}
	if p.Searches > 0 {
		return text + ", taking " + length + "; the searches and start-up are extra"
	}
	if p.UntilSteady {
		return text + ", taking " + length + "; start-up is extra, as is each warm-up until steady, of 5 to 60 s"
	}
	return text + ", taking " + length + "; start-up is extra"
}
