package scrape

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestDotnetsNames(t *testing.T) {
	// At step n there were 7n collections, of which 3n took generation 1 and n took generation 2.
	page := func(format string, n int) string {
		var pairs []string
		for name, value := range map[string]int{"ONLY0": 4, "ONLY1": 2, "ALL0": 7, "ALL1": 3, "GEN2": 1, "NANOS": 250e6,
			"BYTES": 1000, "HEAP": 50} {
			pairs = append(pairs, name, fmt.Sprint(n*value))
		}
		return strings.NewReplacer(append(pairs, "SECONDS", fmt.Sprint(0.25*float64(n)))...).Replace(format) + "\n"
	}
	for exporter, c := range map[string]struct {
		format string
		heap   uint64
	}{
		"OpenTelemetry": {`# TYPE dotnet_gc_collections_total counter
dotnet_gc_collections_total{otel_scope_name="System.Runtime",gc_heap_generation="gen2"} GEN2 1735689600000
dotnet_gc_collections_total{otel_scope_name="System.Runtime",gc_heap_generation="gen1"} ONLY1 1735689600000
dotnet_gc_collections_total{otel_scope_name="System.Runtime",gc_heap_generation="gen0"} ONLY0 1735689600000
dotnet_gc_heap_total_allocated_bytes_total{otel_scope_name="System.Runtime"} BYTES 1735689600000
dotnet_gc_pause_time_seconds_total{otel_scope_name="System.Runtime"} SECONDS 1735689600000
# EOF`, 0},
		"OpenTelemetry on .NET 8": {`process_runtime_dotnet_gc_collections_count_total{generation="gen2"} GEN2
process_runtime_dotnet_gc_collections_count_total{generation="gen1"} ONLY1
process_runtime_dotnet_gc_collections_count_total{generation="gen0"} ONLY0
process_runtime_dotnet_gc_objects_size_bytes HEAP
process_runtime_dotnet_gc_allocations_size_bytes_total BYTES
process_runtime_dotnet_gc_duration_nanoseconds_total NANOS`, 150},
		"prometheus-net": {`dotnet_collection_count_total{generation="1"} ALL1
dotnet_collection_count_total{generation="0"} ALL0
dotnet_collection_count_total{generation="2"} GEN2
dotnet_total_memory_bytes HEAP
system_runtime_dotnet_gc_heap_total_allocated BYTES
system_runtime_dotnet_gc_pause_time SECONDS`, 150},
	} {
		t.Run(exporter, func(t *testing.T) {
			r, _, errs := watch(t, New(Config{Metrics: pages(t, page(c.format, 1), page(c.format, 3))}), 0)
			wantErrors(t, errs)
			if *r.GCCycles != 14 || math.Abs(*r.GCPauseS-0.5) > 1e-9 || *r.AllocatedBytes != 2000 || r.HeapBytes != c.heap ||
				r.AllocatedObjects != nil {
				t.Errorf("got %d cycles, %v s, %d bytes and %+v", *r.GCCycles, *r.GCPauseS, *r.AllocatedBytes, r)
			}
		})
	}
}

func TestSeveralDotnetProcessesAreNotSummed(t *testing.T) {
	const one = `dotnet_gc_collections_total{pod="P",gc_heap_generation="gen0"} 1
dotnet_collection_count_total{pod="P",generation="0"} 1
dotnet_gc_pause_time_seconds_total{pod="P"} 1
`
	if r, _, _ := watch(t, New(Config{Metrics: pages(t, one+strings.ReplaceAll(one, "P", "Q"))}), 0); r != nil {
		t.Errorf("got %+v", r)
	}
}

func TestCompiledReadsTheJITsTime(t *testing.T) {
	for page, want := range map[string]float64{
		"up 1\ndotnet_jit_compilation_time_seconds_total{otel_scope_name=\"System.Runtime\"} 1.5\n": 1.5,
		"up 1\nprocess_runtime_dotnet_jit_compilation_time_nanoseconds_total 2500000000\n":          2.5,
		"up 1\n": 0, "<html>": 0,
	} {
		if got, ok := New(Config{Metrics: pages(t, page)}).Compiled(t.Context()); got != want || ok != (want > 0) {
			t.Errorf("%q: got %v, %v", page, got, ok)
		}
	}
}
