package engine

import (
	"cmp"
	"slices"
	"time"

	"rpclab/internal/engine/netloop"
)

const maxStalls = 64

// Stall is a time in which a worker was kept from its work. It counts from the timeline's start.
type Stall struct{ From, To time.Duration }

// Stalls are the longest, in order of time. Those that overlap are one, as a pause stops all workers.
type Stalls []Stall

func (all *Stalls) add(s Stall) {
	list := *all
	first := 0
	for first < len(list) && list[first].To < s.From {
		first++
	}
	end := first
	for ; end < len(list) && list[end].From <= s.To; end++ {
		s = Stall{min(s.From, list[end].From), max(s.To, list[end].To)}
	}
	list = slices.Replace(list, first, end, s)
	if len(list) > maxStalls {
		shortest := slices.Index(list, slices.MinFunc(list, func(a, b Stall) int { return cmp.Compare(a.To-a.From, b.To-b.From) }))
		list = slices.Delete(list, shortest, shortest+1)
	}
	*all = list
}

// stalled hears from the loop, on its clock.
func (w *worker) stalled(from, to time.Duration) {
	if r := w.run; r != nil && to-max(from, r.start) >= netloop.MinStall {
		r.tally.Stalls.add(Stall{max(from-r.start, 0), to - r.start})
	}
}
