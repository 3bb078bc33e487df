package prometheus

import (
	"maps"
	"time"

	dto "github.com/prometheus/client_model/go"

	"rpclab/result"
)

var (
	requests = family{"requests_total", "Calls that fell due in a measured window and have ended, by outcome: ok, failed or unsent."}
	latency  = family{"latency_seconds",
		"Latency from the due time. It holds timeouts and unsent calls at the time they waited, and no quick failure."}
)

// The histogram's buckets cut each doubling from 16 µs to 69 s into eight. Their edges are among those
// of a stored histogram, so every count is exact, and a quantile is interpolated over at most 12.5%.
const (
	firstEdge       = time.Duration(1 << 14)
	doublings       = 22
	stepsInDoubling = 8
)

func edge(i int) time.Duration {
	base := firstEdge << (i / stepsInDoubling)
	return base + base/stepsInDoubling*time.Duration(i%stepsInDoubling)
}

// Subject is what a series is about: one variant's trials in one role.
type Subject struct {
	Target, Settings string
	Role             result.Role
}

// SubjectOf names a variant's trials in a role.
func SubjectOf(v result.Variant, role result.Role) Subject {
	point := maps.Clone(v.Point)
	maps.DeleteFunc(point, func(_, value string) bool { return value == "" }) // a search has no rate
	return Subject{v.Target, point.String(), role}
}

func (s Subject) labels() labels {
	return labels{"target", s.Target, "settings", s.Settings, "role", string(s.Role)}
}

// counts are the values that grow while a trial runs.
type counts struct {
	requests result.Requests
	latency  result.Histogram
}

func (c *counts) add(requests result.Requests, latency *result.Histogram) {
	c.requests.Add(requests)
	c.latency.Merge(latency)
}

func countsOf(trials []*result.Trial) *counts {
	var c counts
	for _, t := range trials {
		c.add(t.Requests, &t.Histograms.Latency)
	}
	return &c
}

func (p *page) outcomes(f family, l labels, r result.Requests) {
	p.add(f, l.with("outcome", "ok"), float64(r.OK))
	p.add(f, l.with("outcome", "failed"), float64(r.Failed))
	p.add(f, l.with("outcome", "unsent"), float64(r.Unsent))
}

func (p *page) histogram(l labels, h *result.Histogram) {
	buckets := make([]*dto.Bucket, doublings*stepsInDoubling+1)
	var next int
	var below uint64
	closeUpTo := func(value time.Duration) {
		for ; next < len(buckets) && edge(next) <= value; next++ {
			buckets[next] = &dto.Bucket{UpperBound: new(float64(edge(next)) / 1e9), CumulativeCount: new(below)}
		}
	}
	for value, n := range h.Buckets() {
		closeUpTo(value)
		below += uint64(n)
	}
	closeUpTo(edge(len(buckets)))
	p.put(latency, dto.MetricType_HISTOGRAM, l, &dto.Metric{
		Histogram: &dto.Histogram{SampleCount: &below, SampleSum: new(h.Sum()), Bucket: buckets},
	})
}
