package capacity

import (
	"math"
	"slices"
	"time"

	"rpclab/result"
)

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
		outcome := s.hold(rate)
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
		if rate <= low || rate >= high.rate || !slices.Contains([]string{Met, Missed}, s.hold(rate)) {
			return
		}
	}
}

// hold runs up to three long trials. One that meets the rate confirms the majority of short ones at
// or above it, and it takes two to overturn that. It returns "" if it needs another trial.
func (s *search) hold(rate float64) string {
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
