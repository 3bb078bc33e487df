//go:build amd64 || arm64

package kernel

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"rpclab/result"
)

func connect(s *server, address string) net.Conn {
	conn := must(net.Dial("tcp", address))
	s.do("accept")
	return conn
}

func hangUp(s *server, conn net.Conn) {
	conn.Close()
	s.do("close")
}

// endAfter ends the window once the kernel has closed so many sockets in it, which it may do a
// moment after both sides have.
func endAfter(t *testing.T, tracer *Tracer, closes int64) *result.ServerTCP {
	t.Helper()
	closes += tracer.first[key{kind: closed}]
	for limit := time.Now().Add(5 * time.Second); must(readCounts(tracer.counters))[key{kind: closed}] < closes &&
		time.Now().Before(limit); {
		time.Sleep(time.Millisecond)
	}
	calls, tcp, err := tracer.End()
	if err != nil || calls != nil {
		t.Fatalf("got %v, %v", calls, err)
	}
	return tcp
}

func TestConnectionsAreCountedExactly(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	for _, host := range []string{"127.0.0.1", "[::1]"} {
		t.Run(host, func(t *testing.T) {
			if l, err := net.Listen("tcp", host+":0"); err != nil {
				t.Skip(err)
			} else {
				l.Close()
			}
			s, stranger := serve(t, nil), serve(t, nil)
			address := s.do("listen " + host + ":0")
			port := netip.MustParseAddrPort(address).Port()
			samePort := stranger.do(fmt.Sprint("listen 127.0.0.2:", port))
			tracer := trace(t, Options{TCP: true, Ports: []uint16{port}}, s.pid())

			tracer.Begin()
			hangUp(s, connect(s, address))
			endAfter(t, tracer, 1)
			tracer.Begin()
			for i := range 50 {
				conn := connect(s, address)
				if i%2 == 0 {
					must(0, conn.(*net.TCPConn).SetLinger(0)) // a reset
				}
				hangUp(s, conn)
				hangUp(stranger, connect(stranger, samePort))
			}
			defer connect(s, address).Close()
			if got := endAfter(t, tracer, 50); got.Opened != 51 || got.Closed != 50 || got.Lifetime == nil {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestPortWithoutAProcess(t *testing.T) {
	s, stranger := serve(t, nil), serve(t, nil)
	address := s.do("listen 127.0.0.1:0")
	other := stranger.do("listen 127.0.0.1:0")
	tracer := trace(t, Options{TCP: true, Ports: []uint16{netip.MustParseAddrPort(address).Port()}})
	tracer.Begin()
	hangUp(stranger, connect(stranger, other))
	hangUp(s, connect(s, address))
	s.stop() // a listener's end is no connection's
	if got := endAfter(t, tracer, 1); got.Opened != 1 || got.Closed != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestSamePortInAnotherNetworkNamespace(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	// No route leads into the server's namespace, so every connection is the stranger's.
	s := serve(t, &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET})
	stranger := serve(t, nil)
	address := stranger.do("listen 127.0.0.1:0")
	tracer := trace(t, Options{TCP: true, Ports: []uint16{netip.MustParseAddrPort(address).Port()}}, s.pid())
	tracer.Begin()
	hangUp(stranger, connect(stranger, address))
	if _, tcp, err := tracer.End(); tcp != nil || err == nil {
		t.Errorf("got %+v, %v", tcp, err)
	}
}

func TestLifetime(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	s := serve(t, nil)
	address := s.do("listen 127.0.0.1:0")
	older := connect(s, address)
	tracer := trace(t, Options{TCP: true}, s.pid())
	tracer.Begin()
	hangUp(s, older)
	if got := endAfter(t, tracer, 1); *got != (result.ServerTCP{Closed: 1}) {
		t.Errorf("older than the tracer: got %+v", got)
	}

	before := time.Now()
	conn := connect(s, address)
	open := time.Now()
	time.Sleep(150 * time.Millisecond)
	tracer.Begin()
	minimum := time.Since(open).Seconds() * 1e3
	hangUp(s, conn)
	got := endAfter(t, tracer, 1)
	maximum := time.Since(before).Seconds() * 1e3
	if got.Opened != 0 || got.Lifetime == nil || got.Lifetime.Min < minimum*0.99 || got.Lifetime.Max > maximum*1.01 {
		t.Errorf("got %+v with %+v, want from %v to %v ms", got, got.Lifetime, minimum, maximum)
	}
}

func TestRetransmitsAgreeWithTCPInfo(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	s := serve(t, nil)
	address := s.do("listen 127.0.0.1:0")
	retransmits := func() int64 { return must(strconv.ParseInt(s.do("retransmits"), 10, 64)) }
	// The client drops all that comes, until the server has sent something again.
	lose := func(conn net.Conn) {
		dropAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
		var err error
		control(conn, func(fd int) { err = unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &dropAll) })
		if errors.Is(err, unix.EPERM) {
			t.Skip("this kernel lets only CAP_NET_ADMIN filter a TCP socket")
		}
		must(0, err)
		before := retransmits()
		for s.do("write 100"); retransmits() == before; {
			time.Sleep(5 * time.Millisecond)
		}
		control(conn, func(fd int) { must(0, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DETACH_FILTER, 0)) })
		must(io.ReadFull(conn, make([]byte, 100)))
	}
	conn := connect(s, address)
	lose(conn)
	tracer := trace(t, Options{TCP: true}, s.pid())
	for _, age := range []string{"older", "newer"} {
		before := retransmits()
		tracer.Begin()
		lose(conn)
		want := retransmits() - before
		hangUp(s, conn)
		if got := endAfter(t, tracer, 1); got.Retransmits != want {
			t.Errorf("%s than the tracer: got %+v, want %d", age, got, want)
		}
		conn = connect(s, address)
	}
	conn.Close()
}
