package digest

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

const (
	setupNote      = "Set-up runs from a connection's due time until the server has answered on it."
	heldMemoryNote = "Memory per connection is the growth of resident memory, from before the first connection until all were held. " +
		"The kernel's memory for the sockets is not in it."
	furtherNote = "Each further connection is the growth after the first quarter, without what a server spends only once. " +
		"Reserved is the address space that it added, touched or not, such as a thread's whole stack."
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
	memory := clauses{"server: " + server}
	if further := metric.MemoryPerFurther.Observe(t); further.OK {
		memory.add(true, "server, for each further connection: %s", Bytes.of(further.Value))
	}
	if reserved := metric.ReservedPerFurther.Observe(t); reserved.OK {
		memory.add(true, "server, reserved for each, touched or not: %s", Bytes.of(reserved.Value))
	}
	memory = append(memory, "generator: "+memoryPerConnection(h, h.Generator), heldMemoryNote)
	return []Section{
		titled("Held connections", counts, causes("Not opened", h.Failures), causes("Dropped", h.Drops)),
		heldSetup(h),
		titled("", fact("Memory", memory...)),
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

// heldTable is empty unless some target held connections.
func heldTable(rounds []Rounds) Table {
	return byTarget(list.Filter(rounds, Rounds.holds), func(row *fields, r Rounds) {
		h := r.Total.Held
		row.add("held at the end", count(slices.Min(list.Map(r.Trials, func(t *result.Trial) int64 { return t.Held.AtEnd }))))
		row.loss("failed", h.Failed, h.Asked)
		row.loss("untried", h.Untried, h.Asked)
		row.loss("dropped", h.Dropped, h.Asked)
		row.loss("abandoned", h.Abandoned, h.Asked)
		row.metrics(r, metric.ShownIn(metric.HeldTable))
	})
}

func heldNotes(rounds []Rounds) (notes clauses) {
	rounds = list.Filter(rounds, Rounds.holds)
	notes.add(rounds != nil, "%s %s", setupNote, heldMemoryNote)
	notes.add(slices.ContainsFunc(rounds, func(r Rounds) bool { return r.Reading(metric.MemoryPerFurther.Metric).OK }), "%s", furtherNote)
	notes.add(slices.ContainsFunc(rounds, func(r Rounds) bool { return len(r.Trials) > 1 && r.Total.Held.AtEnd < r.Total.Held.Asked }),
		"Those held at the end are the fewest of any round.")
	for _, r := range rounds {
		if r.Trials[0].Held.Server == nil || r.Reading(metric.MemoryPerConnection.Metric).OK {
			continue
		}
		reasons := list.Map(r.Trials, func(t *result.Trial) string { return t.Held.WhyUndivided(t.Held.Server) })
		notes.add(true, "The server of %s has no memory per connection: %s.", r, slices.Max(reasons))
	}
	return notes
}

const million = 1_000_000

// heldStep is a server's resident bytes with that many connections, as medians over rounds.
type heldStep struct {
	name                       string // of its variant, without the number held
	connections, bytes, growth float64
	further                    float64 // bytes for each connection late in the set-up, or 0
}

// NameWithout names the variant as if that key were not swept.
func (r Rounds) NameWithout(key string) string {
	others := maps.Clone(r.Point)
	delete(others, key)
	return VariantName(r.Target, others)
}

func stepOf(r Rounds) heldStep {
	median := func(of func(*result.Held) float64) float64 {
		return r.median(func(t *result.Trial) Cell {
			if !metric.MemoryPerConnection.Observe(t).OK {
				return Cell{}
			}
			return Number.of(of(t.Held))
		}).Value
	}
	return heldStep{
		name:        r.NameWithout("hold-connections"),
		connections: median(func(h *result.Held) float64 { return float64(h.Standing) }),
		bytes:       median(func(h *result.Held) float64 { return float64(h.Server.HeldBytes) }),
		growth:      median(func(h *result.Held) float64 { return float64(h.Server.HeldBytes - h.Server.BeforeBytes) }),
		further:     r.Reading(metric.MemoryPerFurther.Metric).Value,
	}
}

// heldLine is a target's steps in a sweep of the number held, in rising order. Without a sweep it has one.
type heldLine []heldStep

func (l heldLine) last() heldStep { return l[len(l)-1] }

// slope is the bytes that each connection added from the first step to the last, which leaves out
// what a server spends only once. A lone step has its own.
func (l heldLine) slope() float64 {
	if len(l) == 1 {
		return l[0].further
	}
	return (l.last().growth - l[0].growth) / (l.last().connections - l[0].connections)
}

// extrapolation carries what was held on to a million.
func extrapolation(rounds []Rounds) Section {
	steps := list.Filter(list.Map(list.Filter(rounds, Rounds.holds), stepOf), func(s heldStep) bool { return s.connections > 0 })
	var lines []heldLine
	for _, own := range list.GroupBy(steps, func(s heldStep) string { return s.name }) {
		list.Sort(own, func(a, b heldStep) int { return cmp.Compare(a.connections, b.connections) })
		if l := heldLine(own); l.slope() > 0 && l.last().connections < million {
			lines = append(lines, l)
		}
	}
	if lines == nil {
		return Section{}
	}
	return Section{
		Title: "A million connections",
		Lead:  "The most connections that were held, and an extrapolation to a million, which is not a measurement:",
		Tables: tables(tabulate(lines, func(row *fields, l heldLine) {
			last := l.last()
			row.text("target", last.name)
			row.add("most held, measured", Count.of(last.connections))
			row.add("server memory then", Bytes.of(last.bytes))
			row.add("each further connection", Bytes.of(l.slope()))
			row.add("a million, extrapolated", Bytes.of(last.bytes+l.slope()*(million-last.connections)))
		})),
		Notes: []string{"Only the last column is extrapolated: it adds what each further connection took, or in a sweep " +
			"the slope from the smallest step to the largest. " +
			"It leaves out the kernel's memory for the sockets, and any limit that a server meets on the way, such as that of its heap."},
	}
}
