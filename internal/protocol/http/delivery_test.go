package http_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/quic-go/quic-go/http3"

	"rpclab/internal/protocol/protocoltest"
)

const notTaken = "the server answered 200 without taking the whole of the request's body"

// upload returns the key for a body of that many MiB.
func upload(t testing.TB, size int) string {
	return "binary-file: " + protocoltest.File(t, "body", strings.Repeat("x", size<<20))
}

// serveRaw returns the URL of a server that leaves each connection to serve, until the test ends.
func serveRaw(t *testing.T, serve func(net.Conn, *bufio.Reader)) string {
	return "http://" + protocoltest.Serve(t, func(conn net.Conn) { serve(conn, bufio.NewReader(conn)) })
}

const emptyOK = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"

func TestASuccessNeedsItsBodyDelivered(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	overEachVersion(t, func(b bench) {
		url := b.serve(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/read":
				_, _ = io.Copy(io.Discard, r.Body)
			case "/refuse":
				w.WriteHeader(http.StatusRequestEntityTooLarge)
			}
		})
		large := upload(b, 8)
		b.wantError(b.run("undelivered", url+"/ignore", large), notTaken)
		b.wantSuccess(b.run("200", url+"/read", upload(b, 1)))
		b.wantSuccess(b.run("200", url+"/ignore", "data: small"))
		b.wantSuccess(b.run("413", url+"/refuse", large, "expect-status: 413"))
	})
}

func TestAServerMayAnswerFirstAndReadOn(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	url := serveRaw(t, func(conn net.Conn, in *bufio.Reader) {
		for {
			request, err := http.ReadRequest(in)
			if err != nil {
				return
			}
			_, _ = io.WriteString(conn, emptyOK)
			time.Sleep(30 * time.Millisecond)
			_, _ = io.Copy(io.Discard, request.Body)
		}
	})
	trial := newBench(t, "1.1").Run(statuses{"200": 3}, url, upload(t, 40), "requests: 3", "concurrency: 1")
	if trial.Connections.Opened != 1 || trial.Latency.Min < 30 || trial.Bytes.Sent < 3*40<<20 {
		t.Errorf("%+v, latency %+v, bytes %+v", trial.Connections, trial.Latency, trial.Bytes)
	}
}

func TestAnUploadThatStallsFailsAtItsDeadline(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	url := serveRaw(t, func(conn net.Conn, in *bufio.Reader) {
		_, _ = http.ReadRequest(in)
		_, _ = io.WriteString(conn, emptyOK)
		<-t.Context().Done()
	})
	b := newBench(t, "1.1")
	b.wantError(b.Run(statuses{"undelivered": 1}, url, upload(t, 40), "requests: 1", "timeout: 1s"), notTaken)
}

func TestAnHTTP3ServerMayAnswerFirstAndReadOn(t *testing.T) {
	b, read := newBench(t, "3"), make(chan int64, 1)
	url := b.serve(func(w http.ResponseWriter, _ *http.Request) {
		w.(http.Flusher).Flush()
		stream := w.(http3.HTTPStreamer).HTTPStream()
		stream.Close()
		n, _ := io.Copy(io.Discard, stream)
		read <- n
	})
	b.Run(statuses{"200": 1}, url, b.keys([]string{upload(t, 4), "requests: 1"})...)
	if n := <-read; n < 2<<20 { // the end of the run may cut off what was still on its way
		t.Errorf("the server read %d bytes", n)
	}
}
