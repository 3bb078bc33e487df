// Package queuetest simulates trials of a queue whose limits are known, for tests of the analyses.
// It takes no real time, and the same seed gives the same trial.
package queuetest

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"rpclab/result"
)

// Queue is a server whose slots serve calls in order, and the generator that loads it.
type Queue struct {
	Slots       int
	Service     time.Duration // the mean, to which fixed times add a jitter of 2%
	Exponential bool
	// Shed is the status of a call that would wait longer than MaxWait. With none, every call queues.
	Shed    string
	MaxWait time.Duration
	// StallShare of the trials have one stall of length Stall. With Pauses it stops the generator too.
	StallShare float64
	Stall      time.Duration
	Pauses     bool
	// CPU is for each call sent, and Bytes for each in flight at the peak.
	CPU   time.Duration
	Bytes uint64

	Timeout      time.Duration // 10 s by default
	Poisson      bool
	GeneratorRPS float64 // the most that it can send, unless 0
	MaxInFlight  int     // unless 0
}

// IdleBytes is the server's memory with no call in flight.
const IdleBytes = 10 << 20

// Ceiling returns the most calls that the server can serve in a second.
func (q Queue) Ceiling() float64 { return float64(q.Slots) / q.Service.Seconds() }

// Stage is a stretch of an open loop, whose rate goes evenly from From to To.
type Stage struct {
	From, To float64
	Length   time.Duration
}

// Steady returns a stage at one rate.
func Steady(rate float64, length time.Duration) Stage { return Stage{rate, rate, length} }

// Open simulates an open loop.
func (q Queue) Open(seed uint64, stages ...Stage) *result.Trial {
	r := q.begin(seed, stages)
	var start, due time.Duration
	for _, s := range stages {
		for ; due < start+s.Length; due += r.gap(s.From + (s.To-s.From)*float64(due-start)/float64(s.Length)) {
			r.call(due)
		}
		start += s.Length
		r.trial.Load.Rate = max(r.trial.Load.Rate, s.From, s.To)
	}
	return r.finish(result.OpenLoop)
}

// Closed simulates a closed loop.
func (q Queue) Closed(seed uint64, concurrency int, length time.Duration) *result.Trial {
	r := q.begin(seed, []Stage{Steady(float64(concurrency), length)})
	for callers := make(times, concurrency); callers[0] < length; {
		callers.replaceFirst(r.call(callers[0]))
	}
	r.trial.Load.Concurrency = concurrency
	return r.finish(result.ClosedLoop)
}

// times is in rising order.
type times []time.Duration

func (t times) replaceFirst(with time.Duration) {
	at, _ := slices.BinarySearch(t[1:], with)
	copy(t, t[1:at+1])
	t[at] = with
}

type run struct {
	Queue
	random             *rand.Rand
	trial              *result.Trial
	slots, senders     times // when each is next free
	stallFrom, stallTo time.Duration
	generatorFree      time.Duration
	lateness           result.Histogram
	intervals          []result.Interval
	inFlight           times // when each ends
	peak               int
}

func (q Queue) begin(seed uint64, stages []Stage) *run {
	q.Timeout = cmp.Or(q.Timeout, 10*time.Second)
	r := &run{Queue: q, random: rand.New(rand.NewPCG(seed, 1)), slots: make(times, q.Slots), senders: make(times, q.MaxInFlight)}
	r.trial = &result.Trial{Target: "queue", Role: result.RoleRun, Round: 1, Load: result.Load{TimeoutS: q.Timeout.Seconds()}}
	var length time.Duration
	for _, s := range stages {
		stage := result.Stage{StartS: length.Seconds(), DurationS: s.Length.Seconds(), Model: result.OpenLoop, From: s.From, To: s.To}
		stage.Statuses = map[string]int64{}
		r.trial.Stages = append(r.trial.Stages, stage)
		length = length + s.Length
	}
	r.trial.ElapsedS = length.Seconds()
	if r.random.Float64() < q.StallShare {
		r.stallFrom = time.Duration(r.random.Int64N(int64(length)))
		r.stallTo = r.stallFrom + q.Stall
	}
	return r
}

func (r *run) gap(rate float64) time.Duration {
	if r.Poisson {
		rate /= r.random.ExpFloat64()
	}
	return time.Duration(math.Ceil(float64(time.Second) / rate))
}

func (r *run) afterStall(at time.Duration) time.Duration {
	if at >= r.stallFrom && at < r.stallTo {
		return r.stallTo
	}
	return at
}

// call plays one call, and returns when it ended.
func (r *run) call(due time.Duration) time.Duration {
	deadline, sent := due+r.Timeout, max(due, r.generatorFree)
	if r.Pauses {
		sent = r.afterStall(sent)
	}
	r.lateness.Record(sent - due)
	if len(r.senders) > 0 && r.senders[0] > sent {
		r.trial.Generator.WaitS += (min(r.senders[0], deadline) - sent).Seconds()
		sent = r.senders[0]
	}
	if sent >= deadline {
		r.record(due, sent, deadline, unsent)
		return deadline
	}
	if r.GeneratorRPS > 0 {
		r.generatorFree = sent + time.Duration(float64(time.Second)/r.GeneratorRPS)
	}
	end, status := r.serve(sent)
	if end >= deadline {
		end = deadline
		status = result.StatusTimeout
	}
	if len(r.senders) > 0 {
		r.senders.replaceFirst(end)
	}
	r.record(due, sent, end, status)
	return end
}

// serve works on a call even if its caller will have given up.
func (r *run) serve(arrived time.Duration) (end time.Duration, status string) {
	start := r.afterStall(max(arrived, r.slots[0]))
	switch shed := r.Shed != "" && start-arrived > r.MaxWait; {
	case shed && r.Shed == result.StatusTimeout:
		return math.MaxInt64, r.Shed
	case shed:
		return arrived + time.Millisecond, r.Shed
	}
	factor := 0.98 + 0.04*r.random.Float64()
	if r.Exponential {
		factor = r.random.ExpFloat64()
	}
	end = start + time.Duration(factor*float64(r.Service))
	r.slots.replaceFirst(end)
	return end, success
}
