package http_test

import (
	"net"
	"net/http"
	"slices"
	"testing"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	plain "rpclab/internal/protocol/http"
	"rpclab/internal/protocol/protocoltest"
	"rpclab/internal/testserver"
	"rpclab/result"
)

type statuses = protocoltest.Statuses

// bench runs loads in one version of HTTP, against stock servers with TLS.
type bench struct {
	protocoltest.Harness
	version      string
	certificates testserver.Certificates
}

func newBench(t *testing.T, version string) bench {
	return bench{protocoltest.Harness{T: t, Driver: plain.Driver}, version, testserver.NewCertificates(t)}
}

func overEachVersion(t *testing.T, test func(bench)) {
	for _, version := range []string{"1.1", "2", "3"} {
		t.Run(version, func(t *testing.T) { test(newBench(t, version)) })
	}
}

// serve returns the URL of a new server. Its handler gets each request with the body unread.
func (b bench) serve(handler http.HandlerFunc) string {
	if b.version != "3" {
		return testserver.HTTP{TLS: b.certificates.Server, Configure: func(s *http.Server) { s.Handler = handler }}.Start(b).URL
	}
	return b.serveHTTP3(&http3.Server{Handler: handler})
}

func (b bench) serveHTTP3(server *http3.Server) string {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	server.TLSConfig = b.certificates.Server
	server.QUICConfig = &quic.Config{}
	go func() { _ = server.Serve(socket) }()
	b.Cleanup(func() {
		server.Close()
		socket.Close()
	})
	return "https://" + socket.LocalAddr().String()
}

func (b bench) keys(more []string) []string {
	return slices.Concat(more, []string{"http: " + b.version, "cacert: " + b.certificates.CACert})
}

// run sends four calls, two at a time.
func (b bench) run(status, url string, keys ...string) *result.Trial {
	b.Helper()
	return b.Run(statuses{status: 4}, url, b.keys(append(keys, "requests: 4", "concurrency: 2"))...)
}

func (b bench) call(want, url string, keys ...string) {
	b.Helper()
	b.Call(want, url, b.keys(keys)...)
}

// wantError requires that every call of a trial failed with that text.
func (b bench) wantError(trial *result.Trial, text string) {
	b.Helper()
	if trial.Errors[text] != trial.Requests.Sent {
		b.Errorf("got %+v with errors %v, want only %q", trial.Requests, trial.Errors, text)
	}
}

func (b bench) wantSuccess(trial *result.Trial) {
	b.Helper()
	if trial.Requests.OK != trial.Requests.Due() {
		b.Errorf("got %+v with errors %v, want only successes", trial.Requests, trial.Errors)
	}
}
