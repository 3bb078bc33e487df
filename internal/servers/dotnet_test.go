package servers

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"rpclab/internal/catalog/api"
	"rpclab/internal/deploy/process"
	"rpclab/internal/deploy/runtimes"
	"rpclab/internal/observe/scrape"
	"rpclab/internal/servers/daemon"
)

// dotnetServer is a running stack, and the address of its metrics.
type dotnetServer struct {
	Stack
	address, metrics string
}

func startDotnet(t *testing.T, s Stack, settings ...string) dotnetServer {
	metrics := must(daemon.WithPort("127.0.0.1:0"))
	return dotnetServer{s, launch(t, s, Launch{Metrics: metrics, Settings: pairs(settings...)}), metrics}
}

// says returns what follows a pattern on the metrics page, up to a quote or the line's end.
func (d dotnetServer) says(t *testing.T, pattern string) string {
	response := must(http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet,
		"http://"+d.metrics+"/metrics", nil))))
	defer response.Body.Close()
	return regexp.MustCompile(`(?m)` + pattern + `([^"\n]*)`).FindStringSubmatch(string(must(io.ReadAll(response.Body))))[1]
}

func (d dotnetServer) threads(t *testing.T) int {
	return must(strconv.Atoi(d.says(t, "^dotnet_thread_pool_thread_count ")))
}

// echoes makes that many calls at once, and counts those that succeed.
func (d dotnetServer) echoes(ctx context.Context, n int) int {
	var all sync.WaitGroup
	succeeded := make(chan struct{}, n)
	for range n {
		all.Go(func() {
			request := must(http.NewRequestWithContext(ctx, http.MethodPost, "http://"+d.address+"/echo", strings.NewReader("{}")))
			request.Header.Set("Content-Type", "application/json")
			if response, err := http.DefaultClient.Do(request); err == nil {
				response.Body.Close()
				if response.StatusCode == http.StatusOK {
					succeeded <- struct{}{}
				}
			}
		})
	}
	all.Wait()
	return len(succeeded)
}

func TestDotnetRunsTheCollectorThatIsSet(t *testing.T) {
	for _, gc := range []string{
		"workstation", "server", "workstation-nonconcurrent", "server-nonconcurrent", "workstation-low-latency", "server-low-latency",
	} {
		t.Run(gc, func(t *testing.T) {
			if err := stack("dotnet-kestrel-grpc").FitsCores(pairs("gc="+gc), runtime.NumCPU()); err != nil {
				t.Skip(err)
			}
			if got := startDotnet(t, stack("dotnet-kestrel-grpc"), "gc="+gc).says(t, `,gc="`); got != gc {
				t.Errorf("it runs %s", got)
			}
		})
	}
}

func TestDotnetRefusesAServerCollectorOnOneCore(t *testing.T) {
	s, settings := stack("dotnet-kestrel-grpc"), pairs("gc=server")
	if one, two := s.FitsCores(settings, 1), s.FitsCores(settings, 2); one == nil || two != nil {
		t.Errorf("on one core: %v; on two: %v", one, two)
	}
	need(t, s)
	program := must(runtimes.Command(t.Context(), s, runtimes.Launch{Listen: "127.0.0.1:0", Settings: settings, CPUs: []int{0}}))
	program.CPUs = nil // it is told of one core, which needs no pinning
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := process.Run(ctx, program.Spec); err == nil || !strings.Contains(err.Error(), ".NET runs workstation here") {
		t.Errorf("got %v", err)
	}
}

func TestDotnetHoldsAThreadOnlyWhenBlocking(t *testing.T) {
	// The pool adds about two threads a second past its minimum, and so cannot reach this many by itself.
	calls := 200 + 4*runtime.NumCPU()
	async := startDotnet(t, stack("dotnet-kestrel-json"), "delay=300ms")
	async.echoes(t.Context(), 1) // so that compiling does not pass for the delay
	began := time.Now()
	if ok := async.echoes(t.Context(), calls); ok != calls || time.Since(began) < 250*time.Millisecond || async.threads(t) > calls/2 {
		t.Errorf("%d of %d calls succeeded, in %v on %d threads", ok, calls, time.Since(began), async.threads(t))
	}

	blocking := startDotnet(t, stack("dotnet-kestrel-json"), "delay=1h", "handler=blocking", fmt.Sprint("min-threads=", 2*calls))
	if got := blocking.says(t, `min_threads="`); got != strconv.Itoa(2*calls) {
		t.Errorf("the pool's minimum is %s", got)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	go blocking.echoes(ctx, calls)
	for blocking.threads(t) < calls {
		time.Sleep(50 * time.Millisecond)
		if ctx.Err() != nil {
			t.Fatalf("%d blocked calls have %d threads", calls, blocking.threads(t))
		}
	}
}

func TestDotnetsMiddlewareAndSerializer(t *testing.T) {
	for resolver, c := range map[string]struct {
		settings []string
		layers   int
	}{
		"GeneratedJson":               {nil, 0},
		"DefaultJsonTypeInfoResolver": {[]string{"json=reflection", "middleware=5"}, 5},
	} {
		d := startDotnet(t, stack("dotnet-kestrel-json"), c.settings...)
		if got := d.says(t, `json_resolver="`); got != resolver {
			t.Errorf("with %q the resolver is %s", c.settings, got)
		}
		r := d.RequestWith(d.address, api.CallRecord, awkward())
		refuseHTTP(t, r)
		for _, bad := range []string{`"noon"`, `"2025-01-02"`, `"2025-01-02T03:04:05"`, `"2025-01-02T03:04+01:00"`, `5`} {
			expectStatus(t, r, `{"time":`+bad+`}`, http.StatusBadRequest)
		}
		expect(t, d.Stack, send(t, r), awkward())
		for text, want := range map[string]time.Time{
			`{}`: {}, `{"time":"2025-01-02T03:04:05.999999999+01:00"}`: time.Date(2025, 1, 2, 2, 4, 5, 999999999, time.UTC),
			`{"time":"2025-01-02T03:04:50Z"}`: time.Date(2025, 1, 2, 3, 4, 50, 0, time.UTC),
		} {
			r.Data = []byte(text)
			expect(t, d.Stack, send(t, r), &api.Record{Time: want})
		}
		r.Header = append(r.Header, "x-each-layer: here")
		if response, _ := exchange(t, r, r.Data); len(response.Header.Values("x-each-layer")) != c.layers {
			t.Errorf("with %q the headers are %v", c.settings, response.Header)
		}
	}
}

func TestDotnetAnnouncesItsWindows(t *testing.T) {
	for _, c := range []struct {
		Stack
		settings           []string
		stream, connection uint32
	}{
		{stack("dotnet-kestrel-grpc"), nil, 768 << 10, 1 << 20},
		{stack("dotnet-kestrel-json"), []string{"h2c=true", "http2-window=64KiB"}, 64 << 10, 64 << 10},
	} {
		conn := must(net.Dial("tcp", startStack(t, c.Stack, c.settings...)))
		check(conn.SetDeadline(time.Now().Add(time.Minute)))
		must(io.WriteString(conn, http2.ClientPreface))
		framer := http2.NewFramer(conn, conn)
		check(framer.WriteSettings())
		stream, _ := must(framer.ReadFrame()).(*http2.SettingsFrame).Value(http2.SettingInitialWindowSize)
		connection := 65535 + must(framer.ReadFrame()).(*http2.WindowUpdateFrame).Increment
		conn.Close()
		if stream != c.stream || connection != c.connection {
			t.Errorf("with %q the windows are %d and %d", c.settings, stream, connection)
		}
	}
}

func TestDotnetsCollectionsReachTheProbe(t *testing.T) {
	d := startDotnet(t, stack("dotnet-kestrel-json"))
	request := d.RequestWith(d.address, api.CallEcho, &api.EchoMessage{Message: strings.Repeat("x", 4<<20)})
	const collections = `^dotnet_gc_collections_total\{gc_heap_generation="gen2"\} `
	before := d.says(t, collections)
	watcher := scrape.New(scrape.Config{Metrics: "http://" + d.metrics + "/metrics"})
	if seconds, _ := watcher.Compiled(t.Context()); seconds <= 0 {
		t.Errorf("the compiler took %v s", seconds)
	}
	began := time.Now()
	watcher.Begin(t.Context())
	var sent int64
	for ; sent < 1<<30 && (sent == 0 || d.says(t, collections) == before); sent += 4 << 20 {
		send(t, request)
	}
	send(t, request) // a background collection is counted when it begins
	r, _, errs := watcher.End(t.Context(), began)
	if errs != nil || *r.GCCycles == 0 || *r.GCPauseS <= 0 || *r.AllocatedBytes < 2*sent || r.HeapBytes == 0 {
		t.Errorf("after %d bytes: %s, %v", sent, jsonText(r), errs)
	}
	wantTimedPauses(t, r, began)
}

// The body is never sent, as a server that hangs up on it would race its own answer.
func TestDotnetBoundsTheBody(t *testing.T) {
	conn := must(net.Dial("tcp", startStack(t, stack("dotnet-kestrel-json"))))
	defer conn.Close()
	must(fmt.Fprintf(conn, "POST /echo HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n",
		api.MaxRequestBytes+1))
	if line := must(bufio.NewReader(conn).ReadString('\n')); !strings.HasPrefix(line, "HTTP/1.1 413") {
		t.Errorf("got %q", line)
	}
}
