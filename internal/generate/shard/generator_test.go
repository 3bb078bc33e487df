package shard

import (
	"bufio"
	"context"
	"errors"
	"net"
	nethttp "net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"rpclab/internal/engine/pace"
	"rpclab/internal/generate"
	"rpclab/internal/generate/fleet"
	"rpclab/internal/keys"
	"rpclab/internal/protocol/http"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/internal/testserver"
	"rpclab/load"
	"rpclab/result"
)

// inProcess launches shards as goroutines, each behind a pipe.
type inProcess struct {
	job   string
	links []*pipe
	ended sync.WaitGroup
}

type pipe struct {
	net.Conn
	// signal does to its shard what SIGTERM does.
	signal context.CancelFunc
}

func (*pipe) Name() string                { return "a pipe" }
func (*pipe) Cause(context.Context) error { return errors.New("it was evicted") }

func (l *inProcess) Launch(_ context.Context, n int, _ func(string)) (links []fleet.Link, _ error) {
	for range n {
		near, far := net.Pipe()
		ctx, signal := context.WithCancel(context.Background())
		l.ended.Go(func() {
			defer far.Close()
			_ = Serve(ctx, l.job, far, far, read)
		})
		l.links = append(l.links, &pipe{near, signal})
		links = append(links, l.links[len(l.links)-1])
	}
	return links, nil
}

func (l *inProcess) Close() error {
	for _, link := range l.links {
		link.Close()
	}
	l.ended.Wait()
	return nil
}

func read(in scenario.Input) (*scenario.Scenario, error) {
	in.Protocols = spec.Protocols{http.Driver.Protocol}
	return scenario.New(in)
}

// rig makes the generators of a scenario's targets, local or sharded.
type rig struct {
	*testing.T
	scenario *scenario.Scenario
	shards   *Shards // nil for a local generator
}

// newRig takes the flags as names and values in turn.
func newRig(t *testing.T, shards int, urls []string, flags ...string) *rig {
	in := scenario.Input{Targets: urls}
	for i := 0; i < len(flags); i += 2 {
		in.Flags = append(in.Flags, keys.Flag(flags[i], flags[i+1]))
	}
	s, err := read(in)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, scenario: s}
	if shards == 0 {
		return r
	}
	job, err := fleet.EncodeJob(in)
	r.must(err)
	launcher := &inProcess{job: filepath.Join(t.TempDir(), "job.json")}
	r.must(os.WriteFile(launcher.job, job, 0o600))
	r.shards = &Shards{Launcher: launcher, Count: shards}
	t.Cleanup(func() { r.must(r.shards.Close()) })
	r.must(r.shards.Start(t.Context(), nil))
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) want(what string, got, want any) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig) plan(target int) generate.Plan {
	given := r.scenario.Targets[target]
	return generate.Plan{
		Groups: []generate.Group{{Group: given.Groups[0], Driver: &http.Driver}}, Secrets: given.Secrets,
		Origin: generate.Origin{Target: target}, Cores: generate.Cores{Workers: 2},
	}
}

func (r *rig) connect(p generate.Plan) generate.Generator {
	var g generate.Generator
	if r.shards == nil {
		g = load.NewGenerator(p)
	} else {
		g = r.shards.NewGenerator(p)
	}
	r.Cleanup(g.Close)
	// The context of one step must not matter to the next.
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	r.must(g.Connect(ctx))
	return g
}

func (r *rig) measure(g generate.Generator, w generate.Window) *result.Trial {
	r.Helper()
	summary, err := g.Offer(r.Context(), w)
	r.must(err)
	m, err := g.Record(r.Context())
	r.must(err)
	r.want("the summary's counts", summary.Requests, m.Trial.Requests)
	return m.Trial
}

// both runs a test of the interface on each implementation.
func both(t *testing.T, test func(t *testing.T, shards int)) {
	t.Parallel()
	t.Run("local", func(t *testing.T) { test(t, 0) })
	t.Run("sharded", func(t *testing.T) { test(t, 2) })
}

// onCall returns a server that does something as call n arrives.
func onCall(t *testing.T, n int64, task func()) *testserver.Server {
	return testserver.HTTP{Handle: func(_ nethttp.ResponseWriter, _ *nethttp.Request, call testserver.Call) {
		if call.Number == n {
			task()
		}
	}}.Start(t)
}

func TestSeveralGeneratorsAreLoadedInTurn(t *testing.T) {
	both(t, func(t *testing.T, shards int) {
		servers := []*testserver.Server{testserver.HTTP{}.Start(t), testserver.HTTP{}.Start(t)}
		r := newRig(t, shards, []string{servers[0].URL + "/{{counter}}", servers[1].URL + "/{{counter}}"},
			"rate", "1000", "duration", "20ms", "connections", "2")
		generators := []generate.Generator{r.connect(r.plan(0)), r.connect(r.plan(1))}
		var sent [2]int64
		for _, turn := range []int{0, 1, 1, 0} {
			sent[turn] += r.measure(generators[turn], generate.Window{}).Requests.OK
			r.want("the servers' counts", [2]int64{servers[0].Calls(), servers[1].Calls()}, sent)
		}
		r.want("the calls", sent, [2]int64{40, 40})
		for _, server := range servers {
			paths := map[string]bool{}
			for _, call := range server.Seen() {
				paths[call.Path] = true
			}
			r.want("connections, and distinct numbers", []int{int(server.Connections()), len(paths)}, []int{2, 40})
		}
	})
}

func TestAWarmupIsCountedApartAndALoadCanChange(t *testing.T) {
	both(t, func(t *testing.T, shards int) {
		server := testserver.HTTP{}.Start(t)
		r := newRig(t, shards, []string{server.URL}, "rate", "1000")
		p := r.plan(0)
		p.Warmup = 10 * time.Millisecond
		g := r.connect(p)
		_, err := generate.Warmup{}.Run(t.Context(), g, &p)
		r.must(err)
		loads := []spec.Load{{Shape: pace.Steady(2000, 15*time.Millisecond), Open: true, MaxInFlight: 100}}
		first := r.measure(g, generate.Window{Loads: loads})
		second := r.measure(g, generate.Window{})
		r.want("the warm-ups", []int64{first.WarmupRequests, second.WarmupRequests}, []int64{10, 0})
		r.want("the calls", []int64{first.Requests.OK, second.Requests.OK, server.Calls()}, []int64{30, 30, 70})
		r.want("the rate, and the plan's", []float64{second.Load.Rate, p.Groups[0].Shape.Peak()}, []float64{2000, 1000})
	})
}

func TestAWindowIsWatchedFromItsStartUntilItIsStopped(t *testing.T) {
	both(t, func(t *testing.T, shards int) {
		server := testserver.HTTP{}.Start(t)
		r := newRig(t, shards, []string{server.URL}, "rate", "200", "duration", "1m")
		g := r.connect(r.plan(0))
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		// The load stops once both kinds of update have shown a success.
		var awaited sync.WaitGroup
		awaited.Add(2)
		go func() {
			awaited.Wait()
			stop()
		}()
		progressed := sync.OnceFunc(awaited.Done)
		saved := sync.OnceFunc(awaited.Done)
		var totals generate.Totals
		start := generate.Start{At: time.Now().Add(20 * time.Millisecond)}
		summary, err := g.Offer(ctx, generate.Window{
			Start: start, PartialEvery: 50 * time.Millisecond,
			Ready: func() { r.want("calls before Ready", server.Calls(), int64(0)) },
			Began: func(t generate.Totals) { totals = t },
			Progress: func(p generate.Progress) {
				if p.Requests.OK > 0 {
					progressed()
				}
			},
			Partial: func(m *generate.Measurement) {
				if m.Trial.Interrupted && m.Trial.Requests.OK > 0 {
					saved()
				}
			},
		})
		r.must(err)
		m, err := g.Record(ctx)
		r.must(err)
		counted, _ := totals()
		r.want("interrupted, and before its time", []bool{m.Trial.Interrupted, summary.StartedAt.Before(start.At)}, []bool{true, false})
		r.want("the trial's and the totals' calls", []int64{m.Trial.Requests.OK, counted.OK}, []int64{server.Calls(), server.Calls()})
		r.want("the addresses", slices.Compact(summary.Addresses), []string{server.Address})
	})
}

func TestConnectionsAreHeld(t *testing.T) {
	both(t, func(t *testing.T, shards int) {
		server := testserver.HTTP{}.Start(t)
		r := newRig(t, shards, []string{server.URL}, "hold-connections", "9", "duration", "10ms")
		g := r.connect(r.plan(0))
		r.want("connections before Hold", server.Connections(), int64(0))
		r.must(g.Hold(t.Context(), time.Time{}, nil))
		standing, err := g.Standing(t.Context())
		r.must(err)
		held := r.measure(g, generate.Window{}).Held
		r.want("held connections", []int64{standing, held.Standing, held.AtEnd, server.Connections()}, []int64{9, 9, 9, 9})
	})
}

func TestTheLoadGoesToAProxyAndTokensAreKnown(t *testing.T) {
	both(t, func(t *testing.T, shards int) {
		const token = "sesame-0123456789"
		file := filepath.Join(t.TempDir(), "token")
		server := testserver.HTTP{}.Start(t)
		proxy := testserver.HTTP{}.Start(t)
		if err := os.WriteFile(file, []byte(token), 0o600); err != nil {
			t.Fatal(err)
		}
		r := newRig(t, shards, []string{server.URL}, "requests", "4", "concurrency", "2", "header", "x-key: {{file `"+file+"`}}")
		p := r.plan(0)
		p.Origin.Proxied = true
		p.Groups[0].Direct = new(p.Groups[0].Connection)
		p.Groups[0].Addresses = []string{proxy.Address}
		g := r.connect(p)
		r.measure(g, generate.Window{})
		r.want("calls to the server and to the proxy", []int64{server.Calls(), proxy.Calls()}, []int64{0, 4})
		r.want("a log that repeats the token", g.Secrets().Hide("bad "+token), "bad [redacted]")
	})
}

func TestAMisconfiguredLoadStopsAndHasNoMeasurement(t *testing.T) {
	both(t, func(t *testing.T, shards int) {
		server := testserver.HTTP{TLS: testserver.NewCertificates(t).Server}.Start(t)
		r := newRig(t, shards, []string{"http://" + server.Address}, "rate", "100", "duration", "1m")
		g := r.connect(r.plan(0))
		_, offered := g.Offer(t.Context(), generate.Window{})
		m, recorded := g.Record(t.Context())
		if m != nil || !errors.As(offered, new(generate.Misconfigured)) || !errors.As(recorded, new(generate.Misconfigured)) {
			t.Errorf("got %v, then %v and %v", offered, m, recorded)
		}
	})
}

func TestALostShardStopsTheOthersWhoseCallsAreKept(t *testing.T) {
	t.Parallel()
	for lost, end := range []func(*pipe){func(p *pipe) { p.signal() }, func(p *pipe) { p.Close() }} {
		victim := make(chan *pipe, 1)
		server := onCall(t, 10, func() { end(<-victim) })
		r := newRig(t, 2, []string{server.URL}, "rate", "500", "duration", "1m")
		victim <- r.shards.Launcher.(*inProcess).links[1]
		g := r.connect(r.plan(0))
		_, offered := g.Offer(t.Context(), generate.Window{})
		m, recorded := g.Record(t.Context())
		for _, err := range []error{offered, recorded} {
			if err == nil || !strings.Contains(err.Error(), "shard 1 (a pipe): it was evicted") {
				t.Errorf("got %v", err)
			}
		}
		r.want("the shards that are lost, and those that count", []int{m.LostShards, len(m.Trial.Merged.Shards)}, []int{lost, 2 - lost})
		r.want("interrupted, and told", []bool{m.Trial.Interrupted, strings.Contains(m.Incomplete, "evicted")}, []bool{true, true})
		if lost == 0 {
			r.want("the calls, with those of the shard that got a signal", m.Trial.Requests.OK, server.Calls())
		}
	}
}

func TestAShardRefusesWhatItCannotFollow(t *testing.T) {
	r := newRig(t, 1, []string{testserver.HTTP{}.Start(t).URL})
	p := r.plan(0)
	p.Origin.Target = 7
	g := r.shards.NewGenerator(p)
	if err := g.Connect(t.Context()); err == nil || !strings.Contains(err.Error(), errDiffers.Error()) {
		t.Errorf("a target that it lacks: %v", err)
	}
	if _, err := g.Offer(t.Context(), generate.Window{}); err == nil || !strings.Contains(err.Error(), errOutOfTurn.Error()) {
		t.Errorf("a load without a connection: %v", err)
	}
}

func FuzzAnOrderToAShardWithoutGenerators(f *testing.F) {
	f.Add(`{"Kind": "connect", "Plan": {"Remote": true, "Origin": {"Target": -1}}}`)
	f.Add(`{"Kind": "connect"}`)
	f.Add(`{"Kind": "hello"}`)
	f.Add(`{"Kind": "offer", "Window": {}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var o order
		if readLine(bufio.NewReader(strings.NewReader(text+"\n")), &o, &o.Kind) != nil || o.Kind == kindClock {
			return
		}
		// With no target it has nowhere to connect to, and with its cores taken it pins nothing.
		w := &worker{scenario: &scenario.Scenario{}, cores: generate.Cores{Workers: 1}, open: map[int]*local{}}
		if _, err := w.obey(t.Context(), &o, nil); err == nil {
			t.Error("it was obeyed")
		}
	})
}
