package threshold

import (
	"cmp"
	"fmt"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// Loss is the failures of one call, or of held connections.
type Loss struct {
	Lost, Of int64
	InMix    bool // it is of one call among several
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

// Notable reports whether it is more than a check allows by default.
func (l Loss) Notable() bool { return 100*l.Lost > 100*DefaultLoss*l.Of }

// Majority reports whether more than half were lost.
func (l Loss) Majority() bool { return 2*l.Lost > l.Of }

// Share is from 0 to 1.
func (l Loss) Share() float64 { return float64(l.Lost) / float64(max(l.Of, 1)) }

func lossInMix(name string, r result.Requests) Loss {
	l := lossOfCalls(r)
	l.InMix = true
	l.What = cmp.Or(name, "unnamed") + " calls"
	l.Metric = l.Metric.Of(name)
	return l
}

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

// Worst returns the largest share of the losses that are notable, and of equal ones the first.
func Worst(losses []Loss) (worst Loss, found bool) {
	for _, l := range losses {
		if l.Notable() && l.Share() > worst.Share() {
			worst = l
			found = true
		}
	}
	return worst, found
}
