package main

import (
	"cmp"
	"fmt"
	"path"

	"rpclab/internal/base/maybe"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// column is a metric, as the page shows it.
type column struct {
	metric.Ref
	heading string
	note    string // what a reader of its column must know
	// alone is true of one that is shown with an interval of its own, and not as a ratio.
	alone bool
}

func (f column) byItself() column {
	f.alone = true
	return f
}

func (f column) noting(note string) column {
	f.note = note
	return f
}

// named is a metric that a threshold could name.
func named(heading, name string) column {
	f, err := metric.Parse(name)
	if err != nil {
		panic(err)
	}
	return column{Ref: f, heading: heading}
}

func derived(heading string, unit metric.Unit, of func(*result.Trial) (float64, bool)) column {
	return column{Ref: metric.Derived(heading, unit, of).Of(""), heading: heading}
}

// ofRuntime is a metric from the account of the server's own runtime.
func ofRuntime(heading string, unit metric.Unit, of func(*result.Trial, result.Runtime) (float64, bool)) column {
	return derived(heading, unit, func(t *result.Trial) (float64, bool) {
		return of(t, maybe.OrZero(maybe.OrZero(t.Insights[result.TheServer]).Runtime))
	})
}

// reported is a benchmark's own metric, in the unit that it printed. scale turns that into unit.
func reported(heading, printed string, unit metric.Unit, scale float64) column {
	return derived(heading, unit, func(t *result.Trial) (float64, bool) {
		value, ok := maybe.OrZero(t.Benchmark).Other[printed]
		return value * scale, ok
	})
}

var (
	throughput  = named("requests", "rps")
	messages    = named("messages", "messages_per_s")
	p50         = named("p50", "p50")
	p95         = named("p95", "p95")
	p99         = named("p99", "p99")
	roundTrip   = named("round trip p99", "round_trip_p99")
	cpu         = named("server CPU/req", "cpu_per_request")
	totalCPU    = named("all CPU/req", "total_cpu_per_request").noting("All CPU is that of the server and the services beside it.")
	failures    = named("failed", "errors").byItself()
	reuse       = named("connection reuse", "reuse")
	relayCPU    = named("relay CPU/req", "relay.cpu_per_request")
	connectTime = named("time to connect", "opening_p50")
	cost        = named("cost per million", "cost_per_million")

	perConnection = named("server memory/connection", "rss_per_connection")
	setupP99      = named("set-up p99", "setup_p99")

	answeredP99 = derived("p99 of those not refused", "ms", func(t *result.Trial) (float64, bool) {
		return maybe.OrZero(t.Latency).P99, t.Latency != nil
	}).byItself().noting("A call that timed out is in that p99, at the time that it waited.")
	// A record is a call or, on a stream, a message and its response.
	records = derived("records", "/s", func(t *result.Trial) (float64, bool) {
		return cmp.Or(maybe.OrZero(t.Stream).ReceivedPerS, t.RPS), true
	})
	cpuPerRecord = derived("server CPU/record", "ms", func(t *result.Trial) (float64, bool) {
		asCalls := *t
		asCalls.Requests.OK = cmp.Or(maybe.OrZero(t.Stream).Sent, t.Requests.OK)
		return metric.CPUPerRequest.Value(&asCalls)
	})

	// As a metric of its own it is compared whole, and not as the growth above idle.
	peakMemory   = derived("peak memory", metric.Bytes, metric.PeakMemory.Value)
	memoryGrowth = derived("memory above idle", "bytes", func(t *result.Trial) (float64, bool) {
		p := maybe.OrZero(t.Server)
		return float64(p.RSSPeakBytes) - float64(p.RSSIdleBytes), p.RSSIdleBytes > 0
	})
	variation = column{Ref: metric.Variation, heading: "variation"}.
			noting("Variation is the standard deviation of throughput within a trial.")
	overrun = derived("overrun", "ms", func(t *result.Trial) (float64, bool) {
		return maybe.OrZero(t.OverrunMS), t.OverrunMS != nil
	}).byItself().noting("Overrun is the least CPU time that the server spent on a call after it was given up.")

	allocated = ofRuntime("allocated/req", "bytes", func(t *result.Trial, rt result.Runtime) (float64, bool) {
		each, ok := t.PerSuccess(float64(maybe.OrZero(rt.AllocatedBytes)))
		return each, ok && rt.AllocatedBytes != nil
	})
	paused = ofRuntime("time in GC pauses", "%", func(t *result.Trial, rt result.Runtime) (float64, bool) {
		return 100 * maybe.OrZero(rt.GCPauseS) / t.ElapsedS, rt.GCPauseS != nil
	})
	collections = ofRuntime("collections", "", func(_ *result.Trial, rt result.Runtime) (float64, bool) {
		return float64(maybe.OrZero(rt.GCCycles)), rt.GCCycles != nil
	}).byItself()
	meanPause = ofRuntime("mean GC pause", "ms", func(_ *result.Trial, rt result.Runtime) (float64, bool) {
		return 1000 * maybe.OrZero(rt.GCPauseS) / float64(maybe.OrZero(rt.GCCycles)), rt.GCPauseS != nil && maybe.OrZero(rt.GCCycles) > 0
	})
	p99Pause = named("p99 GC pause", "gc_pause_p99").noting("In a trial with under 100 collections, the p99 pause is the longest.")

	timePerOp  = named("time", "mean")
	bytesPerOp = named("allocated", "bytes_per_op").byItself()
	heldBytes  = reported("resident memory", "held-B", "bytes", 1)
	wireBytes  = reported("size", "wire-B/op", "bytes", 1)
	waitP99    = reported("p99", "p99-ns", "ms", 1e-6)
	waitP999   = reported("p99.9", "p99.9-ns", "ms", 1e-6)
)

// hottestFunction is the one with the most time in itself, in a variant's profiled trial.
func hottestFunction(r row) digest.Cell {
	for _, t := range r.Whole(r.Variant, result.RoleProfile) {
		profile := maybe.OrZero(maybe.OrZero(t.Insights[result.TheServer]).Profiles).CPU
		if profile != nil && len(profile.Top) > 0 {
			top := profile.Top[0]
			return digest.Text(fmt.Sprintf("%s (%s)", path.Base(top.Function), units.Percent(top.Value/profile.Total)))
		}
	}
	return digest.Cell{}
}
