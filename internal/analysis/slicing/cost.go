package slicing

import (
	"math"
	"time"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/base/list"
	"rpclab/result"
)

// A cycle gives each target one long slice, and ShortSlices short ones.
const (
	LongSlice   = 40 * time.Millisecond
	ShortSlice  = 10 * time.Millisecond
	ShortSlices = 4
	CycleLength = LongSlice + ShortSlices*ShortSlice
	// FirstCycles are those before the first round. Later rounds add some of their own.
	FirstCycles = 8
)

// Target is what the warm-ups so far have shown of one.
type Target struct {
	Name string
	// Runtime and Protocol are the same for targets whose switches can be expected to cost the same.
	Runtime, Protocol string
	// Rate is in calls a second, or 0 in a closed loop.
	Rate float64
	// Cycles has nil for one in which the target had no part.
	Cycles []*Cycle
}

// Cycle is a target's slices of both lengths, from the same moment.
type Cycle struct{ Long, Short Sample }

// Sample is some stretches of load, added up.
type Sample struct {
	Elapsed  time.Duration
	Requests result.Requests
	Latency  result.Histogram
	// CPU is all that the servers used meanwhile, in other targets' turns too.
	CPU, CPUInSlices time.Duration
}

// Add adds another.
func (s *Sample) Add(other *Sample) {
	s.Elapsed += other.Elapsed
	s.Requests.Add(other.Requests)
	s.Latency.Add(&other.Latency)
	s.CPU += other.CPU
	s.CPUInSlices += other.CPUInSlices
}

func (t *Target) pooled() *Sample {
	var all Sample
	for _, c := range t.Cycles {
		if c != nil {
			all.Add(&c.Long)
			all.Add(&c.Short)
		}
	}
	return &all
}

// workBetween returns the share of its CPU that the target used outside its long slices.
func (t *Target) workBetween() float64 {
	var all, inSlices time.Duration
	for _, c := range t.Cycles {
		if c != nil {
			all += c.Long.CPU
			inSlices += c.Long.CPUInSlices
		}
	}
	if all <= 0 {
		return 0
	}
	return 1 - inSlices.Seconds()/all.Seconds()
}

// measure returns what a sample's calls took of something, or 0 if the target has no such measure.
type measure func(*Target, *Sample) time.Duration

// measures are the time that calls took where the server sets the pace, and its CPU.
var measures = []measure{
	func(t *Target, s *Sample) time.Duration {
		if t.Rate > 0 {
			return 0
		}
		return s.Elapsed
	},
	func(_ *Target, s *Sample) time.Duration { return s.CPU },
}

// switchCost is by how many seconds of its load a call is dearer in a slice, for having begun with a switch.
// It goes by how much dearer a call was in the cycle's short slices than in its long one.
func (t *Target) switchCost(c *Cycle, of measure) (seconds float64, measured bool) {
	if c == nil || min(of(t, &c.Short), of(t, &c.Long)) <= 0 || min(c.Short.Requests.OK, c.Long.Requests.OK) == 0 {
		return 0, false
	}
	perCall := func(s *Sample) float64 { return of(t, s).Seconds() / float64(s.Requests.OK) }
	return math.Log(perCall(&c.Short)/perCall(&c.Long)) / (1/ShortSlice.Seconds() - 1/LongSlice.Seconds()), true
}

// estimate is a number of seconds, with its standard error and the number of cycles that it rests on.
type estimate struct {
	seconds, error float64
	cycles         int
}

// proven is the least that it can be, beyond any doubt from noise. The margin is wide, as every round asks again.
// It is wider after few cycles, whose error may by chance look small: Student's t for the same risk, roughly.
func (e estimate) proven() float64 {
	errors := 3.5 * (1 + FirstCycles/float64(max(e.cycles, 1)))
	return max(e.seconds-errors*e.error, 0)
}

// estimateOf goes by medians, as a neighbour's burst spoils a cycle.
func estimateOf(values []float64) (_ estimate, measured bool) {
	if len(values) < FirstCycles/2 {
		return estimate{}, false
	}
	// For normal noise, these turn a median's absolute deviation into a standard one, and a mean's error into a median's.
	const deviation, inefficiency = 1.483, 1.253
	median := stats.Median(values)
	spread := deviation * stats.Median(list.Map(values, func(v float64) float64 { return math.Abs(v - median) }))
	return estimate{median, inefficiency * spread / math.Sqrt(float64(len(values)-1)), len(values)}, true
}

// cost is the highest by any measure.
func (t *Target) cost() (highest estimate) {
	for _, of := range measures {
		var costs []float64
		for _, c := range t.Cycles {
			if seconds, measured := t.switchCost(c, of); measured {
				costs = append(costs, seconds)
			}
		}
		if e, _ := estimateOf(costs); e.seconds > highest.seconds {
			highest = e
		}
	}
	return highest
}

// SwitchCost returns what a switch costs the target, as that much of its load.
func (t *Target) SwitchCost() time.Duration { return result.OfSeconds(t.cost().seconds) }

// costDifference sets the two against each other in each cycle, so that a change in the machine's speed cancels out.
func costDifference(a, b *Target, of measure) (_ estimate, measured bool) {
	var differences []float64
	for i := range min(len(a.Cycles), len(b.Cycles)) {
		one, hasOne := a.switchCost(a.Cycles[i], of)
		other, hasOther := b.switchCost(b.Cycles[i], of)
		if hasOne && hasOther {
			differences = append(differences, one-other)
		}
	}
	return estimateOf(differences)
}
