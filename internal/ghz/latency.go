package ghz

import (
	"cmp"
	"slices"
	"time"

	"rpclab/internal/result"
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

// distribution is a histogram from which calls can be taken out again.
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
	var h result.Histogram
	if h.Merge(&t.Histograms.Latency); c.countErrors {
		h.Merge(&t.Histograms.Failure)
	}
	d := &distribution{count: h.Count(), sum: float64(h.Mean()) * float64(h.Count())}
	for value, n := range h.Buckets() {
		d.bins = append(d.bins, bin{value, n})
	}
	if d.count > 1 { // the two ends are known exactly
		d.bins[0].count--
		d.bins[len(d.bins)-1].count--
		d.bins = slices.Concat([]bin{{h.Min(), 1}}, slices.DeleteFunc(d.bins, func(b bin) bool { return b.count == 0 }), []bin{{h.Max(), 1}})
	}
	for _, call := range skipped {
		timedOut := call.Latency >= cmp.Or(c.timeout, longest) && (call.Status == "" || call.Status == "DEADLINE_EXCEEDED")
		if d.count > 0 && (call.Status == "OK" || timedOut || c.countErrors && call.Status != "") {
			d.remove(call.Latency)
		}
	}
	return d
}

// remove takes a call out of the bin that is nearest to it.
func (d *distribution) remove(latency time.Duration) {
	i, _ := slices.BinarySearchFunc(d.bins, latency, func(b bin, latency time.Duration) int { return cmp.Compare(b.value, latency) })
	if i == len(d.bins) || i > 0 && latency-d.bins[i-1].value < d.bins[i].value-latency {
		i--
	}
	if d.bins[i].count--; d.bins[i].count == 0 {
		d.bins = slices.Delete(d.bins, i, i+1)
	}
	d.count, d.sum = d.count-1, d.sum-float64(latency)
}

// atRank returns the latency of that rank, counted from 1.
func (d *distribution) atRank(rank int64) (value time.Duration) {
	for i := 0; rank > 0; i++ {
		value, rank = d.bins[i].value, rank-d.bins[i].count
	}
	return value
}

// describe fills in the latency figures. Without a call they stay 0 and null, as in ghz.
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
