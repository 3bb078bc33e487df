package threshold

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/spell"
	"rpclab/result"
)

// metric is a figure that can be limited.
type metric struct {
	scope scope
	unit  string
	wants string // describes a valid limit
	traits
	// bottleneck is what has given way when more load breaks an upper limit on it. It is empty if load does not.
	bottleneck result.Limit
	quantile   float64 // of a percentile; 0 for min, and 1 for max
	// measure is given the merged trials, narrowed to the named call or with the named service as
	// the server. At least one call fell due in them, if the figure needs calls.
	measure func(*result.Trial) reading
	asCount func(*result.Trial) reading // for a limit with no unit, if that has a meaning
}

// traits are the properties of a metric. Nothing is to be guessed from its name.
type traits uint32

const (
	higherIsBetter traits = 1 << iota
	withoutCalls          // idle connections have it too
	needsServer           // it is of the whole target, and includes its server's
	withServices          // it includes theirs too
	ofCPU
	perSuccess // it is divided by the calls that succeeded

	ranksCalls  // it is a quantile of all due calls, where one that was lost ranks last
	isMean      // of the latency of all due calls
	ofSuccesses // it is a latency that leaves out the calls that were lost
	ofPauses    // it is a quantile of the server's collections
	ofHeld      // it is of held connections
	ofSetup     // it is of setting those up
	ofBenchmark // only a Go benchmark has it

	// A limit on a metric with one of these takes the place of the default limit on that loss.
	countsLostCalls
	countsFailedSetups
	countsDrops
)

// has reports whether any of those traits is among these.
func (t traits) has(some traits) bool { return t&some != 0 }

// scope says what a name before a metric stands for.
type scope int

const (
	perCall scope = iota
	perProcess
	perTarget // nothing: it takes no name
)

// reading is a figure's value. If there is none, the notes say why.
type reading struct {
	value *float64
	notes []string
}

func measured(value float64) reading { return reading{value: &value} }

func missing(format string, args ...any) reading { return reading{}.noting(format, args...) }

func (r reading) noting(format string, args ...any) reading {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
	return r
}

const (
	aTime    = "a time with its unit, such as 20ms"
	aRate    = "a number a second, such as 5000"
	aCPUTime = "a time with its unit, such as 50us"
	aMemory  = "a size with its unit, such as 100MB"
)

var metrics = map[string]metric{
	"min":  {unit: milliseconds, wants: aTime, traits: ranksCalls, measure: latency(0)},
	"mean": {unit: milliseconds, wants: aTime, traits: isMean, bottleneck: result.LimitLatency, measure: meanLatency},
	"max":  {unit: milliseconds, wants: aTime, traits: ranksCalls, bottleneck: result.LimitLatency, quantile: 1, measure: latency(1)},

	"rps":            {unit: perSecond, wants: aRate, traits: higherIsBetter, measure: func(t *result.Trial) reading { return measured(t.RPS) }},
	"messages_per_s": {unit: perSecond, wants: aRate, traits: higherIsBetter, measure: messageRate},
	"errors": {
		unit: percent, wants: "a share of the calls, such as 0.1%, or a number of them", traits: countsLostCalls, bottleneck: result.LimitErrors,
		measure: func(t *result.Trial) reading {
			return measured(100 * float64(lost(t.Requests)) / float64(t.Requests.Due()))
		},
		asCount: func(t *result.Trial) reading { return measured(float64(lost(t.Requests))) },
	},

	"reuse":       {scope: perTarget, unit: percent, wants: "a share of the calls, such as 99%", traits: higherIsBetter, measure: reuse},
	"resumed":     {scope: perTarget, unit: percent, wants: "a share of the connections, such as 90%", traits: higherIsBetter | withoutCalls, measure: resumed},
	"opening_p50": {scope: perTarget, unit: milliseconds, wants: aTime, traits: withoutCalls, bottleneck: result.LimitLatency, measure: connectTime(0.5)},
	"opening_p99": {scope: perTarget, unit: milliseconds, wants: aTime, traits: withoutCalls, bottleneck: result.LimitLatency, measure: connectTime(0.99)},

	"cpu": {
		scope: perProcess, unit: percent, wants: "a share of one core, such as 80%",
		traits: ofCPU | withoutCalls, bottleneck: result.LimitResources, measure: cpuShare,
	},
	"cpu_per_request": {scope: perProcess, unit: milliseconds, wants: aCPUTime, traits: ofCPU | perSuccess, measure: cpuPerRequest},
	"cpu_per_message": {scope: perProcess, unit: milliseconds, wants: "a time with its unit, such as 5us", traits: ofCPU, measure: cpuPerMessage},
	"total_cpu_per_request": {
		scope: perTarget, unit: milliseconds, wants: aCPUTime,
		traits: ofCPU | perSuccess | needsServer | withServices, measure: totalCPUPerRequest,
	},
	"rss": {scope: perProcess, unit: bytes, wants: aMemory, traits: withoutCalls, bottleneck: result.LimitResources, measure: peakMemory},
	"total_rss": {
		scope: perTarget, unit: bytes, wants: aMemory,
		traits: withoutCalls | needsServer | withServices, bottleneck: result.LimitResources, measure: totalMemory,
	},

	"cost_per_million": {scope: perTarget, unit: result.Money, wants: "an amount, such as 0.05", traits: needsServer | withServices, measure: costPerMillion},
	"cost_per_month":   {scope: perTarget, unit: result.Money, wants: "an amount, such as 1500", traits: needsServer | withServices, measure: costPerMonth},
}

// distribution is the metrics that differ only in their percentile.
type distribution struct {
	scope scope
	traits
	at func(quantile float64) func(*result.Trial) reading
}

// distributions are by what comes before the percentile.
var distributions = map[string]distribution{
	"":               {traits: ranksCalls, at: latency},
	"success_":       {traits: ofSuccesses, at: successes},
	"gc_pause_":      {scope: perTarget, traits: ofPauses | withoutCalls, at: gcPauses},
	"setup_":         {scope: perTarget, traits: ofHeld | ofSetup | withoutCalls, at: setups},
	"first_message_": {at: ofStreams(firstMessages)},
	"gap_":           {at: ofStreams(gaps)},
	"round_trip_":    {at: ofStreams(roundTrips)},
}

var endsInPercentile = regexp.MustCompile(`^(.*)p(\d+(?:\.\d+)?)$`)

func metricNamed(key string) (metric, error) {
	if m, ok := metrics[key]; ok {
		return m, nil
	}
	if m, ok := ofBenchmarks[key]; ok {
		return m, nil
	}
	if m, ok := heldMetrics[key]; ok {
		m.scope = perTarget
		m.traits |= ofHeld | withoutCalls
		return m, nil
	}
	digits := "99"
	if match := endsInPercentile.FindStringSubmatch(key); match != nil {
		digits = match[2]
		if d, ok := distributions[match[1]]; ok {
			q, err := quantile(digits)
			return metric{scope: d.scope, unit: milliseconds, wants: aTime, traits: d.traits, bottleneck: result.LimitLatency, quantile: q, measure: d.at(q)}, err
		}
	}
	known := slices.AppendSeq(slices.Collect(maps.Keys(metrics)), maps.Keys(ofBenchmarks))
	known = slices.AppendSeq(known, maps.Keys(heldMetrics))
	for prefix := range distributions {
		known = append(known, prefix+"p"+digits)
	}
	slices.Sort(known)
	return metric{}, fmt.Errorf("there is no metric %q%s", key, spell.Hint(key, known))
}

// quantile reads a percentile's digits. Only a run of nines may leave out its decimal point.
func quantile(digits string) (float64, error) {
	if len(digits) > 2 && strings.Trim(digits, "9") == "" {
		digits = "99." + digits[2:]
	}
	p, err := strconv.ParseFloat(digits, 64)
	if err != nil || p == 0 || p > 100 {
		return 0, fmt.Errorf("p%s is not a percentile; write one above p0 and up to p100, such as p99.5", digits)
	}
	return p / 100, nil
}

func lost(r result.Requests) int64 { return r.Failed + r.Unsent }

func messageRate(t *result.Trial) reading {
	if t.Stream == nil {
		return missing("no call is a stream")
	}
	r := measured(0)
	for _, part := range t.Parts() {
		if part.Stream == nil {
			continue
		}
		rate, sent := part.MessagesPerS()
		*r.value += rate
		if sent && r.notes == nil {
			r = r.noting("counts the messages sent, where the server did not stream")
		}
	}
	return r
}

func reuse(t *result.Trial) reading {
	if t.Connections.Reuse == nil {
		return missing("no call went on a connection")
	}
	return measured(100 * *t.Connections.Reuse)
}

// cpuShare divides by the window, or the idle wait for one call that hangs would flatter a busy server.
func cpuShare(t *result.Trial) reading {
	r := cpuOver(t, t.DurationS/100)
	if r.value != nil && t.ElapsedS > 1.1*t.DurationS {
		return r.noting("counts the CPU of calls that ended after the window")
	}
	return r
}

func cpuPerRequest(t *result.Trial) reading {
	r := cpuOver(t, 1)
	if r.value == nil {
		return r
	}
	each, ok := t.ServerCPUPerRequest()
	if !ok {
		return missing("no call succeeded")
	}
	*r.value = 1000 * each
	return r
}

func cpuPerMessage(t *result.Trial) reading {
	if t.Stream == nil {
		return missing("no call is a stream")
	}
	return cpuOver(t, float64(t.Stream.Sent+t.Stream.Received)/1000)
}

// totalCPUPerRequest counts the services with the server.
func totalCPUPerRequest(t *result.Trial) reading {
	r := cpuPerRequest(t)
	for _, service := range t.Services {
		if each, ok := t.CPUPerRequest(&service); ok && r.value != nil {
			*r.value += 1000 * each
		}
	}
	return r
}

// totalMemory adds the services' peaks to the server's.
func totalMemory(t *result.Trial) reading {
	r := peakMemory(t)
	for _, name := range slices.Sorted(maps.Keys(t.Services)) {
		service := t.Services[name]
		if service.RSSPeakBytes == 0 {
			return missing("the memory of %s was not measured", name)
		}
		if r.value != nil {
			*r.value += float64(service.RSSPeakBytes)
		}
	}
	return r
}

func cpuOver(t *result.Trial, divisor float64) reading {
	switch p := t.Server; {
	case p == nil || p.CPUS() == 0 && p.RSSPeakBytes == 0:
		return missing("CPU was not measured in every trial")
	case divisor == 0:
		return missing("no call was sent")
	case p.CPUS() == 0:
		return measured(0).noting("less CPU than the system's clock can tell")
	}
	return measured(t.Server.CPUS() / divisor)
}

func peakMemory(t *result.Trial) reading {
	if t.Server == nil || t.Server.RSSPeakBytes == 0 {
		return missing("memory was not measured in every trial")
	}
	return measured(float64(t.Server.RSSPeakBytes))
}
