package digest

import (
	"cmp"
	"maps"
	"slices"

	"rpclab/internal/metric"
	"rpclab/result"
)

const million = 1_000_000

// heldStep is a server's resident bytes with that many connections, as medians over rounds.
type heldStep struct {
	name                       string // of its variant, without the number held
	connections, bytes, growth float64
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
	}
}

// heldLine is a target's steps in a sweep of the number held, in rising order.
type heldLine []heldStep

func (l heldLine) last() heldStep { return l[len(l)-1] }

// slope is the bytes that each connection added from the first step to the last, which leaves out
// what a server spends only once. It is not a number where there is one step.
func (l heldLine) slope() float64 {
	return (l.last().growth - l[0].growth) / (l.last().connections - l[0].connections)
}

// extrapolation carries a sweep of the number held on to a million.
func extrapolation(list []Rounds) Section {
	steps := Filter(Map(Filter(list, Rounds.holds), stepOf), func(s heldStep) bool { return s.connections > 0 })
	var lines []heldLine
	for _, own := range GroupBy(steps, func(s heldStep) string { return s.name }) {
		slices.SortFunc(own, func(a, b heldStep) int { return cmp.Compare(a.connections, b.connections) })
		if l := heldLine(own); l.slope() > 0 && l.last().connections < million {
			lines = append(lines, l)
		}
	}
	if lines == nil {
		return Section{}
	}
	return Section{
		Title: "A million connections",
		Lead:  "An extrapolation to a million connections, not a measurement:",
		Tables: tables(tabulate(lines,
			words("target", func(l heldLine) string { return l[0].name }),
			col("most held", func(l heldLine) Cell { return Count.of(l.last().connections) }),
			col("server memory then", func(l heldLine) Cell { return Bytes.of(l.last().bytes) }),
			col("each further connection", func(l heldLine) Cell { return Bytes.of(l.slope()) }),
			col("a million, extrapolated", func(l heldLine) Cell {
				return Bytes.of(l.last().bytes + l.slope()*(million-l.last().connections))
			}),
		)),
		Notes: []string{"It carries on the straight line through the smallest step and the largest. " +
			"It leaves out the kernel's memory for the sockets, and any limit that a server meets on the way, such as that of its heap."},
	}
}
