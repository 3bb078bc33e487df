package imported

import (
	"slices"
	"time"

	"rpclab/result"
)

// moment is a time that is absent if it cannot be read, since no value depends on one.
type moment struct{ time.Time }

func (m *moment) UnmarshalJSON(text []byte) error {
	_ = m.Time.UnmarshalJSON(text)
	return nil
}

type ghzCall struct {
	Timestamp moment // of its end
	Latency   time.Duration
	Status    string
}

// waited reports whether the call belongs in the latency, as a quick failure does not.
func (c ghzCall) waited() bool {
	return c.Status == statusOK || c.Status == statusTimeout || c.Status == statusUnsent
}

func milliseconds(d time.Duration) float64 { return result.InMilliseconds(max(d, 0)) }

// time gives the trial its latency: from the calls if all are there, and else from ghz's summary.
func (g *ghzReport) time(t *result.Trial) {
	counts := map[string]int64{}
	for _, call := range g.Details {
		if call.Latency >= 0 {
			counts[call.Status]++
		}
	}
	whole := int64(len(g.Details)) == g.Count
	for status, n := range g.StatusCodeDistribution {
		whole = whole && counts[status] == n
	}
	if whole {
		g.timeCalls(t)
		g.placeCalls(t)
	} else if t.Requests.OK > 0 && (t.Requests.Loss() == 0 || !g.Options.CountErrors) {
		g.timeSummary(t)
	}
}

func (g *ghzReport) timeCalls(t *result.Trial) {
	var times []time.Duration
	for _, call := range g.Details {
		if call.waited() {
			t.Histograms.Latency.Record(call.Latency)
			times = append(times, call.Latency)
		} else {
			t.Histograms.Failure.Record(call.Latency)
		}
	}
	t.Summarize()
	if times == nil {
		return
	}
	// The calls give the percentiles exactly, and so the very values that ghz printed.
	slices.Sort(times)
	at := func(q float64) float64 { return milliseconds(times[result.Rank(q, int64(len(times)))-1]) }
	l := t.Latency
	l.P50 = at(0.5)
	l.P90 = at(0.9)
	l.P95 = at(0.95)
	l.P99 = at(0.99)
	l.P999 = at(0.999)
}

// placeCalls fills the series, if the calls' times fit the run's length.
func (g *ghzReport) placeCalls(t *result.Trial) {
	var start, end time.Time
	for i, call := range g.Details {
		if sent := call.Timestamp.Add(-call.Latency); i == 0 || sent.Before(start) {
			start = sent
		}
		if call.Timestamp.After(end) {
			end = call.Timestamp.Time
		}
	}
	if start.Year() < 1000 || end.Sub(start)-time.Second > g.Total {
		return
	}
	t.StartedAt = start.UTC() // the report's date is only to the second
	var one result.Histogram
	for _, call := range g.Details {
		counts := result.Requests{Failed: 1}
		switch call.Status {
		case statusOK:
			counts = result.Requests{OK: 1}
		case statusUnsent:
			counts = result.Requests{Unsent: 1}
		}
		one.Reset()
		if call.waited() {
			one.Record(call.Latency)
		}
		t.Series.Record(call.Timestamp.Sub(start), counts, &one)
	}
}

func (g *ghzReport) timeSummary(t *result.Trial) {
	l := result.Latency{Min: milliseconds(g.Fastest), Max: milliseconds(g.Slowest)}
	if t.Requests.Loss() == 0 {
		l.Mean = milliseconds(g.Average)
	}
	ours := map[int]*float64{50: &l.P50, 90: &l.P90, 95: &l.P95, 99: &l.P99}
	for _, p := range g.LatencyDistribution {
		if field := ours[p.Percentage]; field != nil {
			*field = milliseconds(p.Latency)
		}
	}
	for _, p := range result.Percentiles {
		if l.At(p.Quantile) > 0 && !result.Supports(p.Quantile, t.Requests.OK) {
			t.FewSamples = append(t.FewSamples, p.Key)
		}
	}
	if l != (result.Latency{}) {
		t.Latency = &l
	}
}
