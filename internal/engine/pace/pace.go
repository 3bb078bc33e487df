// Package pace says when calls fall due. It reads no clock: a schedule is a pure function of a
// shape and a seed, so it is the same on any number of cores, however late the generator runs.
package pace

import (
	"math"
	"math/rand/v2"
	"time"
)

// Forever is the length of a stage that only a count of calls ends.
const Forever = 100 * 365 * 24 * time.Hour

// roundingMargin keeps rounding from adding a call where the area under a shape is a whole number.
const roundingMargin = 1 - 1e-12

// Stage is a stretch of time in which a level, a rate or a concurrency, moves evenly from From to To.
type Stage struct {
	Length   time.Duration
	From, To float64
}

// Shape is a level over time.
type Shape []Stage

// Steady returns a shape that holds one level.
func Steady(level float64, length time.Duration) Shape { return Shape{{length, level, level}} }

// Times returns the shape with every level multiplied.
func (s Shape) Times(factor float64) (scaled Shape) {
	for _, stage := range s {
		scaled = append(scaled, Stage{stage.Length, stage.From * factor, stage.To * factor})
	}
	return scaled
}

// Length returns how long the shape lasts.
func (s Shape) Length() (length time.Duration) {
	for _, stage := range s {
		length += stage.Length
	}
	return length
}

// Peak returns the highest level.
func (s Shape) Peak() (peak float64) {
	for _, stage := range s {
		peak = max(peak, stage.From, stage.To)
	}
	return peak
}

// Calls returns how many even arrivals fall due under a shape in calls a second.
func (s Shape) Calls() float64 { return arrivalsIn(s.Area(s.Length())) }

// arrivalsIn returns how many even arrivals come before the area under a shape reaches that.
func arrivalsIn(area float64) float64 { return math.Ceil(area * roundingMargin) }

// Area returns the area under the shape up to offset, in its level times seconds.
func (s Shape) Area(offset time.Duration) (area float64) {
	for _, stage := range s {
		length := min(stage.Length, offset)
		if length <= 0 {
			continue
		}
		last := stage.From + (stage.To-stage.From)*(float64(length)/float64(stage.Length))
		area += (stage.From + last) / 2 * length.Seconds()
		offset -= length
	}
	return area
}

// Turns returns the calls that a shape in calls a second asks for between two offsets, over the even
// arrivals that fall there. It is 1 unless the stretch cuts a gap between two arrivals.
// limit, unless 0, is the number of arrivals in all.
func (s Shape) Turns(from, to time.Duration, limit int64) float64 {
	before := s.Area(from)
	until := s.Area(to)
	if limit > 0 {
		until = min(until, float64(limit))
	}
	asked := until - before
	arrivals := arrivalsIn(until) - arrivalsIn(before)
	// Offsets are whole nanoseconds, so the area up to an arrival's is only near a whole number.
	if arrivals <= 0 || math.Abs(asked/arrivals-1) < 1e-6 {
		return 1
	}
	return asked / arrivals
}

// Stagger returns when user n, from 0, begins within a period. Steps of the golden ratio spread any
// number of users almost evenly, so none needs to know how many there will be.
func Stagger(n int64, period time.Duration) time.Duration {
	_, phase := math.Modf(float64(n) * math.Phi)
	return time.Duration(phase * float64(period))
}

// Locate returns the stage that holds offset, and how far into it that is. The last holds all past the end.
func (s Shape) Locate(offset time.Duration) (stage int, into time.Duration) {
	for stage < len(s)-1 && offset >= s[stage].Length {
		offset -= s[stage].Length
		stage++
	}
	return stage, offset
}

// Level returns the level at offset, to the nearest whole number, and the offset at which that may change.
func (s Shape) Level(offset time.Duration) (level int, until time.Duration) {
	i, into := s.Locate(offset)
	stage := s[i]
	begin := offset - into
	slope := (stage.To - stage.From) / float64(stage.Length)
	rounded := math.Round(stage.From + slope*float64(min(into, stage.Length)))
	change := float64(stage.Length)
	if slope != 0 {
		change = min(change, math.Ceil((rounded+math.Copysign(0.5, slope)-stage.From)/slope))
	}
	return int(rounded), max(begin+time.Duration(change), offset+1)
}

// Arrivals walks the due times of an open loop whose shape is in calls a second.
//
// Arrivals are first laid out at a rate of one, evenly or with exponential gaps. Each is then due
// when the area under the shape reaches its position.
type Arrivals struct {
	shape    Shape         // what is left of it
	begin    time.Duration // of shape[0]
	before   float64       // the area before shape[0]
	random   *rand.Rand    // nil for even arrivals
	position float64
	step     float64 // the mean gap between positions
	last     float64 // the position that even arrivals do not pass
}

// Even returns evenly spaced arrivals. The first is due at once.
func Even(shape Shape) *Arrivals { return &Arrivals{shape: shape, step: 1, last: math.Inf(1)} }

// Poisson returns independent arrivals.
func Poisson(shape Shape, seed uint64) *Arrivals {
	a := &Arrivals{shape: shape, random: rand.New(rand.NewPCG(seed, 0)), step: 1}
	a.Advance()
	return a
}

// Advance moves to the next arrival.
func (a *Arrivals) Advance() {
	if a.random != nil {
		a.position += a.step * a.random.ExpFloat64()
	} else {
		a.position = min(a.position+a.step, a.last)
	}
}

// Due returns the current arrival's offset from the start, or false if it lies past the shape's end.
func (a *Arrivals) Due() (time.Duration, bool) {
	for len(a.shape) > 0 {
		stage := a.shape[0]
		seconds := stage.Length.Seconds()
		area := (stage.From + stage.To) / 2 * seconds
		need := max(a.position-a.before, 0)
		if a.position < (a.before+area)*roundingMargin {
			into := 0.0
			if need > 0 {
				// The root of From·t + slope·t²/2 = need, in the form that also holds without a slope.
				slope := (stage.To - stage.From) / seconds
				into = 2 * need / (stage.From + math.Sqrt(max(stage.From*stage.From+2*slope*need, 0)))
			}
			return a.begin + min(time.Duration(math.Round(into*1e9)), stage.Length-1), true
		}
		a.shape = a.shape[1:]
		a.begin += stage.Length
		a.before += area
	}
	return 0, false
}

// Share is one of Count parts of a load. Whatever can be counted is dealt out in turn, so share i
// has the items i, i+Count, and so on. The zero Share is the whole.
type Share struct{ Index, Count int }

func (s Share) count() int { return max(s.Count, 1) }

// Nth returns the place in the whole of the share's own item n. Both count from 0.
func (s Share) Nth(n int64) int64 { return n*int64(s.count()) + int64(s.Index) }

// Seed returns a seed of the share's own. The first share keeps the whole's.
func (s Share) Seed(whole uint64) uint64 { return whole + uint64(s.Index)<<32 }

// Before returns how many of total items fall to the shares before this one.
func (s Share) Before(total int) int { return total/s.count()*s.Index + min(total%s.count(), s.Index) }

// Part returns how many of total items fall to a share.
func Part[T int | int64](total T, s Share) T {
	return (total + T(s.count()-1-s.Index)) / T(s.count())
}

// Divide narrows arrivals that have not begun to a share's. Even ones become every Count-th of the
// whole. Independent ones thin out, and need a seed of the share's own.
//
// calls, unless 0, is how many the whole is to send. Even arrivals stop at the first that is not
// among them, so that every share's last turn ends when the whole's does.
func (a *Arrivals) Divide(s Share, calls int64) {
	a.step = float64(s.count())
	if a.random != nil {
		a.position *= a.step
		return
	}
	a.position = float64(s.Index)
	if calls > 0 {
		a.last = float64(calls)
	}
}
