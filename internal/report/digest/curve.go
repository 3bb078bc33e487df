package digest

import (
	"cmp"
	"fmt"
	"slices"

	"rpclab/internal/base/units"
	"rpclab/result"
)

func curves(r *result.Result) []Section {
	s := Section{Title: "Load curves", Notes: []string{"The knee is the point with the most throughput per unit of median latency. " +
		"Saturation is the first point past which throughput no longer grows."}}
	for _, c := range r.Curves {
		at := func(p *result.CurvePoint, note string) string {
			if p == nil {
				return "not shown: " + note
			}
			level := Level(p.Level) + " in flight"
			if c.Key == "rate" {
				level = Level(p.Level) + " offered a second"
			}
			return fmt.Sprintf("at %s: %s a second, p50 %s, p99 %s", level, rate(p.GeneratorLimited, p.RPS),
				positive(p.P50MS, units.Milliseconds), positive(p.P99MS, units.Milliseconds))
		}
		var jump string
		var extra []string
		if c.P50Jump != nil {
			jump = "from the one to the other, p50 grows " + units.Ratio(*c.P50Jump) + " and p99 " + optional(c.P99Jump, units.Ratio)
		}
		if c.CoresPerRPS != nil {
			extra = append(extra, units.Seconds(*c.CoresPerRPS)+" of server CPU")
		}
		if c.BytesPerInFlight != nil {
			extra = append(extra, units.Size(*c.BytesPerInFlight)+" of memory while in flight")
		}
		s.Facts = slices.Concat(s.Facts,
			fact("Load curve", result.Variant{Target: c.Target, Point: c.Settings}.String()),
			fact("  knee", at(c.Knee, c.KneeNote)), fact("  saturation", at(c.Saturation, c.SaturationNote)),
			fact("  jump", jump), fact("  extra request", units.List(extra)),
		)
	}
	if s.Facts == nil {
		return nil
	}
	limited := func(p *result.CurvePoint) bool { return p != nil && p.GeneratorLimited }
	if slices.ContainsFunc(r.Curves, func(c result.Curve) bool { return limited(c.Knee) || limited(c.Saturation) }) {
		s.Notes = append(s.Notes, "At a point marked "+atLeastMark+" the generator was the limit, so the server's own may lie further on.")
	}
	return []Section{s}
}

func overloads(r *result.Result) []Section {
	if len(r.Overloads) == 0 {
		return nil
	}
	type column = Column[result.Overload]
	name := []column{{Lower: "target", Cell: func(o result.Overload) string { return result.Variant{Target: o.Target, Point: o.Settings}.String() }}}
	fate := func(heading string, of func(result.Outcomes) int64) column {
		return column{Lower: heading, Usual: "0%", Cell: func(o result.Overload) string { return units.Share(of(o.Calls), o.Calls.Due) }}
	}
	p99 := func(upper string, of func(result.Overload) *result.Latency) column {
		return column{Upper: upper, Lower: "p99", Cell: func(o result.Overload) string {
			return positive(result.OrZero(of(o)).P99, units.Milliseconds)
		}}
	}
	s := Section{Title: "Overload and recovery", Lead: "While offered more than its capacity, and afterwards:", Tables: tables(
		Tabulate(r.Overloads, name,
			column{Upper: "offered", Lower: "a second", Cell: func(o result.Overload) string { return units.Number(o.OfferedRPS) }},
			column{Upper: "goodput", Lower: "a second", Cell: func(o result.Overload) string { return units.Number(o.GoodputRPS) }},
			column{Upper: "of its", Lower: "capacity", Cell: func(o result.Overload) string { return units.Percent(o.GoodputShare) }},
			column{Upper: "memory", Lower: "idle", Cell: func(o result.Overload) string { return positive(o.RSSIdleBytes, units.Size) }},
			column{Upper: "memory", Lower: "peak", Cell: func(o result.Overload) string { return positive(o.RSSPeakBytes, units.Size) }},
			column{Lower: "recovery", Cell: recovery},
			column{Upper: "how it", Lower: "fails", Words: true, Cell: func(o result.Overload) string { return cmp.Or(string(o.Fails), "keeps up") }},
		),
		Tabulate(r.Overloads, name,
			p99("base", func(o result.Overload) *result.Latency { return o.Base }),
			p99("overload", func(o result.Overload) *result.Latency { return o.Latency }),
			fate("prompt", func(f result.Outcomes) int64 { return f.Prompt }), fate("queued", func(f result.Outcomes) int64 { return f.Queued }),
			fate("rejected", func(f result.Outcomes) int64 { return f.Rejected }), fate("timed out", func(f result.Outcomes) int64 { return f.TimedOut }),
			fate("dropped", func(f result.Outcomes) int64 { return f.Dropped }), fate("unsent", func(f result.Outcomes) int64 { return f.Unsent }),
		),
	)}
	for _, o := range r.Overloads {
		note := func(text string) { s.Notes = append(s.Notes, name[0].Cell(o)+": "+text) }
		if o.GeneratorLimited {
			note("the generator could not offer the whole load on time.")
		} else if o.HeldBack {
			note("calls waited in the generator for a free stream or connection, so the server did not see the whole excess.")
		}
		if back := o.Recovery; back != nil && back.Never > 0 {
			rounds := fmt.Sprintf("in %d of %d rounds ", back.Never, o.Rounds)
			if o.Rounds == 1 {
				rounds = ""
			}
			note(rounds + "latency was not back at its base when the load ended, " + units.Seconds(back.WatchedS) + " after the overload.")
		}
	}
	return []Section{s}
}

func recovery(o result.Overload) string {
	switch back := o.Recovery; {
	case back == nil:
		return absent
	case back.MedianS == nil:
		return ">" + units.Seconds(back.WatchedS)
	case *back.MedianS < back.ResolutionS:
		return "<" + units.Seconds(back.ResolutionS)
	default:
		return units.Seconds(*back.MedianS)
	}
}

func cancellations(list []*standing) []Section {
	overrun := func(s *standing) *float64 {
		return result.MedianOf(s.trials, func(t *result.Trial) (float64, bool) { return result.OrZero(t.OverrunMS), t.OverrunMS != nil })
	}
	var lines []string
	for _, s := range list {
		if ms := overrun(s); ms != nil && *ms > 0 {
			lines = append(lines, s.name+": the server worked on for at least "+units.Milliseconds(*ms)+" of CPU after each call was given up")
		} else if ms != nil {
			lines = append(lines, s.name+": the server used no more CPU on a call than the time until it was given up")
		}
	}
	if lines == nil {
		return nil
	}
	return []Section{{Title: "Cancellation", Facts: fact("Cancellation", lines...)}}
}
