package digest

import (
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// capacities lists a search's trials too, unless it only set the scale for other loads.
func capacities(r *result.Result) (sections []Section) {
	if len(r.Capacity) == 0 {
		return nil
	}
	name := func(c result.Capacity) string { return VariantName(c.Target, c.Settings) }
	lead := clauses{"Capacity, in req/s, under " + strings.Join(r.Capacity[0].Thresholds, " and ")}
	lead.add(r.Capacity[0].Derived, "which was derived from unloaded latency")
	found := Section{Title: "Capacity", Lead: lead.String() + ":", Tables: tables(tabulate(r.Capacity,
		words("target", name),
		col("highest met", func(c result.Capacity) Cell { return Number.optional(c.RPSLow) }),
		col("lowest missed", func(c result.Capacity) Cell { return Number.optional(c.RPSHigh) }),
		col("closed-loop ceiling", func(c result.Capacity) Cell { return Number.positive(c.CeilingRPS) }),
		col("server cores", func(c result.Capacity) Cell { return Number.optional(c.ServerCores) }),
		words("bottleneck", func(c result.Capacity) string { return string(c.Bottleneck) }),
		words("search", searchState).unlessAll(Text("confirmed")),
	))}
	for _, c := range r.Capacity {
		if c.Evidence != "" {
			found.Notes = append(found.Notes, name(c)+": "+c.Evidence)
		}
		if onlySearched(r) {
			sections = append(sections, searchTrials(name(c), SearchTrials(r, c)))
		}
	}
	return append(sections, found)
}

// SearchTrials returns the whole trials of the search that found a capacity.
func SearchTrials(r *result.Result, c result.Capacity) []*result.Trial {
	return r.Whole(result.Variant{Target: c.Target, Point: c.Settings}, result.RoleSearch)
}

func searchState(c result.Capacity) string {
	switch {
	case !c.Complete:
		return "cut short"
	case c.RPSLow == nil: // there is no rate to confirm
		return ""
	case !c.Confirmed:
		return "not confirmed"
	}
	return "confirmed"
}

// TrialLevel writes the load that a search chose for a trial.
func TrialLevel(t *result.Trial) string {
	if t.Load.Model == result.OpenLoop {
		return units.Rate(t.Load.Rate)
	}
	return Offered(t.Load.Model, count(t.Load.Concurrency).String())
}

func searchTrials(name string, trials []*result.Trial) Section {
	search := func(t *result.Trial) result.Search { return result.OrZero(t.Search) }
	columns := slices.Insert(outcomeColumns(func(t *result.Trial) *result.Trial { return t }), 0,
		words("trial", func(t *result.Trial) string { return strconv.Itoa(t.Round) }),
		words("phase", func(t *result.Trial) string { return search(t).Phase }),
		col("for", func(t *result.Trial) Cell { return Seconds.of(t.DurationS) }),
		col("offered", func(t *result.Trial) Cell { return Written(TrialLevel(t)) }),
		col("ok req/s", func(t *result.Trial) Cell { return Number.of(t.RPS) }),
	)
	s := announced("The search for " + name)
	s.Tables = tables(tabulate(trials, append(columns,
		col("server cores", cores),
		words("outcome", func(t *result.Trial) string {
			return strings.TrimSuffix(search(t).Outcome+": "+string(search(t).Bottleneck), ": ")
		}),
	)...))
	notes := markNotes(s.Tables...)
	notes.add(slices.ContainsFunc(trials, func(t *result.Trial) bool { return search(t).Bottleneck == result.LimitLatency }),
		"A trial within the thresholds still misses if the server was falling behind.")
	s.Notes = notes
	return s
}
