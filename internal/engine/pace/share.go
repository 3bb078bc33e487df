package pace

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
	} else if a.position = float64(s.Index); calls > 0 {
		a.last = float64(calls)
	}
}
