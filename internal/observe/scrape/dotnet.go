package scrape

import (
	"slices"

	dto "github.com/prometheus/client_model/go"
)

// A dotnetName is what one of .NET's exporters calls a stat.
type dotnetName struct {
	stat stat
	name string
	// read returns false for samples that are not those of one process.
	read func([]*dto.Metric) (float64, bool)
}

// dotnetNames are in order of preference. Those with dotnet_gc are the runtime's own instruments, since
// .NET 9, as OpenTelemetry exports them or, after system_runtime, as prometheus-net does. Those with
// process_runtime are OpenTelemetry's before that. The rest are prometheus-net's own.
var dotnetNames = []dotnetName{
	{gcCycles, "dotnet_gc_collections_total", overGenerations("gc_heap_generation")},
	{gcCycles, "process_runtime_dotnet_gc_collections_count_total", overGenerations("generation")},
	{gcCycles, "dotnet_collection_count_total", youngestGeneration},
	{gcPauseS, "dotnet_gc_pause_time_seconds_total", onlySample(1)},
	{gcPauseS, "system_runtime_dotnet_gc_pause_time", onlySample(1)},
	{gcPauseS, "process_runtime_dotnet_gc_duration_nanoseconds_total", onlySample(1e9)},
	{allocatedBytes, "dotnet_gc_heap_total_allocated_bytes_total", onlySample(1)},
	{allocatedBytes, "dotnet_gc_heap_allocated_bytes_total", onlySample(1)}, // from exporters that drop a "total" within a name
	{allocatedBytes, "system_runtime_dotnet_gc_heap_total_allocated", onlySample(1)},
	{allocatedBytes, "process_runtime_dotnet_gc_allocations_size_bytes_total", onlySample(1)},
	{heapBytes, "dotnet_total_memory_bytes", onlySample(1)},
	{heapBytes, "process_runtime_dotnet_gc_objects_size_bytes", onlySample(1)},
}

func isDotnetName(name []byte) bool {
	return slices.ContainsFunc(dotnetNames, func(known dotnetName) bool { return known.name == string(name) })
}

// readDotnet adds the stats of a .NET runtime, unless the page has given another runtime's.
func readDotnet(parsed map[string]*dto.MetricFamily, stats map[stat]float64) {
	if len(stats) > 0 {
		return
	}
	for _, known := range dotnetNames {
		if _, has := stats[known.stat]; !has {
			if value, ok := known.read(parsed[known.name].GetMetric()); ok {
				stats[known.stat] = value
			}
		}
	}
}

// onlySample reads a stat whose unit is perUnit of the sample's.
func onlySample(perUnit float64) func([]*dto.Metric) (float64, bool) {
	return func(samples []*dto.Metric) (float64, bool) {
		if len(samples) != 1 {
			return 0, false
		}
		return samples[0].GetUntyped().GetValue() / perUnit, true
	}
}

// overGenerations sums OpenTelemetry's counts, which have each collection under the oldest generation that it took.
func overGenerations(label string) func([]*dto.Metric) (float64, bool) {
	return func(samples []*dto.Metric) (sum float64, _ bool) {
		seen := map[string]bool{"": true}
		for _, sample := range samples {
			generation := labelOf(sample, label)
			if seen[generation] {
				return 0, false
			}
			sum += sample.GetUntyped().GetValue()
			seen[generation] = true
		}
		return sum, len(samples) > 0
	}
}

// youngestGeneration reads GC.CollectionCount as prometheus-net gives it: every collection counts for generation 0.
func youngestGeneration(samples []*dto.Metric) (float64, bool) {
	isOlder := func(sample *dto.Metric) bool { return labelOf(sample, "generation") != "0" }
	return onlySample(1)(slices.DeleteFunc(slices.Clone(samples), isOlder))
}
