package threshold

import (
	"cmp"

	"rpclab/result"
)

// ofBenchmarks are the metrics that only a Go benchmark has.
var ofBenchmarks = map[string]metric{
	"bytes_per_op":  {scope: perTarget, unit: bytes, wants: "a size with its unit, such as 1KB", traits: ofBenchmark, measure: perOp(func(b *result.Benchmark) *float64 { return b.BytesPerOp })},
	"allocs_per_op": {scope: perTarget, unit: count, wants: "a number", traits: ofBenchmark, asCount: perOp(func(b *result.Benchmark) *float64 { return b.AllocsPerOp })},
}

func perOp(of func(*result.Benchmark) *float64) func(*result.Trial) reading {
	return func(t *result.Trial) reading {
		if value := of(cmp.Or(t.Benchmark, &result.Benchmark{})); value != nil {
			return measured(*value)
		}
		return missing("only go test -benchmem measures it")
	}
}

// IsPerOp reports whether it is what an operation of a Go benchmark allocates, which Go rounds down.
func (f Figure) IsPerOp() bool { return f.metric.has(ofBenchmark) }

// stated reads a figure that an imported trial gives as it is, with no histogram or counts behind it.
func (f Figure) stated(t *result.Trial) (r reading, is bool) {
	var ms float64
	switch {
	case f.IsPerOp() && f.metric.unit == count:
		return f.metric.asCount(t), true
	case f.IsPerOp():
		return f.metric.measure(t), true
	case !t.Summarized() || !f.IsLatency() || f.name != "":
		return r, false
	case f.IsMean():
		ms = cmp.Or(t.Latency, &result.Latency{}).Mean
	case f.metric.has(ranksCalls) && result.Rank(f.metric.quantile, t.Requests.Due()) <= t.Requests.OK:
		ms = t.Latency.At(f.metric.quantile)
	}
	if ms <= 0 {
		return missing("%s did not give it", t.Tool()), true
	}
	return measured(ms), true
}
