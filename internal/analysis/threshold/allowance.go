package threshold

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"rpclab/internal/base/list"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// DefaultLoss is the share of each call, and of held connections, that a check allows to be lost.
const DefaultLoss = 0.01

// DefaultErrors is the limit that comes with every check, for each call whose errors the user does not limit.
var DefaultErrors = defaultLimit(metric.Errors)

func defaultLimit(m metric.Ref) string { return fmt.Sprintf("%s<=%v%%", m, 100*DefaultLoss) }

// Allowance is the user's own limits on failures. What none of them covers may lose only the default share.
type Allowance []Threshold

// AllowanceOf picks the limits on failures from among thresholds.
func AllowanceOf(thresholds ...string) (a Allowance) {
	for _, text := range thresholds {
		if limit, err := Parse(text); err == nil && limit.BoundsLoss() {
			a = append(a, limit)
		}
	}
	return a
}

// Allowed returns the allowance of one of a result's variants.
func Allowed(r *result.Result, v result.Variant) Allowance {
	var texts []string
	if r.Shard != nil {
		texts = slices.Clone(r.Shard.Thresholds)
	}
	for _, t := range r.Thresholds {
		if t.Target == v.Target && maps.Equal(t.Settings, v.Point) {
			texts = append(texts, t.Threshold)
		}
	}
	return AllowanceOf(texts...)
}

// covers reports whether the user limits that kind of loss, for the named call or for all.
func (a Allowance) covers(kind metric.Traits, call string) bool {
	return slices.ContainsFunc(a, func(t Threshold) bool { return t.Has(kind) && (t.Owner == "" || t.Owner == call) })
}

// CoversAllCalls reports whether the user limits the errors of the whole target.
func (a Allowance) CoversAllCalls() bool { return a.covers(metric.CountsLostCalls, "") }

// Losses returns those of the trials that the allowance does not cover: first those of virtual users, then that of
// all such calls together, then that of each in a mix, then those of held connections.
func (a Allowance) Losses(trials []*result.Trial) []Loss {
	var whole result.Requests
	calls := map[string]result.Requests{}
	for _, t := range trials {
		flows := t.Flows()
		for _, part := range t.Parts() {
			if !a.coversCall(flows, part.Name) {
				call := calls[part.Name]
				call.Add(part.Requests)
				calls[part.Name] = call
				whole.Add(part.Requests)
			}
		}
	}
	all := a.lossesOfUsers(trials)
	mix := slices.ContainsFunc(trials, func(t *result.Trial) bool { return len(t.Calls) > 1 })
	if !mix || len(calls) > 1 {
		all = append(all, lossOfCalls(whole))
	}
	if mix {
		for _, name := range slices.Sorted(maps.Keys(calls)) {
			l := lossOfCalls(calls[name])
			l.Kind = InMix
			l.What = cmp.Or(name, "unnamed") + " calls"
			l.Metric = l.Metric.Of(name)
			all = append(all, l)
		}
	}
	if !a.covers(metric.CountsFailedSetups, "") {
		all = append(all, lossOfHeld(trials, metric.SetupErrors, "did not open"))
	}
	if !a.covers(metric.CountsDrops, "") {
		all = append(all, lossOfHeld(trials, metric.Dropped, "were dropped"))
	}
	return all
}

// Overloads reports whether the trials' load is past the target's capacity on purpose, so that failures are expected.
func Overloads(trials []*result.Trial) bool {
	return slices.ContainsFunc(trials, func(t *result.Trial) bool { return t.Load.Multiple > 1 })
}

// Excess describes the worst loss that is past the default limit, and has no limit of the user's. It is empty if there is none.
func (a Allowance) Excess(trials []*result.Trial) string {
	worst, found := Worst(a.Losses(trials))
	if !found || Overloads(trials) {
		return ""
	}
	return fmt.Sprintf("%s, and %s applies unless a threshold allows more", worst, defaultLimit(worst.Metric))
}

// Missed describes a notable loss in trials that miss one of the user's own limits. It is empty if there is none.
func (a Allowance) Missed(trials []*result.Trial) string {
	for _, limit := range a {
		if limit.above != limit.MoreIsBetter() { // it asks for failures, and so sets them no bound
			continue
		}
		if worst, found := Worst(Allowance{}.Losses(trials)); found && !limit.Judge(trials).Passed {
			return fmt.Sprintf("%s, and %s was missed", worst, limit)
		}
	}
	return ""
}

// Needed returns the limits that the trials keep, if they lose more than the default allows.
func (a Allowance) Needed(trials []*result.Trial) []string {
	if (Allowance{}).Excess(trials) == "" {
		return nil
	}
	kept := list.Filter(a, func(limit Threshold) bool { return limit.Judge(trials).Passed })
	return list.Map(kept, Threshold.String)
}

// LossKind says what a loss is of.
type LossKind int

const (
	OfWhole  LossKind = iota // all calls together, or the held connections
	InMix                    // one call among several
	OfSetup                  // one call of a setup
	OfPasses                 // the passes through a flow
)

// Loss is the failures of some calls, of a flow's passes, or of held connections.
type Loss struct {
	Lost, Of int64
	Kind     LossKind
	// What and How complete the clause "30% of calls failed".
	What, How string

	Metric metric.Ref // that limits it
}

func (l Loss) String() string { return l.Portion() + " " + l.How }

// Portion is such as "30% of calls". Only near none and near all does it have decimals.
func (l Loss) Portion() string {
	if share := l.Share(); share >= 0.1 && share <= 0.99 {
		return fmt.Sprintf("%.0f%% of %s", 100*share, l.What)
	}
	return units.Share(l.Lost, l.Of) + " of " + l.What
}

// Majority reports whether more than half were lost.
func (l Loss) Majority() bool { return 2*l.Lost > l.Of }

// Share is from 0 to 1.
func (l Loss) Share() float64 { return float64(l.Lost) / float64(max(l.Of, 1)) }

func lossOfCalls(r result.Requests) Loss {
	l := Loss{Lost: r.Failed + r.Unsent, Of: r.Due(), What: "calls", How: "failed", Metric: metric.Errors}
	if r.Unsent > 0 {
		l.How = "failed or went unsent"
	}
	return l
}

func lossOfHeld(trials []*result.Trial, m metric.Ref, how string) Loss {
	l := Loss{What: "connections", How: how, Metric: m}
	for _, t := range trials {
		if lost, held := m.Counted().Of("").Value(t); held {
			l.Lost += int64(lost)
			l.Of += t.Held.Asked
		}
	}
	return l
}

// Worst returns the largest share of the losses that are past the default limit, and of equal ones the first.
func Worst(losses []Loss) (worst Loss, found bool) {
	for _, l := range losses {
		if l.Share() > max(worst.Share(), DefaultLoss) {
			worst = l
			found = true
		}
	}
	return worst, found
}
