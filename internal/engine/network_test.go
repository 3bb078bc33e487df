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
		time.Sleep(delay) // which no metric holds
		r := offer(t, p, counted(20, 2))
		l, connects := r.Network, int64(2)
		if alpn == h3.ALPN {
			connects = 0
		}
		if l.Connects.Count() != connects || l.Handshakes.Count() != 2 || l.Handshakes.Min() < handshakeDelay || l.Connects.Min() >= l.Handshakes.Min() {
			t.Errorf("connect %+v, TLS %+v", l.Connects.Summary(), l.Handshakes.Summary())
		}
		// Neither the answer to a ping nor a session ticket is the first byte.
		if l.FirstBytes.Count() != 2 || l.FirstBytes.Min() < delay || l.FirstBytes.Max() > r.Histograms.Service.Max() {
			t.Errorf("first byte %+v, with service times of up to %v", l.FirstBytes.Summary(), r.Histograms.Service.Max())
		}
		if l.Negotiated != alpn || (l.Frames != nil) != (alpn == "h2") || l.ConnectWaitS != 0 || alpn == h3.ALPN && l.Retransmits != nil {
			t.Errorf("negotiated %q, HTTP/2 %v, %v s of waiting, %v retransmits", l.Negotiated, l.Frames, l.ConnectWaitS, l.Retransmits)
		}
		l = offer(t, p, counted(2, 2)).Network
		if l.Handshakes.Count()+l.FirstBytes.Count() != 0 || l.Negotiated != alpn || (l.Frames != nil) != (alpn == "h2") {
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
	if l := r.Network; l.Retransmits != nil || l.RTTMS != nil || l.Connects.Count() != 1 || l.FirstBytes.Count() != 1 || l.Handshakes.Count() != 0 || l.Negotiated != "" {
		t.Errorf("got %+v", l)
	}
}

// inTurn makes that many calls, one after another.
func inTurn(t *testing.T, p *Pool, calls int64) report {
	t.Helper()
	r := offer(t, p, counted(calls, 1))
	r.want(t, calls, 0, 0)
	return r
}

func TestConnectionsOpenedInTheWindowAreCountedOverTimeAndWaitedFor(t *testing.T) {
	t.Parallel()
	config := serveSecured(t, "http/1.1", slow(20*ms))
	config.Connections, config.MaxCalls = 1, 3
	p := open(t, config)
	if n := inTurn(t, p, 2).Network; n.ConnectWaitS != 0 || n.TimeSeries[result.SeriesConnects] != nil {
		t.Errorf("set-up came to %v s of waiting, and %v", n.ConnectWaitS, n.TimeSeries)
	}
	r := inTurn(t, p, 9) // the first on the old connection, and the rest on three new ones
	h, waitS := &r.Histograms, r.Network.ConnectWaitS
	if unsent := 9 * (h.Latency.Mean() - h.Service.Mean()).Seconds(); waitS < 3*handshakeDelay.Seconds() || waitS > unsent+1e-6 {
		t.Errorf("%v s for three connections, of %v s before sending", waitS, unsent)
	}
	series := r.Network.TimeSeries[result.SeriesConnects]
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
	if f := r.Network.Frames; f["SETTINGS"] != 2 || f["GOAWAY"] != 1 || f["RST_STREAM"] != 3 {
		t.Errorf("got %v", f)
	}
}
