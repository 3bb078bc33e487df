// Package testserver starts stock grpc-go and net/http servers on loopback, for tests.
//
// The servers share no code with the generator and keep their own counts, so a test can hold
// rpclab's counts against them. Each stops when its test ends.
package testserver

import (
	"cmp"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// MaxKept is how many calls a server remembers, and how many messages of each.
const MaxKept = 1000

// Call is a request as the server saw it.
type Call struct {
	Number    int64  // from 1, in order of arrival
	Method    string // HTTP's
	Path      string // with its query
	Authority string
	Header    http.Header
	// Timeout is what was left of a gRPC call's deadline.
	Timeout time.Duration
	// Messages holds an HTTP body, or gRPC messages as compact JSON.
	Messages []string
}

// Server is a running server. Its methods are safe for concurrent use.
type Server struct {
	// Address is "host:port" or "unix:PATH".
	Address string
	// URL has a scheme and a host, but no path.
	URL string

	calls, messages, connections atomic.Int64

	mu   sync.Mutex
	kept []*Call
}

// Calls returns how many calls have arrived. Reflection is not counted.
func (s *Server) Calls() int64 { return s.calls.Load() }

// Messages returns how many gRPC messages have arrived.
func (s *Server) Messages() int64 { return s.messages.Load() }

// Connections returns how many connections have been accepted.
func (s *Server) Connections() int64 { return s.connections.Load() }

// Seen returns the first calls.
func (s *Server) Seen() (calls []Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, call := range s.kept {
		calls = append(calls, *call)
		calls[len(calls)-1].Messages = slices.Clone(call.Messages)
	}
	return calls
}

// arrive numbers a call, and remembers it if it is among the first.
func (s *Server) arrive(call *Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call.Number = s.calls.Add(1)
	if call.Number <= MaxKept {
		s.kept = append(s.kept, call)
	}
}

func (s *Server) listen(t testing.TB, address, scheme string, secure bool) net.Listener {
	t.Helper()
	network := "tcp"
	path, unix := strings.CutPrefix(cmp.Or(address, "127.0.0.1:0"), "unix:")
	if unix {
		network = "unix"
	}
	listener, err := net.Listen(network, path)
	if err != nil {
		t.Fatal(err)
	}
	if secure {
		scheme += "s"
	}
	s.Address, s.URL = address, scheme+"://localhost"
	if !unix {
		s.Address = listener.Addr().String()
		s.URL = scheme + "://" + s.Address
	}
	return counting{listener, &s.connections}
}

type counting struct {
	net.Listener
	accepted *atomic.Int64
}

func (l counting) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		l.accepted.Add(1)
	}
	return conn, err
}
