package result

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"time"
)

// peaksPerInterval is how many times finer than a series' intervals its peaks can be. So there
// are at most 2²⁰ of them, which stay FirstInterval wide for 29 hours.
const peaksPerInterval = 1 << 12

// Peaks are the slowest call of each step of a series, in µs, or 0 for a step without a call.
// They outlast the widening of its intervals, in which a stall that recurs would look usual.
type Peaks []uint32

// MarshalText writes them as words, since an indented list would take a line for each.
func (p Peaks) MarshalText() (text []byte, _ error) {
	for _, micros := range p {
		text = append(strconv.AppendUint(text, uint64(micros), 10), ' ')
	}
	return bytes.TrimSpace(text), nil
}

// UnmarshalText reads what MarshalText wrote.
func (p *Peaks) UnmarshalText(text []byte) error {
	*p = nil
	for word := range bytes.FieldsSeq(text) {
		micros, err := strconv.ParseUint(string(word), 10, 32)
		if err != nil || len(*p) == maxIntervals*peaksPerInterval {
			return errors.New("a series' peaks are not whole numbers, or are too many")
		}
		*p = append(*p, uint32(micros))
	}
	return nil
}

func (p Peaks) halved() Peaks {
	for i := 0; i < len(p); i += 2 {
		p[i/2] = max(p[i], p[min(i+1, len(p)-1)])
	}
	return p[:(len(p)+1)/2]
}

func (s *Series) peakWidth() time.Duration {
	return max(time.Duration(s.IntervalMS/peaksPerInterval)*time.Millisecond, FirstInterval)
}

// addPeak needs the series to be wide enough for offset.
func (s *Series) addPeak(offset, latency time.Duration) {
	i := int(offset / s.peakWidth())
	for len(s.Peaks) <= i {
		s.Peaks = append(s.Peaks, 0)
	}
	s.Peaks[i] = max(s.Peaks[i], uint32(min(max(latency.Microseconds(), 1), math.MaxUint32)))
}

// addPeaks adds those of a series that began so much later.
func (s *Series) addPeaks(other *Series, by time.Duration) {
	slowest, width := other.Slowest()
	for i, latency := range slowest {
		if latency > 0 {
			middle := by + time.Duration(i)*width + width/2
			s.widenFor(middle)
			s.addPeak(middle, latency)
		}
	}
}

// Slowest returns the slowest call of each step, or 0 for a step without a call, and the width of a step.
// A series that was stored without peaks has only its intervals for steps.
func (s *Series) Slowest() (slowest []time.Duration, width time.Duration) {
	for _, micros := range s.Peaks {
		slowest = append(slowest, time.Duration(micros)*time.Microsecond)
	}
	if slowest != nil {
		return slowest, s.peakWidth()
	}
	for i := range s.Intervals {
		slowest = append(slowest, s.Intervals[i].Latency.Max())
	}
	return slowest, time.Duration(s.IntervalMS) * time.Millisecond
}
