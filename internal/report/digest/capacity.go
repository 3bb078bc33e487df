package digest

import (
	"cmp"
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
	name := func(c result.Capacity) result.Variant { return result.Variant{Target: c.Target, Point: c.Settings} }
	type column = Column[result.Capacity]
	found := Section{Title: "Capacity", Lead: "Capacity, in requests a second, under " + strings.Join(r.Capacity[0].Thresholds, " and ")}
	if r.Capacity[0].Derived {
		found.Lead += ", which was derived from unloaded latency"
	}
	found.Lead += ":"
	found.Tables = tables(Tabulate(r.Capacity,
		[]column{{Lower: "target", Cell: func(c result.Capacity) string { return name(c).String() }}},
		column{Upper: "highest", Lower: "met", Cell: func(c result.Capacity) string { return optional(c.RPSLow, units.Number) }},
		column{Upper: "lowest", Lower: "missed", Cell: func(c result.Capacity) string { return optional(c.RPSHigh, units.Number) }},
		column{Upper: "closed-loop", Lower: "ceiling", Cell: func(c result.Capacity) string { return positive(c.CeilingRPS, units.Number) }},
		column{Upper: "server", Lower: "cores", Cell: func(c result.Capacity) string { return optional(c.ServerCores, units.Number) }},
		column{Lower: "gave way", Words: true, Cell: func(c result.Capacity) string { return cmp.Or(string(c.Bottleneck), absent) }},
		column{Lower: "search", Words: true, Usual: "confirmed", Cell: searchState},
	))
	alone := !slices.ContainsFunc(r.Trials, func(t result.Trial) bool { return t.Role != result.RoleSearch })
	for _, c := range r.Capacity {
		if c.Evidence != "" {
			found.Notes = append(found.Notes, name(c).String()+": "+c.Evidence)
		}
		if alone {
			sections = append(sections, searchTrials(name(c), r.Whole(name(c), result.RoleSearch)))
		}
	}
	return append(sections, found)
}

func searchState(c result.Capacity) string {
	switch {
	case !c.Complete:
		return "cut short"
	case c.RPSLow == nil: // there is no rate to confirm
		return absent
	case !c.Confirmed:
		return "not confirmed"
	}
	return "confirmed"
}

func searchTrials(v result.Variant, trials []*result.Trial) Section {
	type column = Column[*result.Trial]
	search := func(t *result.Trial) *result.Search { return cmp.Or(t.Search, &result.Search{}) }
	all := tables(Tabulate(trials,
		[]column{
			{Lower: "trial", Cell: func(t *result.Trial) string { return strconv.Itoa(t.Round) }},
			{Lower: "phase", Cell: func(t *result.Trial) string { return search(t).Phase }},
		},
		slices.Concat(
			[]column{
				{Lower: "for", Cell: func(t *result.Trial) string { return units.Seconds(t.DurationS) }},
				{Lower: "offered", Cell: func(t *result.Trial) string {
					if t.Load.Model == result.OpenLoop {
						return units.Number(t.Load.Rate) + "/s"
					}
					return units.Count(int64(t.Load.Concurrency)) + " in flight"
				}},
				{Lower: "achieved", Cell: func(t *result.Trial) string { return units.Number(t.RPS) + "/s" }},
			},
			Outcomes(func(t *result.Trial) *result.Metrics { return &t.Metrics }),
			[]column{
				{Upper: "server", Lower: "cores", Cell: func(t *result.Trial) string { cores, _ := t.CoresInWindow(); return positive(cores, units.Number) }},
				{Lower: "outcome", Words: true, Cell: func(t *result.Trial) string {
					return strings.TrimSuffix(search(t).Outcome+": "+string(search(t).Bottleneck), ": ")
				}},
			},
		)...))
	notes := markNotes(all)
	if slices.ContainsFunc(trials, func(t *result.Trial) bool { return search(t).Bottleneck == result.LimitLatency }) {
		notes = append(notes, "A trial within the thresholds still misses if the server was falling behind.")
	}
	return Section{Title: "The search for " + v.String(), Lead: "The search for " + v.String() + ":", Tables: all, Notes: notes}
}
