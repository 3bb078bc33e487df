package result

import "math"

// minSteadyCalls is how many successes an interval needs, on average, before its count shows the server and not chance.
const minSteadyCalls = 100

// variation returns the standard deviation of the successes in each interval of a window, as a share
// of their mean. Neighbouring intervals are joined until each holds enough calls. It is nil if fewer than five are left.
func (s *Series) variation(windowS float64) *float64 {
	whole := s.Intervals[:min(len(s.Intervals), int(1000*windowS+0.5)/int(max(s.IntervalMS, 1)))]
	var total float64
	for i := range whole {
		total += float64(whole[i].OK)
	}
	if total == 0 {
		return nil
	}
	joined := int(math.Ceil(minSteadyCalls * float64(len(whole)) / total))
	counts := make([]float64, len(whole)/joined)
	if len(counts) < 5 {
		return nil
	}
	var mean, squares float64
	for i := range len(counts) * joined {
		counts[i/joined] += float64(whole[i].OK)
		mean += float64(whole[i].OK) / float64(len(counts))
	}
	for _, n := range counts {
		squares += (n - mean) * (n - mean)
	}
	if mean == 0 {
		return nil
	}
	return new(math.Sqrt(squares/float64(len(counts)-1)) / mean)
}

// Warmup is one that ran until throughput was steady, or else to its limit.
type Warmup struct {
	DurationS float64   `json:"duration_s"`
	Steady    bool      `json:"steady"`
	RPS       []float64 `json:"rps"` // in each second
}

func (w *Warmup) add(other *Warmup) {
	w.DurationS = max(w.DurationS, other.DurationS)
	w.Steady = w.Steady && other.Steady
	for i, rps := range other.RPS {
		if i == len(w.RPS) {
			w.RPS = append(w.RPS, 0)
		}
		w.RPS[i] += rps
	}
}
