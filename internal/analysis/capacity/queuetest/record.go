package queuetest

import (
	"slices"
	"time"

	"rpclab/result"
)

const success, unsent = "OK", ""

// record counts a call as the engine does: in the stage where it fell due, and the interval where it ended.
func (r *run) record(due, sent, end time.Duration, status string) {
	i := int(end / result.FirstInterval)
	for len(r.intervals) <= i {
		r.intervals = append(r.intervals, result.Interval{})
	}
	interval, stage := &r.intervals[i], r.stageAt(due)
	r.trial.ElapsedS = max(r.trial.ElapsedS, end.Seconds())
	switch status {
	case unsent:
		stage.Requests.Unsent++
		interval.Unsent++
	case success:
		stage.Requests.OK++
		interval.OK++
		if ended := r.stageAt(end); ended != nil {
			ended.RPS += 1 / ended.DurationS
		}
	default:
		stage.Requests.Failed++
		stage.Statuses[status]++
		interval.Failed++
	}
	if status != unsent && status != success && status != result.StatusTimeout {
		stage.Histograms.Failure.Record(end - due)
		return
	}
	stage.Histograms.Latency.Record(end - due)
	interval.Latency.Record(end - due)
	if status != unsent {
		stage.Histograms.Service.Record(end - sent)
	}
	if r.Bytes > 0 {
		over, _ := slices.BinarySearch(r.inFlight, sent+1)
		at, _ := slices.BinarySearch(r.inFlight[over:], end)
		r.inFlight = slices.Insert(r.inFlight[over:], at, end)
		r.peak = max(r.peak, len(r.inFlight))
	}
}

func (r *run) stageAt(at time.Duration) *result.Stage {
	for i := range r.trial.Stages {
		if s := &r.trial.Stages[i]; at.Seconds() < s.StartS+s.DurationS {
			return s
		}
	}
	return nil
}

func (r *run) finish(model string) *result.Trial {
	t := r.trial
	var parts []*result.Trial
	for i := range t.Stages {
		s := &t.Stages[i]
		s.Requests.Sent = s.Requests.OK + s.Requests.Failed
		parts = append(parts, &result.Trial{DurationS: s.DurationS, Metrics: s.Metrics})
	}
	all := result.Merge(parts)
	t.Metrics = all.Metrics
	t.DurationS = all.DurationS
	t.Load.Model = model
	t.Load.Stages = len(t.Stages)
	if s := t.Stages[0]; len(t.Stages) == 1 && s.From == s.To {
		t.Stages = nil
		t.Load.Stages = 0
	}
	for i, v := range r.intervals {
		t.Series.Add(time.Duration(i)*result.FirstInterval, result.Requests{OK: v.OK, Failed: v.Failed, Unsent: v.Unsent}, &v.Latency)
	}
	if r.CPU > 0 {
		t.Server = &result.Process{
			CPUUserS:     r.CPU.Seconds() * float64(t.Requests.Sent),
			RSSIdleBytes: IdleBytes, RSSPeakBytes: IdleBytes + r.Bytes*uint64(r.peak),
		}
	}
	r.audit()
	return t
}

// audit warns by the lab's rules.
func (r *run) audit() {
	t, g := r.trial, &r.trial.Generator
	g.Workers = 1
	if r.GeneratorRPS > 0 {
		g.Busy = min(float64(t.Requests.Sent)/r.GeneratorRPS/t.DurationS, 1)
	}
	if t.Load.Model == result.OpenLoop {
		g.Lateness = r.lateness.Summary()
	}
	h := &t.Histograms.Latency
	late := g.Lateness != nil && r.lateness.Quantile(0.99) > max(20*time.Millisecond, h.Quantile(0.99)/4)
	if g.Busy > 0.9 || late || g.WaitS > 0.05*h.Mean().Seconds()*float64(h.Count()) {
		t.Warnings = append(t.Warnings, result.Warning{Code: result.GeneratorSaturated})
	}
}
