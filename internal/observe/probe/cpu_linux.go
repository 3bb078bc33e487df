package probe

import "time"

// tick is the unit of the CPU times in /proc: USER_HZ is 100 wherever Go runs.
const tick = 10 * time.Millisecond

// ticks is CPU time as /proc gives it: coarse, but parted into user and system.
type ticks struct{ user, system int64 }

func (t ticks) plus(u ticks) ticks  { return ticks{t.user + u.user, t.system + u.system} }
func (t ticks) minus(u ticks) ticks { return ticks{t.user - u.user, t.system - u.system} }
func (t ticks) total() int64        { return t.user + t.system }

// usage is the CPU that some processes have used.
type usage struct {
	clock  time.Duration // their own, from their CPU clocks
	own    ticks         // the same, from /proc
	reaped ticks         // that of the children they have waited for, over those children's whole lives
}

func (u usage) plus(v usage) usage {
	return usage{u.clock + v.clock, u.own.plus(v.own), u.reaped.plus(v.reaped)}
}

func (u usage) minus(v usage) usage {
	return usage{u.clock - v.clock, u.own.minus(v.own), u.reaped.minus(v.reaped)}
}

// departed sums the children that have ended since the window opened.
type departed struct {
	before usage         // all that they had used when it opened
	seen   time.Duration // what they used in it, up to their last sample
}

// windowCPU returns the CPU used in a window, from what the survivors used in it and what is known
// of the departed. The clocks give the total, and ticks only its division. If no tick fell in the
// window, it is divided as the server's lifetime is.
func windowCPU(survivors usage, gone departed, lifetime ticks) (user, system time.Duration) {
	// Each account of the departed can only fall short. Samples miss the end of a life, and all of a
	// brief one. A parent's tally misses a child that it did not wait for.
	reaped := survivors.reaped.minus(gone.before.reaped)
	tallied := time.Duration(reaped.total())*tick - gone.before.clock
	total := survivors.clock + max(gone.seen, tallied)

	reaped = reaped.minus(gone.before.own)
	ratio := survivors.own.plus(ticks{max(reaped.user, 0), max(reaped.system, 0)})
	if ratio.total() == 0 {
		ratio = lifetime
	}
	if ratio.total() > 0 {
		system = time.Duration(float64(total) * (float64(ratio.system) / float64(ratio.total())))
	}
	return total - system, system
}
