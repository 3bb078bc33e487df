package probe

import (
	"slices"
	"time"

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

	samples, nextSurvey, nextFiles int // counted in samples
}

// step is the sampler's work at each interval.
func (p *Process) step() {
	atS := time.Since(p.began).Seconds()
	p.shares.inWindow(p.tree.members)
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
}

// wait returns after how many samples a read of so many things may come again.
func wait(things, perSample int) int { return max(samplesPerSurvey, things/perSample) }

// sample notes every member's CPU clock and returns their resident bytes. It allocates nothing.
func (p *Process) sample() uint64 {
	for _, m := range p.tree.members {
		m.sample()
	}
	p.dropDeparted()
	rss := p.shares.resident(p.tree.members)
	p.peakRSS = max(p.peakRSS, rss)
	return rss
}

// sampledCPU is what the members' clocks have shown in the window.
func (p *Process) sampledCPU() time.Duration {
	cpu := p.departed.seen
	for _, m := range p.tree.members {
		cpu += m.last.clock - m.first.clock
	}
	return cpu
}

// dropDeparted moves the members that are gone from the tree to the sums.
func (p *Process) dropDeparted() {
	p.tree.members = slices.DeleteFunc(p.tree.members, func(m *member) bool {
		if m.gone {
			p.departed.before = p.departed.before.plus(m.first.usage)
			p.departed.seen += m.last.clock - m.first.clock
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
