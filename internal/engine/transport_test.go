package engine

import (
	"bytes"
	"crypto/tls"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"rpclab/internal/engine/dial"
	"rpclab/internal/testserver"
	"rpclab/internal/wire"
	"rpclab/internal/wire/h2"
)

// These tests run the transports against net/http, through the real event loop.

func TestLargeBodiesThroughSmallWindows(t *testing.T) {
	body := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body)
	echo := func(w http.ResponseWriter, r *http.Request, _ int64) {
		got, _ := io.ReadAll(r.Body)
		if !bytes.Equal(got, body) {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = w.Write(got)
	}
	small := http.HTTP2Config{MaxReceiveBufferPerStream: 20_000, MaxReceiveBufferPerConnection: 65535}
	bothTransports(t, func(t *testing.T, c client) {
		c.body = body
		c.options = h2.Options{StreamWindow: 30_000, ConnectionWindow: 65535}
		c.responded = func(size int) {
			if size != len(body) {
				t.Errorf("a response of %d bytes", size)
			}
		}
		r := offer(t, open(t, Config{Client: c, Connections: 1}, serveOn(t, listen(t, ""), small, echo).address), counted(3, 3))
		r.want(t, 3, 0, 0)
		for _, counted := range []int64{r.Bytes.Sent, r.Bytes.Received} {
			if content := 3 * int64(len(body)); counted < content || counted > content*102/100 || (r.Connections.BlockedS > 0) != c.shared {
				t.Errorf("bytes %+v, blocked for %v", r.Bytes, r.Connections.BlockedS)
			}
		}
	})
}

func TestTLSWithResumption(t *testing.T) {
	bothTransports(t, func(t *testing.T, c client) {
		certs := testserver.NewCertificates(t)
		s := testserver.HTTP{TLS: certs.Server}.Start(t)
		config, err := dial.TLS{CACert: certs.CACert, ServerName: testserver.Name, Resume: true}.Config(map[bool]string{false: "http/1.1", true: "h2"}[c.shared])
		if err != nil {
			t.Fatal(err)
		}
		c.body = make([]byte, 1<<20)
		p := open(t, Config{Client: c, Endpoint: endpoint(t, dial.Config{Hosts: []string{s.Address}, TLS: config}), Connections: 1, MaxCalls: 2})
		r := offer(t, p, counted(6, 1))
		r.want(t, 6, 0, 0)
		if s.Calls() != 6 || r.Connections.Resumed < 2 {
			t.Errorf("%d served, links %+v", s.Calls(), r.Connections)
		}
	})
}

func TestACertificateThatIsRefusedAfterTheHandshake(t *testing.T) {
	s := testserver.HTTP{TLS: testserver.NewCertificates(t).Mutual}.Start(t)
	e := endpoint(t, dial.Config{Hosts: []string{s.Address}, TLS: &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}}})
	if _, err := tryOpen(t, Config{Client: client{shared: true}, Endpoint: e, Connections: 1}); err == nil || !strings.Contains(err.Error(), "certificate required") {
		t.Errorf("got %v", err)
	}
}

func TestLargeHeadsInterimResponsesAndTrailers(t *testing.T) {
	bothTransports(t, func(t *testing.T, c client) {
		large := strings.Repeat("~", 50_000)
		s := serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Set("Large", large)
			if r.Header.Get("Large") != large {
				w.WriteHeader(http.StatusBadRequest)
			}
			_, _ = io.WriteString(w, "hello")
			w.(http.Flusher).Flush()
			w.Header().Set(http.TrailerPrefix+"Sum", "1")
		})
		c.fields = []wire.Field{{Name: "large", Value: large}}
		r := offer(t, open(t, Config{Client: c, Connections: 1}, s.address), counted(10, 2))
		r.want(t, 10, 0, 0)
		if r.reused() != 9 {
			t.Errorf("%d reused", r.reused())
		}
	})
}

func TestAnEarlyResponseToALargeUpload(t *testing.T) {
	bothTransports(t, func(t *testing.T, c client) {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request, _ int64) { w.WriteHeader(http.StatusRequestEntityTooLarge) })
		c.body = make([]byte, 32<<20)
		if r := offer(t, open(t, Config{Client: c, Connections: 1}, s.address), counted(3, 1)); r.Statuses["413"] != 3 || s.calls.Load() != 3 {
			t.Errorf("statuses %v, %d served", r.Statuses, s.calls.Load())
		}
	})
}

func TestACallThatTheServerReadAndDroppedIsNotSentAgain(t *testing.T) {
	bothTransports(t, func(t *testing.T, c client) {
		s := serve(t, func(_ http.ResponseWriter, _ *http.Request, n int64) {
			if n%2 == 0 {
				panic(http.ErrAbortHandler)
			}
		})
		r := offer(t, open(t, Config{Client: c, Connections: 1}, s.address), counted(20, 1))
		r.want(t, 10, 10, 0)
		if s.calls.Load() != 20 || r.Requests.Resent != 0 {
			t.Errorf("%d served, %d resent", s.calls.Load(), r.Requests.Resent)
		}
	})
}
