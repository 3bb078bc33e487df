package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// settings lists a trial's settings, other than those of a point.
func settings(t *result.Trial, except result.Point) string {
	var pairs clauses
	for _, key := range sortedKeys(t.Settings) {
		_, varied := except[key]
		pairs.add(!varied, "%s=%s", key, t.Settings[key])
	}
	return pairs.String()
}

// groups returns at least one group.
func groups(t *result.Trial) []result.Group {
	if len(t.Groups) == 0 {
		return []result.Group{{Load: t.Load}}
	}
	return t.Groups
}

// HasOpenLoop reports whether any of the trial's loads is one.
func HasOpenLoop(t *result.Trial) bool {
	return slices.ContainsFunc(t.Loads(), func(l result.Load) bool { return l.Model == result.OpenLoop })
}

// groupName stands in for the name that a group may lack.
func groupName(name string) string { return cmp.Or(name, "(no group)") }

// loads describes the load and the connections of each group.
func loads(all []result.Group) (facts []Fact) {
	if len(all) == 1 {
		return []Fact{Line("Load", loadModel(all[0].Load, true)), Line("Connections", pool(all[0].Load, true))}
	}
	for _, g := range all {
		about := groupName(g.Name) + ": " + strings.Join(g.Calls, ", ")
		if g.Protocol != "" {
			about += " (" + g.Protocol + ")"
		}
		facts = append(facts, Line("Group", about, loadModel(g.Load, true), "connections: "+pool(g.Load, true)))
	}
	return facts
}

// loadModel describes a load in a clause. A sweep leaves out the level, which its variants' names give.
func loadModel(load result.Load, withLevel bool) string {
	var upTo string
	if load.Stages > 1 {
		upTo = units.Counted(load.Stages, "stage") + " of up to "
	}
	var c clauses
	switch {
	case load.Idle():
		c = clauses{"idle connections"}
	case load.Model == result.OpenLoop:
		c = clauses{"open loop"}
		c.add(withLevel, "%s%s", upTo, rateAsked(load))
		c.add(true, "%s arrivals", load.Arrival)
	default:
		c = clauses{"closed loop"}
		c.add(withLevel, "%s%s in flight", upTo, units.Counted(load.Concurrency, "call"))
	}
	c.add(load.MaxUnanswered > 0, "each a stream with up to %s unanswered", units.Counted(load.MaxUnanswered, "message"))
	c.value("%s of think time", ChosenSeconds.positive(load.ThinkS))
	c.value("each cancelled after %s", ChosenSeconds.positive(load.CancelAfterS))
	var limits clauses
	limits.value("%s", ChosenSeconds.positive(load.DurationS))
	limits.add(load.Requests > 0, "%s", units.Counted(load.Requests, "request"))
	c.add(limits != nil, "for %s", strings.Join(limits, " or "))
	switch {
	case load.UntilSteady:
		return c.String() + " after a warm-up until steady"
	case load.WarmupS > 0:
		return c.String() + " after " + units.Setting(load.WarmupS) + " of warm-up"
	}
	return c.String()
}

func rateAsked(load result.Load) string {
	multiple := Level(load.Multiple) + "× its capacity"
	switch {
	case load.Rate == 0:
		return multiple
	case load.Multiple > 0:
		return multiple + " of " + units.Rate(load.CapacityRPS)
	}
	return Level(load.Rate) + " req/s"
}

// pool says how many connections a load had. Without the level, a number that follows it is left out too.
func pool(load result.Load, withLevel bool) string {
	switch {
	case load.Connections == 0, !withLevel && load.Connections == load.Concurrency:
		return "one per call in flight"
	case load.Holds():
		return fmt.Sprintf("%s, opened at %s conn/s and held", count(load.Connections), Level(load.ConnectRate))
	}
	return count(load.Connections).String()
}

// Offered writes a rate or a concurrency with the unit that the load model gives it.
func Offered(model, level string) string {
	if model == result.OpenLoop {
		return level + " req/s"
	}
	return level + " in flight"
}

// warmups says how long those took that ran until throughput was steady, and what they gained.
func warmups(r Rounds) string {
	median := func(of func(*result.Warmup) float64) Cell {
		return r.median(func(t *result.Trial) Cell {
			if t.Warmup == nil || len(t.Warmup.RPS) == 0 {
				return Cell{}
			}
			return RPS.of(of(t.Warmup))
		})
	}
	length := median(func(w *result.Warmup) float64 { return w.DurationS })
	if length.Kind == Absent {
		return ""
	}
	return fmt.Sprintf("%.0f s, from %s in the first second to %s in the best", length.Value,
		median(func(w *result.Warmup) float64 { return w.RPS[0] }),
		median(func(w *result.Warmup) float64 { return slices.Max(w.RPS) }))
}
