package ghz

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"rpclab/result"
)

// histogramSteps is how many even steps lead from the fastest call to the slowest.
const histogramSteps = 10

type percentile struct {
	Percentage int           `json:"percentage"`
	Latency    time.Duration `json:"latency"`
}

// bucket holds the calls above the mark before it, up to its own.
type bucket struct {
	Mark      float64 `json:"mark"` // seconds
	Count     int64   `json:"count"`
	Frequency float64 `json:"frequency"`
}

// distribution is the latencies that a report describes.
type distribution struct {
	bins  []bin // rising, and none empty
	count int64
	sum   float64 // ns
}

type bin struct {
	value time.Duration
	count int64
}

// latencies returns the distribution of the whole trial, however long, without the skipped calls.
func (c *Config) latencies(t *result.Trial, skipped []result.Detail) *distribution {
	var all result.Histogram
	all.Add(&t.Histograms.Latency)
	if c.countErrors {
		all.Add(&t.Histograms.Failure)
	}
	d := &distribution{sum: float64(all.Mean()) * float64(all.Count())}

	// The two ends are known exactly, so they leave their buckets too, and stand by themselves.
	var leaving result.Histogram
	ends := []time.Duration{all.Min(), all.Max()}[:min(all.Count(), 2)]
	for _, end := range ends {
		leaving.Record(end)
	}
	for _, call := range skipped {
		if !c.hasLatency(call) {
			continue
		}
		d.sum -= float64(call.Latency)
		if i := slices.Index(ends, call.Latency); i >= 0 {
			ends = slices.Delete(ends, i, i+1)
		} else {
			leaving.Record(call.Latency)
		}
	}

	counts := maps.Collect(all.Buckets())
	for value, n := range leaving.Buckets() {
		counts[value] -= n
	}
	for _, end := range ends {
		counts[end]++
	}
	for _, value := range slices.Sorted(maps.Keys(counts)) {
		if n := counts[value]; n > 0 {
			d.bins, d.count = append(d.bins, bin{value, n}), d.count+n
		}
	}
	return d
}

// hasLatency reports whether a call is in the latencies.
func (c *Config) hasLatency(call result.Detail) bool {
	timedOut := call.Latency >= cmp.Or(c.timeout, longest) && (call.Status == "" || call.Status == "DEADLINE_EXCEEDED")
	return call.Status == "OK" || timedOut || c.countErrors && call.Status != ""
}

// atRank returns the latency of that rank, counted from 1.
func (d *distribution) atRank(rank int64) (value time.Duration) {
	for i := 0; rank > 0; i++ {
		value, rank = d.bins[i].value, rank-d.bins[i].count
	}
	return value
}

// describe fills in the latencies. Without a call they stay 0 and null, as in ghz.
func (r *Report) describe(d *distribution) {
	if d.count == 0 {
		return
	}
	r.Fastest, r.Slowest = d.atRank(1), d.atRank(d.count)
	r.Average = min(max(time.Duration(d.sum/float64(d.count)), r.Fastest), r.Slowest)
	for _, p := range []int{10, 25, 50, 75, 90, 95, 99} {
		r.Percentiles = append(r.Percentiles, percentile{p, d.atRank(result.Rank(float64(p)/100, d.count))})
	}
	bins := d.bins
	for step := range time.Duration(histogramSteps + 1) {
		mark := r.Fastest + (r.Slowest-r.Fastest)*step/histogramSteps
		var n int64
		for ; len(bins) > 0 && bins[0].value <= mark; bins = bins[1:] {
			n += bins[0].count
		}
		r.Histogram = append(r.Histogram, bucket{mark.Seconds(), n, float64(n) / float64(d.count)})
	}
}
