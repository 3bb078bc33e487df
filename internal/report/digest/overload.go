package digest

import (
	"cmp"
	"fmt"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// Amount is a named part of a whole.
type Amount struct {
	Name  string
	Value float64
}

// Outcomes says what became of the calls that fell due in an overload.
func Outcomes(o result.Outcomes) []Amount {
	return []Amount{
		{"prompt", float64(o.Prompt)},
		{"queued", float64(o.Queued)},
		{"rejected", float64(o.Rejected)},
		{"timed out", float64(o.TimedOut)},
		{"dropped", float64(o.Dropped)},
		{"unsent", float64(o.Unsent)},
	}
}

func overloads(all []result.Overload) Section {
	if len(all) == 0 {
		return Section{}
	}
	type overload = result.Overload
	name := words("target", func(o overload) string { return VariantName(o.Target, o.Settings) })
	outcomes := []column[overload]{
		name,
		col("base p99", func(o overload) Cell { return Milliseconds.positive(result.OrZero(o.Base).P99) }),
		col("overload p99", func(o overload) Cell { return Milliseconds.positive(result.OrZero(o.Latency).P99) }),
	}
	for i, outcome := range Outcomes(result.Outcomes{}) {
		outcomes = append(outcomes, col(outcome.Name, func(o overload) Cell {
			return share(int64(Outcomes(o.Calls)[i].Value), o.Calls.Due)
		}).unlessAll(Share.of(0)))
	}
	s := Section{Title: string(Overload), Lead: "While offered more than its capacity, and afterwards:", Tables: tables(
		tabulate(all, name,
			col("offered req/s", func(o overload) Cell { return Number.of(o.OfferedRPS) }),
			col("goodput req/s", func(o overload) Cell { return Number.of(o.GoodputRPS) }),
			col("of its capacity", func(o overload) Cell { return Share.of(o.GoodputShare) }),
			col(metric.IdleMemory.Heading, func(o overload) Cell { return Bytes.positive(float64(o.RSSIdleBytes)) }),
			col(metric.PeakMemory.Heading, func(o overload) Cell { return Bytes.positive(float64(o.RSSPeakBytes)) }),
			col("recovery", recovery),
			words("how it fails", func(o overload) string { return cmp.Or(string(o.Fails), "keeps up") }),
		),
		tabulate(all, outcomes...),
	)}
	for _, o := range all {
		for _, note := range overloadNotes(o) {
			s.Notes = append(s.Notes, VariantName(o.Target, o.Settings)+": "+note)
		}
	}
	return s
}

func overloadNotes(o result.Overload) (notes clauses) {
	notes.add(o.GeneratorLimited, "the generator could not offer the whole load on time.")
	notes.add(o.HeldBack && !o.GeneratorLimited,
		"calls waited in the generator for a free stream or connection, so the server did not see the whole excess.")
	back := result.OrZero(o.Recovery)
	var rounds string
	if o.Rounds != 1 {
		rounds = fmt.Sprintf("in %d of %d rounds ", back.Never, o.Rounds)
	}
	notes.add(back.Never > 0, "%slatency was not back at its base when the load ended, %s after the overload.", rounds,
		Seconds.of(back.WatchedS))
	return notes
}

func recovery(o result.Overload) Cell {
	switch back := o.Recovery; {
	case back == nil:
		return Cell{}
	case back.MedianS == nil:
		return Written(">" + units.Seconds(back.WatchedS))
	case *back.MedianS < back.ResolutionS:
		return Written("<" + units.Seconds(back.ResolutionS))
	default:
		return Seconds.of(*back.MedianS)
	}
}

func cancellations(list []Rounds) Section {
	var lines clauses
	for _, r := range list {
		overrun := r.median(func(t *result.Trial) Cell { return Milliseconds.optional(t.OverrunMS) })
		if overrun.Value > 0 {
			lines.add(true, "%s: the server worked on for at least %s of CPU after each call was given up", r, overrun)
		} else {
			lines.add(overrun.Kind != Absent, "%s: the server used no more CPU on a call than the time until it was given up", r)
		}
	}
	return titled("Cancellation", fact("Cancellation", lines...))
}
