package lab

import (
	"sync"

	"rpclab/result"
)

// glances adds up the shards' progress in one load. It is safe for concurrent use.
type glances struct {
	mu     sync.Mutex
	latest map[int]glance // by shard
	// shown is the latency at the last sum, and recent what it had then gained.
	shown, recent result.Histogram
}

func (g *glances) hear(shard int, latest glance) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.latest == nil {
		g.latest = map[int]glance{}
	}
	g.latest[shard] = latest
}

// finish adds the calls that ended after the last glances.
func (g *glances) finish(answers []*answer) {
	for _, a := range answers {
		g.hear(a.Shard.Index, glance{Progress: Progress{Requests: a.Trial.Requests}, Latency: &a.Trial.Histograms.Latency})
	}
}

// totals is Timeline.Totals of the whole load.
func (g *glances) totals() (requests result.Requests, latency *result.Histogram) {
	g.mu.Lock()
	defer g.mu.Unlock()
	latency = &result.Histogram{}
	for _, own := range g.latest {
		requests.Add(own.Requests)
		if own.Latency != nil {
			latency.Merge(own.Latency)
		}
	}
	return requests, latency
}

// sum fills in p's figures. Its percentiles are of the calls since the last sum that found any.
func (g *glances) sum(p Progress) Progress {
	requests, latency := g.totals()
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, own := range g.latest {
		p.Elapsed = max(p.Elapsed, own.Elapsed)
		p.RPS = p.RPS + own.RPS
		p.Done = p.Done + own.Done/float64(len(g.latest))
	}
	if gained := latency.Since(&g.shown); !gained.IsZero() {
		g.shown, g.recent = *latency, *gained
	}
	p.Requests = requests
	p.P50 = g.recent.Quantile(0.5)
	p.P99 = g.recent.Quantile(0.99)
	return p
}
