package threshold

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// defaultLoss is the percentage of each call, and of held connections, that a check allows to be lost.
const defaultLoss = 1

// DefaultErrors is the limit that comes with every check, for each call whose errors the user does not limit.
var DefaultErrors = fmt.Sprintf("errors<=%d%%", defaultLoss)

// Allowance is the user's own limits on failures. What none of them covers may lose only the default share.
type Allowance []Threshold

// LimitsLoss reports whether it is a figure of failed calls, or of held connections that were lost.
func (f Figure) LimitsLoss() bool {
	return f.metric.has(countsLostCalls | countsFailedSetups | countsDrops)
}

// AllowanceOf picks the limits on failures from among thresholds.
func AllowanceOf(thresholds ...string) (a Allowance) {
	for _, text := range thresholds {
		if limit, err := Parse(text); err == nil && limit.LimitsLoss() {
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
func (a Allowance) covers(kind traits, call string) bool {
	return slices.ContainsFunc(a, func(t Threshold) bool { return t.metric.has(kind) && (t.name == "" || t.name == call) })
}

// CoversAllCalls reports whether the user limits the errors of the whole target.
func (a Allowance) CoversAllCalls() bool { return a.covers(countsLostCalls, "") }

// Loss is the failures of one call, or of held connections.
type Loss struct {
	Lost, Of int64
	InMix    bool // it is of one call among several
	// What and How complete the clause "30% of calls failed".
	What, How string

	Metric string // that limits it
}

func (l Loss) String() string { return l.Portion() + " " + l.How }

// Portion is such as "30% of calls". Only near none and near all does it have decimals.
func (l Loss) Portion() string {
	if share := l.Share(); share >= 0.1 && share <= 0.99 {
		return fmt.Sprintf("%.0f%% of %s", 100*share, l.What)
	}
	return units.Share(l.Lost, l.Of) + " of " + l.What
}

// Notable reports whether it is more than a check allows by default.
func (l Loss) Notable() bool { return 100*l.Lost > defaultLoss*l.Of }

// Majority reports whether more than half were lost.
func (l Loss) Majority() bool { return 2*l.Lost > l.Of }

// Share is from 0 to 1.
func (l Loss) Share() float64 { return float64(l.Lost) / float64(max(l.Of, 1)) }

func lossInMix(name string, r result.Requests) Loss {
	l := lossOfCalls(r)
	l.InMix = true
	l.What = cmp.Or(name, "unnamed") + " calls"
	l.Metric = Figure{name: name, key: l.Metric}.String()
	return l
}

func lossOfCalls(r result.Requests) Loss {
	l := Loss{Lost: lost(r), Of: r.Due(), What: "calls", How: "failed", Metric: "errors"}
	if r.Unsent > 0 {
		l.How = "failed or went unsent"
	}
	return l
}

// Losses returns those of the trials that the allowance does not cover: first that of all such calls together,
// then that of each in a mix, then those of held connections.
func (a Allowance) Losses(trials []*result.Trial) []Loss {
	var whole result.Requests
	calls := map[string]result.Requests{}
	var held result.Held
	for _, t := range trials {
		for _, part := range t.Parts() {
			if !a.covers(countsLostCalls, part.Name) {
				call := calls[part.Name]
				call.Add(part.Requests)
				calls[part.Name] = call
				whole.Add(part.Requests)
			}
		}
		if t.Held != nil {
			held.Add(t.Held)
		}
	}
	var all []Loss
	mix := slices.ContainsFunc(trials, func(t *result.Trial) bool { return len(t.Calls) > 1 })
	if !mix || len(calls) > 1 {
		all = append(all, lossOfCalls(whole))
	}
	if mix {
		for _, name := range slices.Sorted(maps.Keys(calls)) {
			all = append(all, lossInMix(name, calls[name]))
		}
	}
	if !a.covers(countsFailedSetups, "") {
		all = append(all, Loss{Lost: failedSetups(&held), Of: held.Asked, What: "connections", How: "did not open", Metric: "setup_errors"})
	}
	if !a.covers(countsDrops, "") {
		all = append(all, Loss{Lost: drops(&held), Of: held.Asked, What: "connections", How: "were dropped", Metric: "dropped"})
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
	return fmt.Sprintf("%s, and %s<=%d%% applies unless a threshold allows more", worst, worst.Metric, defaultLoss)
}

// Worst returns the largest share of the losses that are notable, and of equal ones the first.
func Worst(losses []Loss) (worst Loss, found bool) {
	for _, l := range losses {
		if l.Notable() && l.Share() > worst.Share() {
			worst, found = l, true
		}
	}
	return worst, found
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
func (a Allowance) Needed(trials []*result.Trial) (thresholds []string) {
	if (Allowance{}).Excess(trials) == "" {
		return nil
	}
	for _, limit := range a {
		if limit.Judge(trials).Passed {
			thresholds = append(thresholds, limit.text)
		}
	}
	return thresholds
}
