package digest

import (
	"fmt"
	"strings"

	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// UserPart is a flow or a call of a setup, which a trial's own metrics leave out.
type UserPart struct {
	Kind PartKind
	Name string
	// Trial is as if that were its only call. A pass through a flow counts as one.
	Trial *result.Trial
}

// PartKind is fit for a heading or a label.
type PartKind string

const (
	FlowPart  PartKind = "flow"
	SetupPart PartKind = "setup"
)

// UserParts returns each of a trial's flows, and after it the calls of its setup in order.
func UserParts(t *result.Trial) (parts []UserPart) {
	for _, flow := range t.Flows() {
		parts = append(parts, UserPart{FlowPart, flow.Name, WithCalls(t, t.Named(flow.Name))})
		for _, name := range flow.Setup {
			parts = append(parts, UserPart{SetupPart, name, WithCalls(t, t.Named(name))})
		}
	}
	return parts
}

// Total adds up trials of one load. It keeps their flows, which give the calls their order.
func Total(trials []*result.Trial) *result.Trial {
	total := result.Merge(trials)
	if total.Users != nil {
		total.Load = trials[0].Load
		total.Groups = trials[0].Groups
	}
	return total
}

// usersOf has the flows and the setups of a single trial.
func usersOf(t *result.Trial) []Section {
	own := []Rounds{oneRound(t)}
	return []Section{
		{Title: "Flow", Tables: tables(flowTable(own).withMarkNotes())},
		{Title: "Setup", Tables: tables(setupTable(own).withMarkNotes())},
	}
}

func (t Table) withMarkNotes() Table { return t.noted(t.Notes...) }

// userTable has a row for each such part of each target.
func userTable(rounds []Rounds, kind PartKind, fill func(*fields, Rounds)) Table {
	var rows []Rounds
	for _, r := range rounds {
		for _, part := range UserParts(r.Total) {
			if part.Kind == kind {
				r.part = part.Name
				r.inMix = true
				rows = append(rows, r)
			}
		}
	}
	return byPart(string(kind), rows, fill)
}

func flowTable(rounds []Rounds) Table {
	t := userTable(rounds, FlowPart, func(row *fields, r Rounds) {
		row.add("passes", count(r.Total.Requests.Due()))
		for _, m := range metric.ShownIn(metric.CallTable) {
			if f := row.metric(r, m); m.IsRate() {
				f.Text = "ok " + result.PassesPerS
			}
		}
		row.text("failed at", failedAt(r.Total.Statuses))
	})
	t.Notes = []string{"The latency of a pass is the time that its user waited, without think time and setup."}
	return t
}

// failedAt counts the passes by the call at which they failed, the commonest first.
func failedAt(statuses map[string]int64) string {
	calls := list.Without(result.CommonestFirst(statuses), func(status string) bool { return status == result.StatusPassed })
	return Few(list.Map(calls, func(name string) string { return fmt.Sprintf("%s (%s)", name, count(statuses[name])) }))
}

func setupTable(rounds []Rounds) Table {
	t := userTable(rounds, SetupPart, func(row *fields, r Rounds) {
		row.add("due", count(r.Total.Requests.Due()))
		row.metrics(r, list.Without(metric.ShownIn(metric.CallTable), (*metric.Metric).IsRate))
	})
	t.Notes = []string{"The setup's calls, those of the warm-up among them, are in no other figure of calls."}
	var again clauses
	for _, r := range rounds {
		n := maybe.OrZero(r.Total.Users).SetupsAgain
		again.add(n > 0, "%s", strings.TrimSuffix(units.Counted(n, "time")+" for "+r.String(), " for "))
	}
	if again != nil {
		t.Notes = append(t.Notes, "Users were sent through the setup again "+Few(again)+".")
	}
	return t
}

func flowTitle(flow *result.Flow) string {
	if flow.Name == string(FlowPart) {
		return "the flow"
	}
	return flow.Name
}

func setupErrors(t *result.Trial) map[string]int64 { return maybe.OrZero(t.Users).SetupErrors }

// thinkTime is absent if a load has none.
func thinkTime(load result.Load) Cell {
	switch {
	case load.MaxThinkS == 0:
		return ChosenSeconds.positive(load.ThinkS)
	case load.MinThinkS == 0:
		return Written("up to " + units.Setting(load.MaxThinkS))
	}
	return Written(units.Setting(load.MinThinkS) + " to " + units.Setting(load.MaxThinkS))
}

// userCapacities is empty unless some search was of a flow.
func userCapacities(all []result.Capacity) Table {
	t := tabulate(list.Filter(all, func(c result.Capacity) bool { return c.Users != nil }), func(row *fields, c result.Capacity) {
		u := c.Users
		row.text("target", VariantName(c.Target, c.Settings))
		row.add("users/s, lower", Number.optional(u.Low).bounded(AtLeast, u.High == nil))
		row.add("users/s, upper", Number.optional(u.High))
		row.add("steps a pass", Number.positive(u.StepsPerPass))
		row.add("users at once", Number.positive(u.AtOnce))
	})
	t.Notes = []string{"Each user of the search ran the setup and made one pass, without think time. " +
		"Users at once are as many as make passes at the lower rate, with the scenario's think time."}
	return t
}
