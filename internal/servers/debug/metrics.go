package debug

import (
	"maps"
	"math"
	"net/http"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
)

// families are client_golang's names, each for the sum of some of the runtime's own.
var families = []struct {
	name, kind string
	sum        []string
}{
	{"go_goroutines", "gauge", []string{"/sched/goroutines:goroutines"}},
	{"go_gc_heap_live_bytes", "gauge", []string{"/gc/heap/live:bytes"}},
	{"go_memstats_alloc_bytes_total", "counter", []string{"/gc/heap/allocs:bytes"}},
	{"go_memstats_mallocs_total", "counter", []string{"/gc/heap/allocs:objects", "/gc/heap/tiny/allocs:objects"}},
	{"go_memstats_heap_alloc_bytes", "gauge", []string{"/memory/classes/heap/objects:bytes"}},
	{"go_memstats_next_gc_bytes", "gauge", []string{"/gc/heap/goal:bytes"}},
	{"go_memstats_stack_inuse_bytes", "gauge", []string{"/memory/classes/heap/stacks:bytes"}},
	{"go_memstats_sys_bytes", "gauge", []string{"/memory/classes/total:bytes"}},
}

// metricsPage writes Prometheus's text format without stopping the world. It keeps its buffers, so
// that reading it adds next to nothing to what it reports.
type metricsPage struct {
	mu      sync.Mutex
	samples []metrics.Sample // those of families in order, and then the scheduler's histogram
	gc      debug.GCStats
	text    []byte
}

func newMetricsPage() *metricsPage {
	p := new(metricsPage)
	for _, family := range families {
		for _, name := range family.sum {
			p.samples = append(p.samples, metrics.Sample{Name: name})
		}
	}
	p.samples = append(p.samples, metrics.Sample{Name: "/sched/latencies:seconds"})
	return p
}

func (p *metricsPage) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	metrics.Read(p.samples)
	debug.ReadGCStats(&p.gc)

	p.text = p.text[:0]
	samples := p.samples
	for _, family := range families {
		var sum uint64
		for range family.sum {
			sum += samples[0].Value.Uint64()
			samples = samples[1:]
		}
		p.write("# TYPE ", family.name, " ", family.kind, "\n")
		p.sample(family.name, float64(sum))
	}
	p.write("# TYPE go_gc_duration_seconds summary\n")
	p.sample("go_gc_duration_seconds_sum", p.gc.PauseTotal.Seconds())
	p.sample("go_gc_duration_seconds_count", float64(p.gc.NumGC))
	p.histogram("go_sched_latencies_seconds", samples[0].Value.Float64Histogram())
	p.counters()

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(p.text)))
	_, _ = w.Write(p.text) // fails only if the client has gone
}

// histogram joins the runtime's buckets into ones that double from 1 µs to 10 s. The runtime keeps
// no sum: as in client_golang, each count stands at the lower end of its bucket.
func (p *metricsPage) histogram(name string, h *metrics.Float64Histogram) {
	p.write("# TYPE ", name, " histogram\n")
	var count, sum float64
	next := 1e-6
	for i, n := range h.Counts {
		count += float64(n)
		sum += float64(n) * max(h.Buckets[i], 0)
		if upper := h.Buckets[i+1]; upper >= next && upper < 10 {
			p.write(name, `_bucket{le="`)
			p.text = strconv.AppendFloat(p.text, upper, 'g', -1, 64)
			p.sample(`"}`, count)
			next = math.Nextafter(2*upper, 0)
		}
	}
	p.sample(name+`_bucket{le="+Inf"}`, count)
	p.sample(name+"_sum", sum)
	p.sample(name+"_count", count)
}

func (p *metricsPage) sample(series string, value float64) {
	p.write(series, " ")
	p.text = append(strconv.AppendFloat(p.text, value, 'f', -1, 64), '\n')
}

func (p *metricsPage) write(pieces ...string) {
	for _, piece := range pieces {
		p.text = append(p.text, piece...)
	}
}

// counters are the process's own, by name.
var counters = struct {
	sync.Mutex
	named map[string]*atomic.Int64
}{named: map[string]*atomic.Int64{}}

// Counter returns the counter of that name, which is on the metrics page from now on.
func Counter(name string) *atomic.Int64 {
	counters.Lock()
	defer counters.Unlock()
	if counters.named[name] == nil {
		counters.named[name] = new(atomic.Int64)
	}
	return counters.named[name]
}

func (p *metricsPage) counters() {
	counters.Lock()
	defer counters.Unlock()
	for _, name := range slices.Sorted(maps.Keys(counters.named)) {
		p.write("# TYPE ", name, " counter\n")
		p.sample(name, float64(counters.named[name].Load()))
	}
}
