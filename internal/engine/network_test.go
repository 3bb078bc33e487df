package engine

import (
	"crypto/tls"
	"net"
	"net/http"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quic-go/quic-go/http3"

	"rpclab/internal/engine/dial"
	"rpclab/internal/protocol"
	"rpclab/internal/testserver"
	"rpclab/internal/wire"
	"rpclab/internal/wire/h2"
	"rpclab/internal/wire/h3"
	"rpclab/result"
)

// handshakeDelay is how long a secured server takes over each handshake.
const handshakeDelay = 100 * ms

type quicClient struct{ client }

func (c quicClient) NewWorker() protocol.Worker {
	requests := []wire.Request{{Head: &wire.Head{Method: "GET", Scheme: "https", Authority: "shop.test", Path: "/0"}}}
	return h3.NewWorker(func() wire.Exchange { return &exchange{client: &c.client, requests: requests} })
}

// serveSecured returns a pool's configuration for a server with that protocol under TLS.
func serveSecured(t *testing.T, alpn string, handle handler) Config {
	certs := testserver.NewCertificates(t)
	secured := certs.Server.Clone()
	secured.NextProtos = []string{alpn}
	secured.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		time.Sleep(handshakeDelay)
		return nil, nil
	}
	var calls atomic.Int64
	numbered := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, calls.Add(1)) })
	config := Config{Client: client{shared: alpn == "h2", options: h2.Options{Keepalive: 5 * ms}}}
	address := ""
	if alpn == h3.ALPN {
		socket, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		s := &http3.Server{Handler: numbered, TLSConfig: secured}
		go func() { _ = s.Serve(socket) }()
		t.Cleanup(func() { _, _ = s.Close(), socket.Close() })
		config.Client = quicClient{client{shared: true}}
		address = socket.LocalAddr().String()
	} else {
		s := &http.Server{Handler: numbered, TLSConfig: secured}
		listener := listen(t, "")
		go func() { _ = s.ServeTLS(listener, "", "") }()
		t.Cleanup(func() { s.Close() })
		address = listener.Addr().String()
	}
	trusting, err := dial.TLS{CACert: certs.CACert, ServerName: testserver.Name}.Config(alpn)
	if err != nil {
		t.Fatal(err)
	}
	config.Endpoint = endpoint(t, dial.Config{Hosts: []string{address}, TLS: trusting})
	return config
}

// securedTransports runs the test over each version of HTTP, with two workers that have a connection each.
func securedTransports(t *testing.T, handle handler, test func(t *testing.T, p *Pool, alpn string)) {
	for _, alpn := range []string{"http/1.1", "h2", h3.ALPN} {
		t.Run(alpn, func(t *testing.T) {
			t.Parallel()
			config := serveSecured(t, alpn, handle)
			config.Workers, config.Connections = 2, 2
			test(t, open(t, config), alpn)
		})
	}
}

func TestSetUpIsTimedInItsParts(t *testing.T) {
	t.Parallel()
	const delay = 30 * ms
	securedTransports(t, slow(delay), func(t *testing.T, p *Pool, alpn string) {
		time.Sleep(delay) // which no figure holds
		r := offer(t, p, counted(20, 2))
		l, connects := &r.Links, int64(2)
		if alpn == h3.ALPN {
			connects = 0
		}
		if l.Connect.Count() != connects || l.TLS.Count() != 2 || l.TLS.Min() < handshakeDelay || l.Connect.Min() >= l.TLS.Min() {
			t.Errorf("connect %+v, TLS %+v", l.Connect.Summary(), l.TLS.Summary())
		}
		// Neither the answer to a ping nor a session ticket is the first byte.
		if l.FirstByte.Count() != 2 || l.FirstByte.Min() < delay || l.FirstByte.Max() > r.Histograms.Service.Max() {
			t.Errorf("first byte %+v, with service times of up to %v", l.FirstByte.Summary(), r.Histograms.Service.Max())
		}
		if l.Negotiated != alpn || l.HTTP2 != (alpn == "h2") || r.ConnectWait != 0 || alpn == h3.ALPN && r.TCP.Known {
			t.Errorf("negotiated %q, HTTP/2 %v, %v s of waiting, %+v", l.Negotiated, l.HTTP2, r.ConnectWait, r.TCP)
		}
		l = &offer(t, p, counted(2, 2)).Links
		if l.TLS.Count()+l.FirstByte.Count() != 0 || l.Negotiated != alpn || l.HTTP2 != (alpn == "h2") {
			t.Errorf("the next load has %+v", l)
		}
	})
}

func TestAUnixSocketHasNoTLSTimeAndNoTCPInfo(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the path may be too long")
	}
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	if err != nil {
		t.Fatal(err)
	}
	s := serveOn(t, listener, http.HTTP2Config{}, quick)
	r := offer(t, open(t, Config{Client: client{}, Connections: 1}, "unix:"+s.address), counted(5, 1))
	if l := &r.Links; r.TCP != (TCP{}) || l.Connect.Count() != 1 || l.FirstByte.Count() != 1 || l.TLS.Count() != 0 || l.Negotiated != "" {
		t.Errorf("%+v and %+v", r.TCP, l)
	}
}

// tracked runs a closed loop, and returns its tracks too.
func tracked(t *testing.T, p *Pool, calls int64) (*Tally, result.TimeSeriesSet) {
	t.Helper()
	timeline := NewTimeline()
	tally := p.Run(t.Context(), counted(calls, 1).within(patience), timeline)
	if got := tally.Total().Requests; got.OK != calls {
		t.Fatalf("%+v, with %v", got, tally.Errors)
	}
	return tally, timeline.TimeSeries()
}

func TestConnectionsOpenedInTheWindowAreTrackedAndWaitedFor(t *testing.T) {
	t.Parallel()
	config := serveSecured(t, "http/1.1", slow(20*ms))
	config.Connections, config.MaxCalls = 1, 3
	p := open(t, config)
	if tally, timeSeries := tracked(t, p, 2); tally.ConnectWait != 0 || timeSeries[result.SeriesConnects] != nil {
		t.Errorf("set-up came to %v s of waiting, and %v", tally.ConnectWait, timeSeries)
	}
	tally, timeSeries := tracked(t, p, 9) // the first on the old connection, and the rest on three new ones
	h := &tally.Total().Histograms
	if unsent := 9 * (h.Latency.Mean() - h.Service.Mean()).Seconds(); tally.ConnectWait < 3*handshakeDelay.Seconds() || tally.ConnectWait > unsent+1e-6 {
		t.Errorf("%v s for three connections, of %v s before sending", tally.ConnectWait, unsent)
	}
	series := timeSeries[result.SeriesConnects]
	if series == nil || !slices.IsSorted(series.AtS) || !slices.Equal(slices.Compact(slices.Clone(series.Values)), []float64{0, 1, 2, 3}) ||
		series.AtS[0] != 0 || series.AtS[slices.Index(series.Values, 1)] < handshakeDelay.Seconds() {
		t.Errorf("got %+v", series)
	}
}

func TestHTTP2FramesAreCounted(t *testing.T) {
	t.Parallel()
	s := serve(t, func(w http.ResponseWriter, _ *http.Request, n int64) {
		switch n {
		case 2, 3, 4:
			panic(http.ErrAbortHandler)
		case 6:
			w.Header().Set("Connection", "close") // for which the server sends GOAWAY
		}
	})
	r := offer(t, open(t, Config{Client: client{shared: true}, Connections: 1}, s.address), counted(10, 1))
	r.want(t, 7, 3, 0)
	if f := r.Links.Frames; f[protocol.Settings] != 2 || f[protocol.GoAway] != 1 || f[protocol.StreamReset] != 3 {
		t.Errorf("got %v", f)
	}
}
