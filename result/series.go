package result

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// FirstInterval is the width that every series begins with.
const FirstInterval = 100 * time.Millisecond

// maxIntervals bounds a series. Past it neighbours merge, and the width doubles.
const maxIntervals = 256

// Series is a trial over time. Interval i begins i × IntervalMS after the trial's start, and holds
// the calls that ended in it.
type Series struct {
	IntervalMS int64      `json:"interval_ms"`
	Intervals  []Interval `json:"intervals"`
	Peaks      Peaks      `json:"peaks_us,omitempty"`
}

// Interval is one step of a Series.
type Interval struct {
	OK      int64     `json:"ok"`
	Failed  int64     `json:"failed,omitempty"`
	Unsent  int64     `json:"unsent,omitempty"`
	Latency Histogram `json:"latency,omitzero"`
}

// Record adds counts, and the latencies that go with them, to the interval that holds offset.
func (s *Series) Record(offset time.Duration, counts Requests, latency *Histogram) {
	s.addToInterval(offset, &Interval{counts.OK, counts.Failed, counts.Unsent, *latency})
	if !latency.IsZero() {
		s.addPeak(offset, latency.Max())
	}
}

func (s *Series) addToInterval(offset time.Duration, more *Interval) {
	s.widenFor(offset)
	i := int(offset.Milliseconds() / s.IntervalMS)
	for len(s.Intervals) <= i {
		s.Intervals = append(s.Intervals, Interval{})
	}
	s.Intervals[i].add(more)
}

func (s *Series) widenFor(offset time.Duration) {
	if s.IntervalMS == 0 {
		s.IntervalMS = FirstInterval.Milliseconds()
	}
	for offset.Milliseconds()/s.IntervalMS >= maxIntervals {
		s.halve()
	}
}

func (v *Interval) add(other *Interval) {
	v.OK += other.OK
	v.Failed += other.Failed
	v.Unsent += other.Unsent
	v.Latency.Add(&other.Latency)
}

func (s *Series) halve() {
	for i := range s.Intervals {
		if i%2 == 0 {
			s.Intervals[i/2] = s.Intervals[i]
		} else {
			s.Intervals[i/2].add(&s.Intervals[i])
		}
	}
	kept := (len(s.Intervals) + 1) / 2
	clear(s.Intervals[kept:])
	s.Intervals = s.Intervals[:kept]
	s.IntervalMS *= 2
	if s.peakWidth() > FirstInterval {
		s.Peaks = s.Peaks.halved()
	}
}

// addShifted adds a series that began so much later. Each of its intervals goes whole into the one
// that holds its middle, so no call is lost, and none moves by more than half an interval.
func (s *Series) addShifted(other *Series, by time.Duration) {
	if len(other.Intervals) == 0 {
		return
	}
	s.IntervalMS = cmp.Or(s.IntervalMS, other.IntervalMS)
	for s.IntervalMS < other.IntervalMS {
		s.halve()
	}
	width := time.Duration(other.IntervalMS) * time.Millisecond
	for i := range other.Intervals {
		s.addToInterval(by+time.Duration(i)*width+width/2, &other.Intervals[i])
	}
	s.addPeaks(other, by)
}

// Clone returns a series that shares no memory with s.
func (s *Series) Clone() Series {
	clone := Series{IntervalMS: s.IntervalMS, Intervals: make([]Interval, len(s.Intervals)), Peaks: slices.Clone(s.Peaks)}
	for i := range s.Intervals {
		clone.Intervals[i].add(&s.Intervals[i])
	}
	return clone
}

// minSteadyCalls is how many successes an interval needs, on average, before its count shows the server and not chance.
const minSteadyCalls = 100

// variation returns the standard deviation of the successes in each interval of a window, as a share
// of their mean. Neighbouring intervals are joined, by minJoined at least, until each holds enough calls.
// It is nil if fewer than five are left.
func (s *Series) variation(windowS float64, minJoined int) *float64 {
	whole := s.Intervals[:min(len(s.Intervals), int(1000*windowS+0.5)/int(max(s.IntervalMS, 1)))]
	var total float64
	for i := range whole {
		total += float64(whole[i].OK)
	}
	if total == 0 {
		return nil
	}
	joined := max(int(math.Ceil(minSteadyCalls*float64(len(whole))/total)), minJoined)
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
	// CPUTimeS is what the servers used in each of those seconds, if they were watched. Sums leave it out.
	CPUTimeS []float64 `json:"cpu_s,omitempty"`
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
