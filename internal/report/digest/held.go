package digest

import (
	"fmt"
	"slices"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

const (
	setupNote      = "Set-up runs from a connection's due time until the server has answered on it."
	heldMemoryNote = "Memory per connection is the growth of resident memory, from before the first connection until all were held. " +
		"The kernel's memory for the sockets is not in it."
)

// heldSections are those of a single run.
func heldSections(t *result.Trial) []Section {
	h := t.Held
	if h == nil {
		return nil
	}
	outcomes := []tally{{"opened", h.Opened}, {"failed", h.Failed}}
	if h.Untried > 0 {
		outcomes = append(outcomes, tally{"untried, for a limit of the generator", h.Untried})
	}
	outcomes = append(outcomes, tally{"dropped by the server", h.Dropped})
	if h.Abandoned > 0 {
		outcomes = append(outcomes, tally{"abandoned with a call", h.Abandoned})
	}
	outcomes = append(outcomes, tally{"held at the end", h.AtEnd})
	counts := Fact{Label: "Held", Table: tallyTable("outcome", tally{"asked for", h.Asked}, outcomes...)}

	server := memoryPerConnection(h, h.Server)
	if h.Server == nil && t.Server == nil {
		server = "not watched; give its process id with --pid"
	}
	return []Section{
		titled("Held connections", counts, causes("Not opened", h.Failures), causes("Dropped", h.Drops)),
		heldSetup(h),
		titled("", fact("Memory", "server: "+server, "generator: "+memoryPerConnection(h, h.Generator), heldMemoryNote)),
	}
}

func heldSetup(h *result.Held) Section {
	if h.Opened == 0 {
		return Section{}
	}
	rate := clauses{units.Number(h.SetupRate) + " conn/s", "over " + units.Seconds(h.SetupS)}
	rate.add(h.Requests > 0, "with %s to show that the server had accepted them", units.Counted(h.Requests, "request"))
	s := titled("", fact("Set-up rate", rate.String()))
	s.Tables = tables(timesTable(times{"Set-up time", &h.SetupTimes}).noted(setupNote))
	return s
}

func memoryPerConnection(h *result.Held, m *result.HeldMemory) string {
	if m == nil || m.PerConnectionBytes == nil {
		return "not known: " + h.WhyUndivided(m)
	}
	return fmt.Sprintf("%s per connection, from %s to %s",
		Bytes.of(*m.PerConnectionBytes), Bytes.of(float64(m.BeforeBytes)), Bytes.of(float64(m.HeldBytes)))
}

func (r Rounds) holds() bool { return r.Total.Held != nil }

// heldTable is empty unless some target held connections.
func heldTable(list []Rounds) Table {
	lost := func(heading string, of func(*result.Held) int64) column[Rounds] {
		return col(heading, func(r Rounds) Cell { return share(of(r.Total.Held), r.Total.Held.Asked) }).unlessAll(Share.of(0))
	}
	atEnd := func(t *result.Trial) int64 { return t.Held.AtEnd }
	return tabulate(Filter(list, Rounds.holds), slices.Insert(metricColumns(metric.ShownIn(metric.HeldTable)), 0,
		targetColumn,
		col("held at the end", func(r Rounds) Cell { return count(slices.Min(Map(r.Trials, atEnd))) }),
		lost("failed", func(h *result.Held) int64 { return h.Failed }),
		lost("untried", func(h *result.Held) int64 { return h.Untried }),
		lost("dropped", func(h *result.Held) int64 { return h.Dropped }),
		lost("abandoned", func(h *result.Held) int64 { return h.Abandoned }),
	)...)
}

func heldNotes(list []Rounds) (notes clauses) {
	list = Filter(list, Rounds.holds)
	notes.add(list != nil, "%s %s", setupNote, heldMemoryNote)
	notes.add(slices.ContainsFunc(list, func(r Rounds) bool { return len(r.Trials) > 1 && r.Total.Held.AtEnd < r.Total.Held.Asked }),
		"Those held at the end are the fewest of any round.")
	for _, r := range list {
		if r.Trials[0].Held.Server == nil || r.Reading(metric.MemoryPerConnection.Metric).OK {
			continue
		}
		reasons := Map(r.Trials, func(t *result.Trial) string { return t.Held.WhyUndivided(t.Held.Server) })
		notes.add(true, "The server of %s has no memory per connection: %s.", r, slices.Max(reasons))
	}
	return notes
}
