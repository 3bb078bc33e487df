package probe

import (
	"slices"
	"time"

	"rpclab/internal/base/list"
	"rpclab/result"
)

const sampleInterval = 200 * time.Millisecond

// The costlier reads come once a second, or more seldom where they would pass these budgets.
const (
	samplesPerSurvey = 5
	threadsPerSample = 4
	filesPerSample   = 100 // only a kernel before 6.2 has them listed
)

// window is what has been seen since one opened.
type window struct {
	peakRSS    uint64
	departed   departed
	timeSeries result.TimeSeriesSet
	census     census
	scheduling scheduling
	throttle   throttle

	slots       []*slot
	restartsAtS []float64
	nextSearch  time.Time
	replaced    bool // a root was

	samples, nextSurvey, nextFiles int // counted in samples
}

// step is the sampler's work at each interval.
func (p *Process) step() {
	atS := time.Since(p.began).Seconds()
	p.shares.inWindow(p.toWalk(p.tree.members))
	p.timeSeries.Gauge(result.SeriesRSS, atS, float64(p.sample()))
	p.timeSeries.Count(result.SeriesCPU, atS, p.sampledCPU().Seconds())
	p.throttle.sample(atS)

	members := p.tree.members
	p.samples++
	if p.samples%samplesPerSurvey == 0 {
		p.census.countThreads(members)
	}
	if p.samples >= p.nextFiles {
		p.nextFiles = p.samples + wait(p.census.countFiles(members), filesPerSample)
	}
	surveying := p.samples >= p.nextSurvey
	if surveying {
		p.nextSurvey = p.samples + wait(p.scheduling.survey(members), threadsPerSample)
	}
	if surveying || p.scheduling.sample(members) {
		p.timeSeries.Count(result.SeriesRunQueue, atS, p.scheduling.waited.Seconds())
	}
	// This comes last, so a new child is first sampled one interval on. Between its fork and its
	// exec it would count all of its parent's memory again.
	p.tree.discover()
	p.seekRestarts()
}

// wait returns after how many samples a read of so many things may come again.
func wait(things, perSample int) int { return max(samplesPerSurvey, things/perSample) }

// sample notes every member's CPU clock and returns their resident bytes. Without a cgroup, it allocates nothing.
func (p *Process) sample() uint64 {
	for _, m := range p.tree.members {
		m.sample()
	}
	p.dropDeparted()
	p.account.sample()
	rss := p.resident(p.tree.members)
	p.peakRSS = max(p.peakRSS, rss)
	return rss
}

// resident is as of the latest sample.
func (p *Process) resident(members []*member) uint64 {
	if p.account.countsMemory() {
		return p.account.residentBytes(members)
	}
	return p.shares.resident(members)
}

// walkAtEdge finds the pages that would be counted more than once.
func (p *Process) walkAtEdge(members []*member) {
	p.shares.atEdge(p.toWalk(members))
}

// toWalk returns the members whose pages must be told apart. A cgroup counts each page once, but is held against the largest member.
func (p *Process) toWalk(members []*member) []*member {
	for _, m := range members {
		m.findAliases()
	}
	if p.account.countsMemory() {
		return list.Filter(members, func(m *member) bool { return m.hasAliases })
	}
	return members
}

// sampledCPU is what the cgroup's counter, or else the members' clocks, have shown in the window.
func (p *Process) sampledCPU() time.Duration {
	if p.account.countsCPU() {
		user, system := p.account.usedCPU()
		return user + system
	}
	cpu := p.departed.settled + p.departed.seen
	for _, m := range p.tree.members {
		cpu += m.usedInWindow()
	}
	return cpu
}

// dropDeparted moves the members that are gone from the tree to the sums.
func (p *Process) dropDeparted() {
	p.tree.members = slices.DeleteFunc(p.tree.members, func(m *member) bool {
		if m.gone {
			p.departed.before = p.departed.before.plus(m.first.usage)
			p.departed.seen += m.usedInWindow()
			p.scheduling.forget(m)
			m.statm.Close()
		}
		return m.gone
	})
}

func (p *Process) forgetThreads() {
	for _, m := range p.tree.members {
		p.scheduling.forget(m)
	}
}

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
	// settled is what was seen of a server that has since been replaced. It is in neither of those.
	settled time.Duration
}

// windowCPU returns the CPU used in a window, from what the survivors used in it and what is known
// of the departed. The clocks give the total, and ticks only its division. If no tick fell in the
// window, it is divided as the server's lifetime is.
func windowCPU(survivors usage, gone departed, lifetime ticks) (user, system time.Duration) {
	// Each account of the departed can only fall short. Samples miss the end of a life, and all of a
	// brief one. A parent's tally misses a child that it did not wait for.
	reaped := survivors.reaped.minus(gone.before.reaped)
	tallied := time.Duration(reaped.total())*tick - gone.before.clock
	total := survivors.clock + gone.settled + max(gone.seen, tallied)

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
