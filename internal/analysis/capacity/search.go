package capacity

import (
	"math"
	"slices"
	"strconv"
	"time"

	"rpclab/internal/base/list"
	"rpclab/result"
)

const (
	// minGain is the factor by which doubling the concurrency must raise throughput.
	minGain = 1.1
	// These bound the search, in ordinary trials: once they are spent, and some rate has been met, no other is begun.
	bisectBudget = 36
	wholeBudget  = 48
	// enoughCalls is what a trial at a low rate is lengthened to hold.
	enoughCalls = 100
)

// Next returns the trial to run after past, or false when the search is over. past is one target's
// trials in order, each with its Search set by Judge. The first is that of Unloaded.
func Next(c Config, past []*result.Trial) (Step, bool) {
	if s := replay(c, past); s.next != nil {
		return *s.next, true
	}
	return Step{}, false
}

// search is the algorithm, written as if it ran its trials. It takes them from the past instead,
// and the first that the past lacks is the next step.
type search struct {
	Config
	past  []*result.Trial
	taken int
	spent float64 // in ordinary trials
	next  *Step

	unloaded *result.Trial
	ceiling  float64
	rungs    []rung
}

// rung is a rate that was decided, and the trials that decided it.
type rung struct {
	rate    float64
	outcome string
	trials  []*result.Trial
}

func replay(c Config, past []*result.Trial) *search {
	whole := list.Filter(past, func(t *result.Trial) bool { return t.Whole() && t.Search != nil })
	s := &search{Config: c.withDefaults(), past: whole}
	s.unloaded = s.take(Unloaded(c), 1)
	if s.unloaded == nil {
		return s
	}
	if limit, _ := firstMiss(c, s.unloaded); limit != "" && s.vote(PhaseLowest, s.lowest()) != Met {
		return s
	}
	s.findCeiling()
	if s.next == nil {
		s.bisect()
	}
	if s.next == nil {
		s.confirm()
	}
	return s
}

// take returns the trial of a step, or nil if it has yet to run.
func (s *search) take(step Step, cost float64) *result.Trial {
	if s.taken == len(s.past) {
		if s.taken > 0 {
			last := s.past[s.taken-1]
			step.DrainFirst = last.Search.Bottleneck != "" || last.Requests.OK < last.Requests.Due()
		}
		s.next = &step
		return nil
	}
	s.taken++
	s.spent += cost
	return s.past[s.taken-1]
}

// findCeiling stops after two doublings in a row without gain, since a stall can spoil one.
func (s *search) findCeiling() {
	s.ceiling = s.unloaded.RPS
	for level, flat := 1, 0; flat < 2 && level < s.MaxInFlight && (s.MaxRate == 0 || s.ceiling < s.MaxRate); flat++ {
		level = min(2*level, s.MaxInFlight)
		t := s.take(Step{Phase: PhaseCeiling, Level: float64(level), Length: s.outlasting(s.Trial / 2)}, 0.5)
		if t == nil {
			return
		}
		if t.RPS > minGain*s.ceiling {
			flat = -1
		}
		s.ceiling = max(s.ceiling, t.RPS)
	}
}

// bisect starts just under the ceiling, where most answers lie. It moves away in growing strides
// until it has a rate on each side, and then halves the ratio between them.
func (s *search) bisect() {
	var low, high float64
	stride := s.notch()
	rate := s.within(s.ceiling / stride)
	for rate > low && (high == 0 || rate < high) && (low == 0 || s.affords(bisectBudget)) {
		switch s.vote(PhaseBisect, rate) {
		case "":
			return
		case Met:
			low = rate
		default:
			high = rate
		}
		switch {
		case high == 0:
			rate = s.within(low * stride)
			stride = min(stride*stride, 2)
		case low == 0:
			rate = s.within(high / stride)
			stride = math.Pow(stride, 4)
		case high/low-1 < s.Precision:
			return
		default:
			rate = s.within(math.Sqrt(low * high))
		}
	}
}

// vote decides a rate by a lead of two trials, or by three of five. Invalid trials have no vote,
// and decide only if they keep coming. It returns "" if it needs another trial.
func (s *search) vote(phase string, rate float64) string {
	r := rung{rate: rate}
	var met, missed, doubt int
	for r.outcome == "" {
		t := s.take(Step{Phase: phase, Open: true, Level: rate, Length: s.lengthAt(rate)}, 1)
		if t == nil {
			return ""
		}
		r.trials = append(r.trials, t)
		switch {
		case t.Search.Outcome == Met:
			met++
		case t.Search.Outcome == Missed:
			missed++
		case t.GeneratorBusy():
			doubt += 2 // unlike a stall, this does not pass
		default:
			doubt++
		}
		switch {
		case met == 3 || met-missed == 2:
			r.outcome = Met
		case missed == 3 || missed-met == 2:
			r.outcome = Missed
		case doubt >= 4+met:
			r.outcome = Invalid
		}
	}
	s.rungs = append(s.rungs, r)
	return r.outcome
}

// lowestWith returns the lowest rung with that outcome above a rate, or nil.
func (s *search) lowestWith(outcome string, above float64) (found *rung) {
	for i, r := range s.rungs {
		if r.outcome == outcome && r.rate > above && (found == nil || r.rate < found.rate) {
			found = &s.rungs[i]
		}
	}
	return found
}

// low returns the highest rung that was met and lies under all that were missed, or nil.
func (s *search) low() (found *rung) {
	high := s.lowestWith(Missed, 0)
	for i, r := range s.rungs {
		if r.outcome == Met && (high == nil || r.rate < high.rate) && (found == nil || r.rate >= found.rate) {
			found = &s.rungs[i]
		}
	}
	return found
}

// notch is a ratio of rates that is within the precision, even after rounding.
func (s *search) notch() float64 { return 1 + 0.9*s.Precision }

// affords adds to a budget the halvings that a precision finer than the default needs.
func (s *search) affords(budget float64) bool {
	return s.spent < budget+4*min(max(math.Log2(DefaultPrecision/s.Precision), 0), 8)
}

// lowest is the lowest rate worth trying: ten a second, or less if calls would then overlap.
func (s *search) lowest() float64 {
	return s.capped(min(10, 0.5/s.unloaded.Histograms.Latency.Mean().Seconds()))
}

func (s *search) within(rate float64) float64 { return s.capped(max(rate, s.lowest())) }

// capped rounds a rate to four digits, and keeps it to the user's bound.
func (s *search) capped(rate float64) float64 {
	rate, _ = strconv.ParseFloat(strconv.FormatFloat(rate, 'g', 4, 64), 64)
	if s.MaxRate > 0 {
		return min(rate, s.MaxRate)
	}
	return rate
}

// outlasting lengthens a trial of a slow server, which needs several latencies to fill.
func (s *search) outlasting(length time.Duration) time.Duration {
	return max(length, min(8*s.unloaded.Histograms.Latency.Mean(), 30*s.Trial).Round(result.FirstInterval))
}

func (s *search) lengthAt(rate float64) time.Duration {
	seconds := min(enoughCalls/rate, 3*s.Trial.Seconds())
	return s.outlasting(max(s.Trial, time.Duration(seconds*float64(time.Second)).Round(result.FirstInterval)))
}

const (
	// confirmTimes is the length of a confirming trial, in ordinary ones.
	confirmTimes = 3
	// A confirming trial at a low rate is lengthened, up to maxConfirmTimes, to hold confirmCalls.
	// With fewer, chance hides an overload of several percent, and a p99 rests on a call or two.
	confirmCalls    = 1000
	maxConfirmTimes = 15
)

// confirm tries the best rate for longer, and steps down in growing strides while that is missed.
func (s *search) confirm() {
	best := s.low()
	if best == nil {
		return
	}
	rate := best.rate
	for _, notches := range []float64{1, 1, 4, 16, 64, 256, 0} {
		// Stopping with no rate met would say that the server has no capacity.
		if s.low() != nil && !s.affords(wholeBudget) {
			return
		}
		outcome := s.confirmAt(rate)
		if outcome == Met {
			s.narrow()
		}
		if outcome == Met || outcome == "" || outcome == Invalid && s.low() != nil || rate <= s.lowest() {
			return
		}
		rate = s.within(rate / math.Pow(s.notch(), notches))
		if known := s.low(); known != nil {
			rate = max(rate, known.rate)
		}
	}
}

// narrow bisects, with long trials, the gap that a long stride down has left.
func (s *search) narrow() {
	for s.affords(wholeBudget) {
		low, high := s.low().rate, s.lowestWith(Missed, 0)
		if high == nil || high.rate/low-1 < s.Precision {
			return
		}
		rate := s.within(math.Sqrt(low * high.rate))
		if rate <= low || rate >= high.rate || !slices.Contains([]string{Met, Missed}, s.confirmAt(rate)) {
			return
		}
	}
}

// confirmAt runs up to three long trials. One that meets the rate confirms the majority of short ones at
// or above it, and it takes two to overturn that. It returns "" if it needs another trial.
func (s *search) confirmAt(rate float64) string {
	r := rung{rate: rate}
	for missed := 0; r.outcome == ""; {
		t := s.take(Step{Phase: PhaseConfirm, Open: true, Level: rate, Length: s.confirmLengthAt(rate)}, confirmTimes)
		if t == nil {
			return ""
		}
		r.trials = append(r.trials, t)
		if t.Search.Outcome == Missed {
			missed++
		}
		if t.Search.Outcome == Met || missed == 2 {
			r.outcome = t.Search.Outcome
		} else if len(r.trials) == 3 {
			r.outcome = Invalid
		}
	}
	s.rungs = append(s.rungs, r)
	return r.outcome
}

func (s *search) confirmLengthAt(rate float64) time.Duration {
	seconds := min(confirmCalls/rate, maxConfirmTimes*s.Trial.Seconds())
	return max(confirmTimes*s.outlasting(s.Trial), time.Duration(seconds*float64(time.Second)).Round(result.FirstInterval))
}
