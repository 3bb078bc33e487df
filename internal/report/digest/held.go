package digest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// HeldNote says what a figure of memory per connection is.
const HeldNote = "Memory per connection is the growth of resident memory, from before the first connection until all were held. " +
	"The kernel's memory for the sockets is not in it."

const million = 1_000_000

func serverMemory(h *result.Held) *result.HeldMemory    { return h.Server }
func generatorMemory(h *result.Held) *result.HeldMemory { return h.Generator }

// perConnection is the median over the rounds that have the figure.
func (s *standing) perConnection(side func(*result.Held) *result.HeldMemory) *float64 {
	return result.MedianOf(s.trials, func(t *result.Trial) (float64, bool) {
		each := result.OrZero(side(t.Held)).PerConnectionBytes
		return result.OrZero(each), each != nil
	})
}

func holding(list []*standing) []*standing {
	return slices.DeleteFunc(slices.Clone(list), func(s *standing) bool { return s.total.Held == nil })
}

// heldTable is empty unless some target held connections.
func heldTable(list []*standing) Table {
	type column = Column[*standing]
	share := func(lower string, of func(*result.Held) int64) column {
		return column{Lower: lower, Usual: "0%", Cell: func(s *standing) string { return units.Share(of(s.total.Held), s.total.Held.Asked) }}
	}
	setup := func(q float64) column {
		return column{Upper: "set-up", Lower: PercentileName(q), Cell: func(s *standing) string { return Percentile(&s.total.Held.SetupTimes, q) }}
	}
	memory := func(whose string, side func(*result.Held) *result.HeldMemory) column {
		return column{Upper: whose, Lower: "memory/conn.", Cell: func(s *standing) string { return optional(s.perConnection(side), units.Size) }}
	}
	return Tabulate(holding(list), []column{{Lower: "target", Cell: func(s *standing) string { return s.name }}},
		column{Upper: "held at", Lower: "the end", Cell: func(s *standing) string {
			return units.Count(slices.MinFunc(s.trials, func(a, b *result.Trial) int { return cmp.Compare(a.Held.AtEnd, b.Held.AtEnd) }).Held.AtEnd)
		}},
		share("failed", func(h *result.Held) int64 { return h.Failed }),
		share("untried", func(h *result.Held) int64 { return h.Untried }),
		share("dropped", func(h *result.Held) int64 { return h.Dropped }),
		share("abandoned", func(h *result.Held) int64 { return h.Abandoned }),
		column{Upper: "set-ups", Lower: "a second", Cell: func(s *standing) string { return positive(s.total.Held.SetupRate, units.Number) }},
		setup(0.5), setup(0.99), memory("server", serverMemory), memory("generator", generatorMemory),
	)
}

func heldNotes(list []*standing) (notes []string) {
	list = holding(list)
	if len(list) == 0 {
		return nil
	}
	notes = []string{"Set-up runs from a connection's due time until the server has answered on it. " + HeldNote}
	if slices.ContainsFunc(list, func(s *standing) bool { return len(s.trials) > 1 && s.total.Held.AtEnd < s.total.Held.Asked }) {
		notes = append(notes, "Those held at the end are the fewest of any round.")
	}
	for _, s := range list {
		if h := s.trials[0].Held; h.Server != nil && s.perConnection(serverMemory) == nil {
			notes = append(notes, fmt.Sprintf("The server of %s has no memory per connection: %s.", s.name, h.WhyUndivided(h.Server)))
		}
	}
	return notes
}

// heldTrouble says why connections failed, and why they were dropped.
func heldTrouble(list []*standing) []Fact {
	causes := func(of func(*result.Held) map[string]int64) (lines []string) {
		for _, s := range holding(list) {
			counts := of(s.total.Held)
			for _, text := range result.CommonestFirst(counts) {
				lines = append(lines, Clean(s.name+": "+units.Count(counts[text])+" × "+text))
			}
		}
		return lines
	}
	return slices.Concat(
		fact("Not opened", causes(func(h *result.Held) map[string]int64 { return h.Failures })...),
		fact("Dropped", causes(func(h *result.Held) map[string]int64 { return h.Drops })...))
}

// heldStep is a server's resident bytes with that many connections, as medians over rounds.
type heldStep struct{ connections, bytes, growth float64 }

// heldLine is a target's steps in a sweep of the number held, in rising order.
type heldLine struct {
	name  string
	steps []heldStep
}

// heldLines has the steps that give a figure per connection, for each target that has two or more.
func heldLines(list []*standing) (lines []heldLine) {
	for _, s := range holding(list) {
		median := func(of func(*result.Held) float64) float64 {
			return result.OrZero(result.MedianOf(s.trials, func(t *result.Trial) (float64, bool) {
				if result.OrZero(t.Held.Server).PerConnectionBytes == nil {
					return 0, false
				}
				return of(t.Held), true
			}))
		}
		step := heldStep{
			connections: median(func(h *result.Held) float64 { return float64(h.Standing) }),
			bytes:       median(func(h *result.Held) float64 { return float64(h.Server.HeldBytes) }),
			growth:      median(func(h *result.Held) float64 { return float64(h.Server.HeldBytes - h.Server.BeforeBytes) }),
		}
		if step.connections == 0 {
			continue
		}
		others := maps.Clone(s.Point)
		delete(others, "hold-connections")
		name := result.Variant{Target: s.Target, Point: others}.String()
		i := slices.IndexFunc(lines, func(l heldLine) bool { return l.name == name })
		if i < 0 {
			i, lines = len(lines), append(lines, heldLine{name: name})
		}
		lines[i].steps = append(lines[i].steps, step)
	}
	for _, l := range lines {
		slices.SortFunc(l.steps, func(a, b heldStep) int { return cmp.Compare(a.connections, b.connections) })
	}
	return slices.DeleteFunc(lines, func(l heldLine) bool { return !(l.slope() > 0) || l.last().connections >= million })
}

func (l heldLine) last() heldStep { return l.steps[len(l.steps)-1] }

// slope is the bytes that each connection added from the first step to the last, which leaves out
// what a server spends only once. It is not a number where there is one step.
func (l heldLine) slope() float64 {
	return (l.last().growth - l.steps[0].growth) / (l.last().connections - l.steps[0].connections)
}

// extrapolations carries a sweep of the number held on to a million.
func extrapolations(list []*standing) []Section {
	lines := heldLines(list)
	if len(lines) == 0 {
		return nil
	}
	type column = Column[heldLine]
	return []Section{{
		Title: "A million connections", Lead: "An extrapolation to a million connections, not a measurement:",
		Tables: []Table{Tabulate(lines, []column{{Lower: "target", Cell: func(l heldLine) string { return l.name }}},
			column{Upper: "most", Lower: "held", Cell: func(l heldLine) string { return units.Count(int64(l.last().connections)) }},
			column{Upper: "server", Lower: "memory then", Cell: func(l heldLine) string { return units.Size(l.last().bytes) }},
			column{Upper: "each further", Lower: "connection", Cell: func(l heldLine) string { return units.Size(l.slope()) }},
			column{Upper: "a million,", Lower: "extrapolated", Cell: func(l heldLine) string {
				return units.Size(l.last().bytes + l.slope()*(million-l.last().connections))
			}},
		)},
		Notes: []string{"It carries on the straight line through the smallest step and the largest. " +
			"It leaves out the kernel's memory for the sockets, and any limit that a server meets on the way, such as that of its heap."},
	}}
}
