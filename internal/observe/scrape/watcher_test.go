package scrape

import (
	"expvar"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rpclab/internal/servers/debug"
	"rpclab/result"
)

func serve(t *testing.T, h http.HandlerFunc) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

func pprofMux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}

// pages serves each in turn, and the last from then on.
func pages(t *testing.T, all ...string) string {
	var asked atomic.Int64
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, all[min(int(asked.Add(1)), len(all))-1])
	})
}

// watch takes a window with that many readings between its first and its last.
func watch(t *testing.T, w *Watcher, between int) (*result.Runtime, result.TimeSeriesSet, []error) {
	w.interval = time.Hour
	w.Begin(t.Context())
	for range between {
		w.read(t.Context(), during, w.metrics)
	}
	return w.End(t.Context(), time.Now())
}

func wantErrors(t *testing.T, errs []error, parts ...string) {
	t.Helper()
	if !slices.EqualFunc(errs, parts, func(err error, part string) bool { return strings.Contains(err.Error(), part) }) {
		t.Errorf("the errors are %q, want %q", errs, parts)
	}
}

var kept []byte

func TestEverySourceAgreesWithTheRuntime(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer debug.Serve(l).Close()
	stack := "http://" + l.Addr().String()
	withVars := pprofMux()
	withVars.Handle("/debug/vars", expvar.Handler())
	for sources, config := range map[string]Config{
		"prometheus":        {Metrics: stack},
		"prometheus expvar": {Metrics: stack, Pprof: stack},
		"expvar":            {Metrics: serve(t, withVars.ServeHTTP) + "/debug/vars"},
		"expvar pprof":      {Pprof: serve(t, withVars.ServeHTTP) + "/debug/pprof"},
		"pprof":             {Pprof: serve(t, pprofMux().ServeHTTP) + "/debug/pprof/"},
	} {
		t.Run(sources, func(t *testing.T) {
			w := New(config)
			w.interval = 5 * time.Millisecond
			for range 2 {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				w.Begin(t.Context())
				origin := time.Now()
				for range 5 {
					kept = make([]byte, 8<<20)
					runtime.GC()
				}
				r, _, errs := w.End(t.Context(), origin)
				length := time.Since(origin).Seconds()
				runtime.ReadMemStats(&after)

				wantErrors(t, errs)
				if got := strings.Join(r.Sources, " "); got != sources {
					t.Errorf("the sources are %s", got)
				}
				within := func(name string, got, minimum, maximum float64) {
					if got < minimum || got > maximum {
						t.Errorf("%s is %v, want %v to %v", name, got, minimum, maximum)
					}
				}
				within("cycles", float64(*r.GCCycles), 5, float64(after.NumGC-before.NumGC))
				within("pause", *r.GCPauseS, 1e-9, float64(after.PauseTotalNs-before.PauseTotalNs+1)/1e9)
				within("bytes", float64(*r.AllocatedBytes), 40<<20, float64(after.TotalAlloc-before.TotalAlloc+1<<20))
				within("objects", float64(*r.AllocatedObjects), 5, float64(after.Mallocs-before.Mallocs+10_000))
				within("heap", float64(r.HeapBytes), 8<<20, float64(after.Sys))
				within("stacks", float64(r.StackBytes), 1, float64(after.Sys))
				if allocated := r.TimeSeries[result.SeriesAllocated]; allocated.Values[0] != 0 || allocated.AtS[0] > 0 ||
					allocated.Values[len(allocated.Values)-1] != float64(*r.AllocatedBytes) {
					t.Errorf("the series is %+v", allocated)
				}
				if sources != "expvar" {
					within("goroutines", float64(r.Goroutines), 3, 100)
				}
				if sources != "prometheus" {
					within("pauses", float64(len(r.GCPauses)), 5, 64)
					within("timed pauses", float64(r.GCPauseTimes.Count()), 5, float64(after.NumGC-before.NumGC))
					within("their sum", r.GCPauseTimes.Sum(), 1e-9, float64(after.PauseTotalNs-before.PauseTotalNs+1)/1e9)
					within("the last pause", r.GCPauses[len(r.GCPauses)-1].AtS, 0, length)
				}
			}
		})
	}
}

func TestClientGolangsNames(t *testing.T) {
	page := func(cycles, fast, slow int) string {
		return fmt.Sprintf(`# HELP go_gc_duration_seconds A summary.
# TYPE go_gc_duration_seconds summary
go_gc_duration_seconds{quantile="0.5"} 4e-05
go_gc_duration_seconds_sum %g
go_gc_duration_seconds_count %d
go_goroutines{app="a"} 7
go_gc_heap_live_bytes 1.5e+06
go_memstats_heap_alloc_bytes{process="1"} 1
go_memstats_heap_alloc_bytes{process="2"} 2
# TYPE go_sched_latencies_seconds histogram
go_sched_latencies_seconds_bucket{le="0.001"} %d
go_sched_latencies_seconds_bucket{le="0.25"} %d
go_sched_latencies_seconds_bucket{le="+Inf"} %[4]d
`, float64(cycles)/4, cycles, fast, fast+slow)
	}
	r, _, errs := watch(t, New(Config{Metrics: pages(t, page(4, 9000, 0), page(6, 9090, 10))}), 0)
	wantErrors(t, errs)
	if *r.GCCycles != 2 || *r.GCPauseS != 0.5 || r.Goroutines != 7 || r.HeapLiveBytes != 1.5e6 || r.HeapBytes != 0 ||
		r.AllocatedBytes != nil || *r.Scheduler != (result.SchedulerLatency{P50: 1, P99: 250}) {
		t.Errorf("got %+v and %+v", r, r.Scheduler)
	}

	r, _, errs = watch(t, New(Config{Metrics: pages(t, page(4, 0, 0), page(1, 0, 0), page(9, 0, 0))}), 1)
	wantErrors(t, errs, "counters fell")
	if r.GCCycles != nil || r.TimeSeries[result.SeriesGCCycles] != nil {
		t.Errorf("after a restart got %+v", r)
	}
	r, _, errs = watch(t, New(Config{Metrics: pages(t, page(4, 0, 0), page(5, 0, 0), "<html>")}), 1)
	wantErrors(t, errs, "neither Prometheus")
	if r.GCCycles != nil || r.TimeSeries[result.SeriesGCCycles] != nil || r.Goroutines != 7 {
		t.Errorf("without a last reading got %+v", r)
	}
}

func TestPauses(t *testing.T) {
	origin := time.Now()
	for skew, want := range map[time.Duration]int{0: maxPauses, 3 * time.Second: 0, -3 * time.Second: 0} {
		ring := &pauseRing{cycles: 300, lengths: make([]uint64, ringSize), at: make([]uint64, ringSize)}
		for n := 201; n <= 300; n++ { // across the ring's end
			ring.lengths[(n-1)%ringSize] = uint64(n) * 1000
			ring.at[(n-1)%ringSize] = uint64(origin.Add(skew + time.Duration(n)*time.Millisecond).UnixNano())
		}
		p := pauses{cycles: 200, asked: origin}
		p.add(&reading{pauses: ring, answered: origin.Add(time.Second)}, last)
		spans := p.spans(origin)
		if len(spans) != want || p.missed || p.total != 25050*time.Microsecond {
			t.Fatalf("with a skew of %v, got %d pauses of %v", skew, len(spans), p.total)
		}
		if want > 0 && (spans[0].DurationS != 237e-6 || math.Abs(spans[0].AtS-(0.237-237e-6)) > 1e-9) {
			t.Errorf("the first is %+v", spans[0])
		}
	}
}

func TestFaultsAreBoundedAndKeepCredentials(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect to another host was followed") })
	for name, c := range map[string]struct {
		answer   http.HandlerFunc
		want     fault
		remember bool
	}{
		"hang": {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, errHangs, false},
		"stall": {func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}, errHangs, false},
		"endless": {func(w http.ResponseWriter, _ *http.Request) {
			for chunk, err := make([]byte, 1<<20), error(nil); err == nil; {
				_, err = w.Write(chunk)
			}
		}, errHuge, true},
		"html":     {func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>hunter2") }, errNotMetrics, true},
		"json":     {func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"memstats": 1}`) }, errNoMemStats, true},
		"missing":  {http.NotFound, errNotFound, false},
		"dropped":  {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, errUnreachable, false},
		"redirect": {http.RedirectHandler(elsewhere, http.StatusFound).ServeHTTP, errElsewhere, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var asked atomic.Int64
			address := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if _, password, _ := r.BasicAuth(); password != "hunter2" {
					t.Error("the password was not sent")
				}
				asked.Add(1)
				c.answer(w, r)
			})
			w := New(Config{Metrics: strings.Replace(address, "//", "//me:hunter2@", 1) + "/metrics?token=hunter2"})
			for range 2 {
				r, _, errs := watch(t, w, 2)
				if r != nil || len(errs) != 1 || errs[0].Error() != "the metrics page "+string(c.want) {
					t.Errorf("got %+v and %q", r, errs)
				}
			}
			if n := asked.Load(); n > 2 || c.remember && n != 1 {
				t.Errorf("it was asked for %d times", n)
			}
		})
	}
}

func TestACostlyPageIsReadLessOften(t *testing.T) {
	w := New(Config{Metrics: pages(t, "go_goroutines 1\n"+strings.Repeat("other 1\n", 1<<17))})
	r := w.metrics.read(t.Context(), w.client, first, time.Second)
	if r.lines != 1 || w.metrics.rest < 32*time.Second {
		t.Errorf("%d lines were parsed, and it rests for %v", r.lines, w.metrics.rest)
	}
}

func TestAddresses(t *testing.T) {
	for typed, want := range map[string]string{
		"http://127.0.0.1:6060":             "http://127.0.0.1:6060/debug/vars",
		"http://127.0.0.1:6060/":            "http://127.0.0.1:6060/debug/vars",
		"http://[::1]:6060":                 "http://[::1]:6060/debug/vars",
		"http://localhost:6060/debug/pprof": "http://localhost:6060/debug/vars",
		"https://a:b@localhost/app?k=v":     "https://a:b@localhost/app/debug/vars?k=v",
		"http://localhost/admin/pprof/":     "http://localhost/admin/vars",
	} {
		if got := New(Config{Pprof: typed}).vars.url.String(); got != want {
			t.Errorf("beside %s is %s, want %s", typed, got, want)
		}
	}
}
