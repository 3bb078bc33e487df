package engine

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"rpclab/internal/engine/dial"
	"rpclab/internal/engine/pace"
)

func TestReuseAndMaxCalls(t *testing.T) {
	bothTransports(t, func(t *testing.T, c client) {
		for maxCalls, reused := range map[int]int64{0: 29, 10: 27, 1: 0} {
			var peers sync.Map
			s := serve(t, func(_ http.ResponseWriter, r *http.Request, _ int64) { peers.Store(r.RemoteAddr, nil) })
			r := offer(t, open(t, Config{Client: c, Connections: 1, MaxCalls: maxCalls}, s.address), counted(30, 1))
			r.want(t, 30, 0, 0)
			var used int64
			for range peers.Range {
				used++
			}
			// Connecting is part of a call's latency, but it is no wait for a free connection.
			if r.reused() != reused || used != 30-reused || r.Connections.Opened < used || r.Generator.Waited != 0 {
				t.Errorf("at most %d calls: %d reused, %v opened, %d used, %d waits", maxCalls, r.reused(), r.Addresses, used, r.Generator.Waited)
			}
		}
	})
}

func TestMaxAge(t *testing.T) {
	bothExactly(t, func(t *testing.T, c client) {
		s := serve(t, slow(30*ms))
		p := open(t, Config{Client: c, Connections: 4, MaxAge: 10 * ms}, s.address)
		r := offer(t, p, atRate(10, 500*ms))
		r.want(t, 5, 0, 0)
		if r.Connections.Opened <= 8 || r.Connections.Failed != 0 {
			t.Errorf("links %+v", r.Connections)
		}
		if backoff := inspect(p, func(w *worker) time.Duration { return w.backoff }); backoff != 0 {
			t.Errorf("connections that we ended unused brought a backoff of %v", backoff)
		}
	})
}

// inspect reads the first worker's state on its own goroutine.
func inspect[T any](p *Pool, read func(*worker) T) T {
	value := make(chan T)
	p.workers[0].loop.Post(func() { value <- read(p.workers[0]) })
	return <-value
}

func TestAPoolOpensThoughItsFirstConnectionsDoNotLast(t *testing.T) {
	p := open(t, Config{Client: client{}, Connections: 2 * maxOpening, MaxAge: time.Nanosecond}, serve(t, quick).address)
	if opened := inspect(p, func(w *worker) int64 { return w.tally.Connections.Opened }); opened != 2*maxOpening {
		t.Errorf("%d were opened", opened)
	}
}

func TestAServerThatEndsItsConnectionsInTurn(t *testing.T) {
	bothTransports(t, func(t *testing.T, c client) {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request, n int64) {
			if n%25 == 0 {
				w.Header().Set("Connection", "close") // a GOAWAY in HTTP/2
			}
		})
		r := offer(t, open(t, Config{Client: c, Workers: 2, Connections: 2}, s.address), counted(1000, 16))
		r.want(t, 1000, 0, 0)
		if s.calls.Load() != 1000 || r.Connections.Opened < 10 {
			t.Errorf("%d served, over %v", s.calls.Load(), r.Addresses)
		}
	})
}

// serveFrames runs an HTTP/2 server that gives each new stream to answer.
func serveFrames(t *testing.T, answer func(f *http2.Framer, id uint32) error) string {
	return serveRaw(t, func(conn net.Conn) {
		f := http2.NewFramer(conn, conn)
		_, err := io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
		for err = errors.Join(err, f.WriteSettings()); err == nil; {
			var frame http2.Frame
			frame, err = f.ReadFrame()
			if err == nil && frame.Header().Type == http2.FrameHeaders {
				err = answer(f, frame.Header().StreamID)
			}
		}
	})
}

func writeOK(f *http2.Framer, id uint32) error {
	return f.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: []byte{0x88}, EndHeaders: true, EndStream: true})
}

func TestCallsOutliveAnyNumberOfGoAwaysThatMakeProgress(t *testing.T) {
	address := serveFrames(t, func(f *http2.Framer, id uint32) error {
		if id > 1 {
			return nil
		}
		return errors.Join(writeOK(f, id), f.WriteGoAway(id, http2.ErrCodeNo, nil))
	})
	r := offer(t, open(t, Config{Client: client{shared: true}, Connections: 1}, address), counted(30, 30))
	r.want(t, 30, 0, 0)
	if r.Requests.Resent != 29*30/2 || r.reused() != 0 {
		t.Errorf("%d resent, %d reused", r.Requests.Resent, r.reused())
	}
}

func TestAServerThatRefusesEverythingIsNotHammered(t *testing.T) {
	for status, refuse := range map[string]func(*http2.Framer, uint32) error{
		"stream-reset": func(f *http2.Framer, id uint32) error { return f.WriteRSTStream(id, http2.ErrCodeRefusedStream) },
		"closed":       func(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeNo, nil) },
	} {
		runExactly(t, status, func(t *testing.T) {
			r := offer(t, open(t, Config{Client: client{shared: true}, Connections: 1}, serveFrames(t, refuse)), counted(3, 3))
			r.want(t, 0, 3, 0)
			if r.Statuses[status] != 3 || r.Requests.Resent < 3*maxRefusals || r.Requests.Resent > 3*2*maxRefusals {
				t.Errorf("statuses %v, %d resent", r.Statuses, r.Requests.Resent)
			}
		})
	}
}

func TestAServerThatDropsEachConnectionDoesNotMakeUsSpin(t *testing.T) {
	t.Parallel()
	bothTransports(t, func(t *testing.T, c client) {
		t.Parallel()
		var accepted atomic.Int64
		address := serveRaw(t, func(conn net.Conn) {
			accepted.Add(1)
			if c.shared {
				_ = http2.NewFramer(conn, nil).WriteSettings()
				_, _ = conn.Read(make([]byte, 1000)) // the preface
			}
			_, _ = conn.Read(make([]byte, 1000))
		})
		r := offer(t, open(t, Config{Client: c, Connections: 1}, address), Load{Shape: pace.Steady(1, 500*ms)}.within(500*ms))
		if maximum := 10 + int64(r.Elapsed/maxBackoff); r.Requests.OK != 0 || r.Requests.Due() == 0 || accepted.Load() > maximum {
			t.Errorf("%+v over %d connections in %v", r.Requests, accepted.Load(), r.Elapsed)
		}
	})
}

func TestAServerThatGoesDownAndComesBack(t *testing.T) {
	t.Parallel()
	bothTransports(t, func(t *testing.T, c client) {
		// No other test can take a Unix socket's place while it is away.
		path := t.TempDir() + "/s"
		start := func() *server {
			listener, err := net.Listen("unix", path)
			if err != nil {
				t.Fatal(err)
			}
			return serveOn(t, listener, http.HTTP2Config{}, quick)
		}
		s := start()
		p := open(t, Config{Client: c, Connections: 2}, "unix:"+path)
		offer(t, p, counted(10, 2)).want(t, 10, 0, 0)
		s.Close()
		eventually(t, "the pool notices", func() bool { return inspect(p, func(w *worker) int { return len(w.all) }) == 0 })

		r := offer(t, p, atRate(1000, 200*ms))
		r.want(t, 0, 200, 0)
		if maximum := 2 * (10 + int64(r.Elapsed/maxBackoff)); r.Histograms.Latency.Count() != 0 || r.Connections.Failed == 0 || r.Connections.Failed > maximum || !strings.Contains(r.ConnectFailure, path) {
			t.Errorf("%d latencies, links %+v", r.Histograms.Latency.Count(), r.Connections)
		}
		eventually(t, "no attempt is under way", func() bool { return inspect(p, func(w *worker) int { return w.opening }) == 0 })
		s = start()
		offer(t, p, counted(10, 2)).want(t, 10, 0, 0)
		if s.calls.Load() != 10 {
			t.Errorf("%d served", s.calls.Load())
		}
	})
}

func TestOpenSaysWhyNoConnectionIsReady(t *testing.T) {
	for want, handle := range map[string]func(net.Conn){
		"said nothing in 200ms": func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) },
		"in HTTP/1.1": func(conn net.Conn) {
			_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
			_, _ = io.Copy(io.Discard, conn)
		},
	} {
		config := dial.Config{Hosts: []string{serveRaw(t, handle)}}
		if strings.Contains(want, "200ms") {
			config.Timeout = 200 * ms
		}
		_, err := tryOpen(t, Config{Client: client{shared: true}, Endpoint: endpoint(t, config), Workers: 2, Connections: 4})
		if !errors.As(err, new(*SetUpError)) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := tryOpen(t, Config{Client: client{}}, "unix:"+t.TempDir()+"/none"); !errors.As(err, new(*dial.Error)) {
		t.Errorf("got %v", err)
	}
}

func TestCallsWaitForAFreeStream(t *testing.T) {
	exactly(t, func(t *testing.T) {
		s := serveOn(t, listen(t, ""), http.HTTP2Config{MaxConcurrentStreams: 3}, slow(20*ms))
		r := offer(t, open(t, Config{Client: client{shared: true}, Connections: 2}, s.address), counted(30, 30))
		r.want(t, 30, 0, 0)
		if r.Connections.StreamLimit != 3 || s.peak() != 6 || r.Generator.Waited != 24 || duration(r.Generator.WaitS) != 6*(20+40+60+80)*ms || r.Latency.Max != 100 {
			t.Errorf("limit %d, at most %d in flight, %d calls waited %.2f s", r.Connections.StreamLimit, s.peak(), r.Generator.Waited, r.Generator.WaitS)
		}
	})
}

func TestCallsAreCountedByAddress(t *testing.T) {
	bothTransports(t, func(t *testing.T, c client) {
		a, b := serve(t, quick), serve(t, quick)
		p := open(t, Config{Client: c, Workers: 2, Connections: 4}, a.address, "unix:"+t.TempDir()+"/dead", b.address)
		r := offer(t, p, atRate(1000, 200*ms))
		r.want(t, 200, 0, 0)
		for _, s := range []*server{a, b} {
			if r.Addresses[s.address].Requests != s.calls.Load() || s.calls.Load() == 0 || r.Addresses[s.address].Connections != 2 {
				t.Errorf("%s served %d; got %v", s.address, s.calls.Load(), r.Addresses)
			}
		}
	})
}

func TestLoadFollowsANamesAddresses(t *testing.T) {
	bothTransports(t, func(t *testing.T, c client) {
		a := serve(t, quick)
		_, port, _ := net.SplitHostPort(a.address)
		second, err := net.Listen("tcp", "127.0.0.2:"+port)
		if err != nil {
			t.Skip("this machine has no second loopback address:", err)
		}
		b := serveOn(t, second, http.HTTP2Config{}, quick)
		both := []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("127.0.0.2")}
		answer := both[:1]
		e := endpoint(t, dial.Config{Hosts: []string{"shop.test:" + port}, Lookup: func(context.Context, string) ([]netip.Addr, error) { return answer, nil }})
		p := open(t, Config{Client: c, Endpoint: e, Connections: 4, Rebalance: 10 * ms})
		linksTo := func(s *server) int {
			return inspect(p, func(w *worker) (n int) {
				for c := range w.all {
					if c.link.Address() == s.address {
						n++
					}
				}
				return n
			})
		}
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			eventually(t, "the load begins", func() bool { return a.calls.Load() > 0 })
			answer = both
			err = e.Refresh(ctx)
			eventually(t, "the new address gets its half", func() bool { return linksTo(a) == 2 && linksTo(b) == 2 && b.calls.Load() > 0 })
			answer = both[1:]
			err = errors.Join(err, e.Refresh(ctx))
			eventually(t, "the lost address is left", func() bool { return linksTo(a) == 0 && linksTo(b) == 4 })
		}()
		r := offerUntil(ctx, t, p, atRate(500, time.Hour))
		r.want(t, a.calls.Load()+b.calls.Load(), 0, 0)
		if err != nil || r.Addresses[b.address].Requests != b.calls.Load() {
			t.Errorf("carried %v (%v)", r.Addresses, err)
		}
	})
}
