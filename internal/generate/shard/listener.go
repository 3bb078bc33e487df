package shard

import (
	"maps"
	"slices"
	"sync"

	"rpclab/internal/generate"
	"rpclab/result"
)

// listener adds up the shards' updates during one order. It is safe for concurrent use.
type listener struct {
	merger merger
	// partial, if set, hears the sum of the shards' partial measurements, each time that all have sent one.
	partial func(*generate.Measurement)

	mu     sync.Mutex
	latest map[int]update // by shard
	// shown is the latency at the last progress, and recent what it had then gained.
	shown, recent result.Histogram

	partialsMu sync.Mutex // apart, as partial may be slow
	partials   map[int]*generate.Measurement
}

func (l *listener) hear(shard int, u update) {
	if u.Partial != nil {
		l.hearPartial(shard, u.Partial)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latest == nil {
		l.latest = map[int]update{}
	}
	l.latest[shard] = u
}

func (l *listener) hearPartial(shard int, part *generate.Measurement) {
	l.partialsMu.Lock()
	defer l.partialsMu.Unlock()
	if l.partials == nil {
		l.partials = map[int]*generate.Measurement{}
	}
	l.partials[shard] = part
	if l.partial == nil || len(l.partials) < len(l.merger.offsets) {
		return
	}
	parts := slices.SortedFunc(maps.Values(l.partials), func(a, b *generate.Measurement) int { return a.Shard.Index - b.Shard.Index })
	clear(l.partials)
	if m, err := l.merger.measurement(parts); err == nil { // an error shows again when the window ends
		l.partial(m)
	}
}

// finish adds the calls that ended after the last updates.
func (l *listener) finish(answers []*answer) {
	for shard, a := range answers {
		if s := a.Summary; s != nil {
			l.hear(shard, update{Progress: generate.Progress{Requests: s.Requests}, Latency: &s.Latency})
		}
	}
}

// totals is a generate.Totals.
func (l *listener) totals() (requests result.Requests, latency *result.Histogram) {
	l.mu.Lock()
	defer l.mu.Unlock()
	latency = &result.Histogram{}
	for _, own := range l.latest {
		requests.Add(own.Requests)
		if own.Latency != nil {
			latency.Merge(own.Latency)
		}
	}
	return requests, latency
}

// progress has the percentiles of the calls since the last one that found any.
func (l *listener) progress() generate.Progress {
	requests, latency := l.totals()
	l.mu.Lock()
	defer l.mu.Unlock()
	if gained := latency.Since(&l.shown); !gained.IsZero() {
		l.shown = *latency
		l.recent = *gained
	}
	p := generate.Progress{Requests: requests, P50: l.recent.Quantile(0.5), P99: l.recent.Quantile(0.99)}
	for _, own := range l.latest {
		p.Elapsed = max(p.Elapsed, own.Elapsed)
		p.RPS += own.RPS
		p.Done += own.Done / float64(len(l.latest))
	}
	return p
}
