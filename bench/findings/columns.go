package main

import (
	"cmp"

	"rpclab/internal/base/maybe"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// column is a metric, as the page shows it.
type column struct {
	metric.Ref
	heading string // which for a rate is its unit
	noun    string // in a sentence
	note    string // what a reader of its column must know
}

func (f column) called(noun string) column {
	f.noun = noun
	return f
}

func (f column) noting(note string) column {
	f.note = note
	return f
}

// write leaves a rate's unit to the heading.
func (f column) write(value float64) string {
	if f.IsRate() {
		return units.Number(value)
	}
	return units.Value(value, string(f.Unit))
}

func (f column) withUnit(value float64) string {
	if f.IsRate() {
		return f.write(value) + " " + f.heading
	}
	return f.write(value)
}

// named is a metric that a threshold could name.
func named(heading, name string) column {
	f, err := metric.Parse(name)
	if err != nil {
		panic(err)
	}
	return column{Ref: f, heading: heading, noun: heading}
}

func derived(heading string, unit metric.Unit, of func(*result.Trial) (float64, bool)) column {
	return column{Ref: metric.Derived(heading, unit, of).Of(""), heading: heading, noun: heading}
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
	throughput  = named("req/s", "rps").called("throughput")
	goodput     = throughput.called("successes")
	latency     = named("latency", "mean")
	p95         = named("p95", "p95")
	p99         = named("p99", "p99")
	cpu         = named("CPU/req", "cpu_per_request")
	totalCPU    = named("all servers' CPU/req", "total_cpu_per_request")
	failures    = named("failed", "errors")
	reuse       = named("connection reuse", "reuse")
	relayCPU    = named("relay CPU/req", "relay.cpu_per_request").called("CPU per request")
	connectTime = named("connect time", "opening_p50")
	cost        = named("cost per million", "cost_per_million")

	perConnection   = named("memory per connection", "rss_per_further_connection")
	reserved        = named("reserved per connection", "reserved_per_connection")
	shortP99        = named("short calls' p99", "short.p99").called("p99")
	firstMessageP99 = named("first message p99", "first_message_p99")
	establishedP99  = named("established calls' p99", "established.p99").called("p99")

	answeredP99 = derived("p99 unless refused", "ms", func(t *result.Trial) (float64, bool) {
		return maybe.OrZero(t.Latency).P99, t.Latency != nil
	})
	// A record is a call or, on a stream, a message and its response.
	records = derived("records/s", "/s", func(t *result.Trial) (float64, bool) {
		return cmp.Or(maybe.OrZero(t.Stream).ReceivedPerS, t.RPS), true
	}).called("throughput")

	// As a metric of its own it is compared whole, and not as the growth above idle.
	peakMemory = derived("peak memory", metric.Bytes, metric.PeakMemory.Value)
	variation  = column{Ref: metric.Variation, heading: "variation", noun: "variation"}.
			noting("Variation is throughput's standard deviation within a trial, over its mean.")
	// The call named next waits for the slot of one that was given up, and the one named alone does not.
	heldOn = derived("slot freed after", "ms", func(t *result.Trial) (float64, bool) {
		next, alone := t.Calls["next"].Latency, t.Calls["alone"].Latency
		return max(maybe.OrZero(next).P50-maybe.OrZero(alone).P50, 0), next != nil && alone != nil
	}).noting("That is how much longer the next call waited than a lone one. 0 is less than a histogram resolves.")

	allocated = ofRuntime("allocated/req", "bytes", func(t *result.Trial, rt result.Runtime) (float64, bool) {
		each, ok := t.PerSuccess(float64(maybe.OrZero(rt.AllocatedBytes)))
		return each, ok && rt.AllocatedBytes != nil
	})
	paused = ofRuntime("time in GC pauses", "%", func(t *result.Trial, rt result.Runtime) (float64, bool) {
		return 100 * maybe.OrZero(rt.GCPauseS) / t.ElapsedS, rt.GCPauseS != nil
	})
	p99Pause = named("p99 GC pause", "gc_pause_p99").noting("With under 100 collections in a trial, the p99 pause is the longest.")

	timePerOp = named("time", "mean")
	heldBytes = reported("resident memory", "held-B", "bytes", 1)
	wireBytes = reported("size", "wire-B/op", "bytes", 1)
	waitP99   = reported("p99", "p99-ns", "ms", 1e-6)
)
