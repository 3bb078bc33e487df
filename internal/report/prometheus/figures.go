package prometheus

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"rpclab/result"
)

var (
	trialsDone    = family{"trials_total", "Trials that have ended."}
	measured      = family{"measured_seconds_total", "The windows of those trials."}
	responses     = family{"replies_total", "Calls sent in those trials, by status."}
	transferred   = family{"network_bytes_total", "Bytes that the generator sent and received in those trials."}
	messages      = family{"stream_messages_total", "Messages that the generator sent and received on streams in those trials."}
	warnings      = family{"warnings_total", "Warnings on those trials, by code."}
	serverCPU     = family{"server_cpu_seconds_total", "CPU time of the server, and of each service, in those trials."}
	throughput    = family{"throughput_requests_per_second", "Successes a second, over the finished trials."}
	offered       = family{"offered_requests_per_second", "The rate of a steady open loop."}
	percentiles   = family{"latency_percentile_seconds", "Latency over the finished trials, within 1%. Percentile 100 is the maximum."}
	meanLatency   = family{"latency_mean_seconds", "Mean latency over the finished trials, or a Go benchmark's time for an operation."}
	roundTrips    = family{"stream_round_trip_percentile_seconds", "The round trip of a message on a stream that echoes."}
	cpuPerRequest = family{"server_cpu_per_request_seconds", "CPU time of the server, and of each service, for each call that succeeded."}
	peakMemory    = family{"server_memory_peak_bytes", "The highest resident memory of the server, and of each service."}
	idleMemory    = family{"server_memory_idle_bytes", "Its resident memory before any connection: the median over the trials."}
	callRequests  = family{"call_requests_total", "The same as rpclab_requests_total for each named call, in the finished trials."}
	callLatency   = family{"call_latency_percentile_seconds", "Latency of each named call, over the finished trials."}
)

// totals adds the counters of finished trials. One more trial can lower none of them.
func (p *page) totals(l labels, trials []*result.Trial) {
	if trials == nil {
		return
	}
	var window float64
	var bytes result.Bytes
	statuses := map[string]float64{}
	codes := map[string]float64{}
	cpu := map[string]float64{}
	for _, t := range trials {
		window += t.DurationS
		bytes.Sent = bytes.Sent + t.Bytes.Sent
		bytes.Received = bytes.Received + t.Bytes.Received
		// The first statuses keep their names, as a count must not move from one series to another.
		for _, status := range slices.Sorted(maps.Keys(t.Statuses)) {
			name := status
			if _, known := statuses[status]; !known && len(statuses) >= maxStatuses {
				name = otherStatus
			}
			statuses[name] += float64(t.Statuses[status])
		}
		for _, w := range t.Warnings {
			codes[string(w.Code)]++
		}
		for name, process := range processes(t) {
			cpu[name] += process.CPUS()
		}
	}
	p.add(trialsDone, l, float64(len(trials)))
	p.positive(measured, l, window)
	p.positive(transferred, l.with("direction", "sent"), float64(bytes.Sent))
	p.positive(transferred, l.with("direction", "received"), float64(bytes.Received))
	p.each(responses, l, "status", statuses)
	p.each(warnings, l, "code", codes)
	p.each(serverCPU, l, "service", cpu)
}

func (p *page) each(f family, l labels, label string, values map[string]float64) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		p.add(f, l.with(label, key), values[key])
	}
}

// processes returns those that were watched, by the value of their label.
func processes(t *result.Trial) map[string]result.Process {
	all := map[string]result.Process{}
	maps.Copy(all, t.Services)
	if t.Server != nil {
		all[result.TheServer] = *t.Server
	}
	return all
}

// figures adds what the trials of one load show together.
func (p *page) figures(l labels, trials []*result.Trial) {
	all := result.Merge(trials)
	if all.DurationS > 0 && all.Requests.Due() > 0 {
		p.add(throughput, l, all.RPS)
	}
	if first := trials[0]; first.Groups == nil && first.Load.Stages == 0 {
		p.positive(offered, l, first.Load.Rate)
	}
	if slices.ContainsFunc(trials, (*result.Trial).Summarized) {
		p.stated(l, trials)
	} else {
		p.percentiles(percentiles, l, &all.Histograms.Latency)
	}
	p.optional(meanLatency, l, mean(trials, all))
	if s := all.Stream; s != nil {
		p.add(messages, l.with("direction", "sent"), float64(s.Sent))
		p.add(messages, l.with("direction", "received"), float64(s.Received))
		p.percentiles(roundTrips, l, &all.Histograms.RoundTrip)
	}
	watched := processes(all)
	for _, name := range slices.Sorted(maps.Keys(watched)) {
		process, l := watched[name], l.with("service", name)
		if each, ok := all.CPUPerRequest(&process); ok {
			p.add(cpuPerRequest, l, each)
		}
		p.positive(peakMemory, l, float64(process.RSSPeakBytes))
		p.optional(idleMemory, l, result.MedianOf(trials, func(t *result.Trial) (float64, bool) {
			idle := processes(t)[name].RSSIdleBytes
			return float64(idle), idle > 0
		}))
	}
	for _, name := range slices.Sorted(maps.Keys(all.Calls)) {
		call, l := all.Calls[name], l.with("call", cmp.Or(name, "(unnamed)"))
		p.outcomes(callRequests, l, call.Requests)
		p.percentiles(callLatency, l, &call.Histograms.Latency)
	}
}

// stated adds the percentiles of imports that have no histogram: the median of each over the trials, and the greatest maximum.
func (p *page) stated(l labels, trials []*result.Trial) {
	for _, at := range result.Percentiles {
		p.optional(percentiles, l.with("percentile", percentile(at.Quantile)), result.MedianOf(trials, func(t *result.Trial) (float64, bool) {
			ms := t.Latency.At(at.Quantile)
			return ms / 1000, ms > 0
		}))
	}
	var maximum float64
	for _, t := range trials {
		maximum = max(maximum, t.Latency.At(1))
	}
	p.positive(percentiles, l.with("percentile", "100"), maximum/1000)
}

// mean is in seconds. Where a source gave no distribution, it is the median of the trials' means.
func mean(trials []*result.Trial, all *result.Trial) *float64 {
	if all.Latency != nil {
		return new(all.Latency.Mean / 1000)
	}
	return result.MedianOf(trials, func(t *result.Trial) (float64, bool) {
		ms := result.OrZero(t.Latency).Mean
		return ms / 1000, ms > 0
	})
}

func percentile(q float64) string { return strconv.FormatFloat(100*q, 'g', 4, 64) }

// percentiles does not use the label "quantile", which belongs to a summary.
func (p *page) percentiles(f family, l labels, h *result.Histogram) {
	if h.IsZero() {
		return
	}
	for _, at := range result.Percentiles {
		p.add(f, l.with("percentile", percentile(at.Quantile)), h.Quantile(at.Quantile).Seconds())
	}
	p.add(f, l.with("percentile", "100"), h.Max().Seconds())
}
