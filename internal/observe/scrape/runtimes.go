package scrape

import (
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
)

const (
	// The Prometheus Java client's names. It has a summary for each of the JVM's collector beans.
	jvmCollections   = "jvm_gc_collection_seconds"
	jvmPoolAllocated = "jvm_memory_pool_allocated_bytes_total"
	jvmUsedBefore1   = "jvm_memory_bytes_used" // before its version 1
	// Micrometer's. Its summaries appear only with their first collection.
	jvmPauses         = "jvm_gc_pause_seconds"
	jvmConcurrent     = "jvm_gc_concurrent_phase_time_seconds"
	jvmYoungAllocated = "jvm_gc_memory_allocated_bytes_total"
	jvmUsed           = "jvm_memory_used_bytes" // in both
	// jvmAllocated is the java-grpc stack's, and exact at any moment.
	jvmAllocated = "jvm_allocated_bytes_total"
)

// minStepCycles is how many collections a window needs for a counter that moves only at each to be right within a tenth.
const minStepCycles = 10

var jvmNames = []string{
	jvmCollections + "_count", jvmCollections + "_sum", jvmPauses + "_count", jvmPauses + "_sum",
	jvmConcurrent + "_count", jvmConcurrent + "_sum", jvmPoolAllocated, jvmYoungAllocated, jvmAllocated, jvmUsed, jvmUsedBefore1,
}

// A bean is what a series of collections counts and times.
type bean int

const (
	pausedCycles     bean = iota // whole collections, during which the program stands still
	concurrentCycles             // whole collections, timed with the part that runs beside the program
	pausesOnly                   // the pauses within those
	mixedCycles                  // whole collections, whose pauses cannot be told from the rest
)

// beanOf goes by the bean's name, or by the action where an older Micrometer gives no name.
func beanOf(summary string, sample *dto.Metric) bean {
	switch gc, action := labelOf(sample, "gc"), labelOf(sample, "action"); {
	case strings.HasSuffix(gc, " Pauses"), gc == "G1 Concurrent GC", strings.HasSuffix(action, "GC pause"):
		return pausesOnly // G1's, despite its name, has the remark and cleanup pauses
	case strings.HasSuffix(gc, " Cycles"), strings.HasSuffix(action, "GC cycle"), summary == jvmConcurrent:
		return concurrentCycles
	case summary == jvmCollections && (gc == "ZGC" || gc == "ConcurrentMarkSweep"): // before JDK 17
		return mixedCycles
	}
	return pausedCycles
}

// readJVM adds the stats of a JVM, unless the page has given another runtime's or is of several processes.
func readJVM(parsed map[string]*dto.MetricFamily, r *reading) {
	if len(r.stats) > 0 || slices.ContainsFunc(jvmNames, func(name string) bool { return repeats(parsed[name].GetMetric()) }) {
		return
	}
	summaries := []string{jvmCollections}
	if parsed[jvmCollections+"_count"] == nil {
		summaries = []string{jvmPauses, jvmConcurrent}
	}
	if parsed[summaries[0]+"_count"] != nil || parsed[jvmYoungAllocated] != nil {
		readCollections(parsed, summaries, r.stats)
	}
	for _, name := range []string{jvmUsedBefore1, jvmUsed} {
		if used, ok := sumWhere(parsed[name], "area", "heap"); ok {
			r.stats[heapBytes] = used
		}
	}
	if exact, ok := sumWhere(parsed[jvmAllocated], "", ""); ok {
		r.stats[allocatedBytes] = exact
	} else if young, ok := youngAllocated(parsed); ok {
		r.stats[allocatedBytes] = young
		r.allocatesInSteps = true
	}
}

func readCollections(parsed map[string]*dto.MetricFamily, summaries []string, stats map[stat]float64) {
	var counts, seconds [mixedCycles + 1]float64
	var mixed bool
	for _, summary := range summaries {
		for _, sample := range parsed[summary+"_count"].GetMetric() {
			counts[beanOf(summary, sample)] += sample.GetUntyped().GetValue()
			mixed = mixed || beanOf(summary, sample) == mixedCycles
		}
		for _, sample := range parsed[summary+"_sum"].GetMetric() {
			seconds[beanOf(summary, sample)] += sample.GetUntyped().GetValue()
		}
	}
	stats[gcCycles] = counts[pausedCycles] + counts[concurrentCycles] + counts[mixedCycles]
	if !mixed {
		stats[gcPauseS] = seconds[pausedCycles] + seconds[pausesOnly]
	}
}

// youngAllocated reads the exporters' estimate, which is how much Eden grew between collections. A
// collector without an Eden is concurrent, and for those the estimate can be half too high.
func youngAllocated(parsed map[string]*dto.MetricFamily) (float64, bool) {
	if _, hasEden := sumWhere(parsed[jvmUsed], "id", "Eden Space"); hasEden {
		return sumWhere(parsed[jvmYoungAllocated], "", "")
	}
	return sumWhere(parsed[jvmPoolAllocated], "pool", "Eden Space")
}

// sumWhere adds the samples whose label has those last words. With no label it adds all.
func sumWhere(f *dto.MetricFamily, label, words string) (sum float64, found bool) {
	for _, sample := range f.GetMetric() {
		if strings.HasSuffix(" "+labelOf(sample, label), " "+words) {
			sum += sample.GetUntyped().GetValue()
			found = true
		}
	}
	return sum, found
}

// repeats reports whether two samples differ in none of the exporters' labels, and so are of two processes.
func repeats(samples []*dto.Metric) bool {
	seen := map[[6]string]bool{}
	for _, sample := range samples {
		var key [6]string
		for i, label := range [...]string{"gc", "action", "cause", "area", "id", "pool"} {
			key[i] = labelOf(sample, label)
		}
		if seen[key] {
			return true
		}
		seen[key] = true
	}
	return false
}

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

// prom-client's names. It has a series of pauses for each kind of collection.
const (
	nodePauses  = "nodejs_gc_duration_seconds_count"
	nodePausedS = "nodejs_gc_duration_seconds_sum"
	nodeHeap    = "nodejs_heap_size_used_bytes"
)

var nodeNames = []string{nodePauses, nodePausedS, nodeHeap}

// readNode adds the stats of Node.js, unless the page has given another runtime's or is of several processes.
func readNode(parsed map[string]*dto.MetricFamily, stats map[stat]float64) {
	heap, ok := onlySample(1)(parsed[nodeHeap].GetMetric())
	if len(stats) > 0 || !ok {
		return
	}
	stats[heapBytes] = heap
	if paused, ok := sumWhere(parsed[nodePausedS], "", ""); ok {
		// The other kinds are steps within a collection.
		minor, _ := sumWhere(parsed[nodePauses], "kind", "minor")
		major, _ := sumWhere(parsed[nodePauses], "kind", "major")
		stats[gcCycles] = minor + major
		stats[gcPauseS] = paused
	}
}
