package testserver

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Fault is done to a client in place of a response, of which at is the middle. Its connection is closed afterwards.
type Fault func(client *net.TCPConn, response []byte, at int)

// Faults are what overloaded and buggy servers do, by name.
var Faults = map[string]Fault{
	"close":     func(*net.TCPConn, []byte, int) {},
	"reset":     func(client *net.TCPConn, _ []byte, _ int) { _ = client.SetLinger(0) },
	"truncated": func(client *net.TCPConn, response []byte, at int) { _, _ = client.Write(response[:at]) },
	"garbage":   func(client *net.TCPConn, _ []byte, _ int) { _, _ = io.CopyN(client, garbage(), 4<<10) },
	"endless":   func(client *net.TCPConn, _ []byte, _ int) { _, _ = io.CopyN(client, garbage(), 2<<30) },
	"silence":   func(client *net.TCPConn, _ []byte, _ int) { _, _ = io.Copy(io.Discard, client) },
}

func garbage() io.Reader { return rand.NewChaCha8([32]byte{}) }

// Saboteur stands before a real server of any protocol over TCP, and spoils one of its responses.
// It knows a response by a marker, which the server must write in one piece.
type Saboteur struct {
	Server, Marker string
	// Fault takes the place of response number Nth, counted from 1.
	Fault Fault
	Nth   int64
	// Dribble passes all else on a byte at a time, which is odd but legal.
	Dribble bool

	seen, whole atomic.Int64
}

// Whole returns how many responses were passed on unharmed.
func (s *Saboteur) Whole() int64 { return s.whole.Load() }

// Start returns its address.
func (s *Saboteur) Start(t testing.TB) string {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for client, err := listener.AcceptTCP(); err == nil; client, err = listener.AcceptTCP() {
			running.Go(func() { s.forward(t, client) })
		}
	})
	return listener.Addr().String()
}

func (s *Saboteur) forward(t testing.TB, client *net.TCPConn) {
	defer client.Close()
	server, err := net.Dial("tcp", s.Server)
	if err != nil {
		t.Error(err)
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	for buffer := make([]byte, 64<<10); ; {
		n, err := server.Read(buffer)
		if err != nil {
			return
		}
		data := buffer[:n]
		if at := bytes.Index(data, []byte(s.Marker)); at >= 0 && s.seen.Add(1) == s.Nth {
			s.Fault(client, data, at+len(s.Marker)/2)
			return
		} else if at >= 0 {
			s.whole.Add(1)
		}
		for ; s.Dribble && len(data) > 1; data = data[1:] {
			_, _ = client.Write(data[:1])
		}
		_, _ = client.Write(data)
	}
}
