package probe

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// work is enough for a window of five seconds, as a busy machine may make it.
const work = "compute 100ms"

// bind returns a listening socket that the test itself does not serve, and its port.
func bind(t *testing.T, network, address string, reusePort bool) (*os.File, string) {
	config := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) error {
		return c.Control(func(fd uintptr) {
			if reusePort {
				must(0, unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1))
			}
		})
	}}
	var file *os.File
	var bound net.Addr
	if network == "udp" {
		conn := must(config.ListenPacket(context.Background(), network, address)).(*net.UDPConn)
		defer conn.Close()
		file, bound = must(conn.File()), conn.LocalAddr()
	} else {
		l, err := config.Listen(context.Background(), network, address)
		if err != nil {
			t.Skip(err) // as without IPv6
		}
		if unixListener, ok := l.(*net.UnixListener); ok {
			unixListener.SetUnlinkOnClose(false)
		}
		defer l.Close()
		file = must(l.(interface{ File() (*os.File, error) }).File())
		bound = l.Addr()
	}
	t.Cleanup(func() { file.Close() })
	_, port, _ := net.SplitHostPort(bound.String())
	return file, port
}

// holder starts a process with a command line of its own, which holds the sockets.
func holder(t *testing.T, name string, sockets ...*os.File) *server {
	cmd := exec.Command(os.Args[0], t.Name(), name)
	cmd.ExtraFiles = sockets
	s := startCommand(cmd)
	t.Cleanup(s.stop)
	return s
}

// listening starts a process that listens on loopback, and returns its address too.
func listening(t *testing.T, name string) (*server, string) {
	file, port := bind(t, "tcp", "127.0.0.1:0", false)
	return holder(t, name, file), "127.0.0.1:" + port
}

// verdict watches a process over a window in which calls to the addresses are said to succeed. They are so
// many that no other test's connections can be taken for them.
func verdict(s *server, network string, during func(), addresses ...string) error {
	return verdictOn(Load{Addresses: addresses, Networks: []string{network}, OneServer: true, Successes: 1e6}, s, during)
}

func verdictOn(load Load, s *server, during func()) error {
	p := must(Attach(s.cmd.Process.Pid))
	w := NewWitness(p)
	w.Begin()
	p.Begin()
	during()
	time.Sleep(2 * clockLag)
	return w.Served(load, must(p.End()))
}

func wantVerdict(t *testing.T, what string, err error, words ...string) {
	t.Helper()
	if len(words) == 0 && err != nil {
		t.Errorf("%s: %v", what, err)
	}
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%s: got %v, want an error with %q", what, err, word)
		}
	}
}

func (s *server) flag() string { return fmt.Sprint("--pid ", s.cmd.Process.Pid) }

func TestTheOwnerOfTheListenerServed(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	t.Parallel()
	path := filepath.Join(t.TempDir(), "a socket")
	for _, c := range []struct{ network, bound, called string }{
		{"tcp", "127.0.0.1:0", "127.0.0.1:"},
		{"tcp", "127.0.0.1:0", "localhost:"},
		{"tcp", "[::1]:0", "[::1]:"},
		{"udp", "127.0.0.1:0", "127.0.0.1:"},
		{"unix", path, "unix:" + path},
	} {
		t.Run(c.network+" "+c.called[:5], func(t *testing.T) {
			t.Parallel()
			file, port := bind(t, c.network, c.bound, false)
			s, busy := holder(t, "server", file), holder(t, "busy")
			address := c.called + port
			wantVerdict(t, "the server", verdict(s, c.network, func() { s.do(work); busy.do(work) }, address))
			wantVerdict(t, "a busy stranger", verdict(busy, c.network, func() { s.do(work); busy.do(work) }, address),
				"no call reached it", s.flag())
			wantVerdict(t, "one that stops listening",
				verdict(s, c.network, func() { s.do(work, "close-listener"); file.Close() }, address))
		})
	}
}

// Another run's probe, or a scrape, may end a moment before the window.
func TestACallJustBeforeTheWindowIsNotTheLoad(t *testing.T) {
	t.Parallel()
	l := must(net.Listen("tcp", "127.0.0.1:0")).(*net.TCPListener)
	defer l.Close()
	file := must(l.File())
	defer file.Close()
	idle := holder(t, "idle", file)
	_, loaded := listening(t, "server")
	p := must(Attach(idle.cmd.Process.Pid))
	w := NewWitness(p)

	caller := must(net.Dial("tcp", l.Addr().String()))
	called := must(l.Accept())
	caller.Close()
	called.Close()
	w.Begin()
	p.Begin()
	load := Load{Addresses: []string{loaded}, Networks: []string{"tcp"}, OneServer: true, Successes: 1e6}
	wantVerdict(t, "the idle process", w.Served(load, must(p.End())), "no call reached it")
}

func TestWhichListenerTakesACall(t *testing.T) {
	var all []socket
	for i, bound := range []string{"127.0.0.1:1", "0.0.0.0:1", "[::]:1", "[::]:2", "0.0.0.0:3"} {
		all = append(all, socket{network: "tcp", local: netip.MustParseAddrPort(bound), inode: uint64(i)})
	}
	for address, want := range map[string]string{
		"127.0.0.1:1": "[0]", "127.0.0.2:1": "[1]", "[::1]:1": "[2]", "127.0.0.1:2": "[3]", "[::ffff:127.0.0.1]:3": "[4]",
		"[::1]:3": "[]", "198.51.100.7:1": "[]", "orders.example:1": "[]",
	} {
		var got []uint64
		for _, s := range listenersAt(all, address, []string{"tcp"}, nil) {
			got = append(got, s.inode)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, want %s", address, got, want)
		}
	}
}

func TestOneOfSeveralDidNotServe(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	t.Parallel()
	file, port := bind(t, "tcp", "127.0.0.1:0", true)
	address := "127.0.0.1:" + port
	s := holder(t, "server", file)
	sharing := holder(t, "sharing", file)
	apart, _ := bind(t, "tcp", address, true)
	reusing := holder(t, "reusing", apart)
	wantVerdict(t, "while the others only hold it", verdict(s, "tcp", func() { s.do(work) }, address))
	wantVerdict(t, "on one socket", verdict(s, "tcp", func() { s.do(work); sharing.do(work) }, address), "one of several")
	wantVerdict(t, "with SO_REUSEPORT", verdict(s, "tcp", func() { s.do(work); reusing.do(work) }, address), "one of several")

	service, second := listening(t, "second")
	groups := Load{Addresses: []string{address, second}, Networks: []string{"tcp"}, Successes: 1e6}
	wantVerdict(t, "beside a service", verdictOn(groups, s, func() { s.do(work); service.do(work) }))
	wantVerdict(t, "on one of two addresses", verdict(s, "tcp", func() { s.do(work) }, address, second), "does not listen on "+second)
}

func TestAWorkerIsSentToItsMaster(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	t.Parallel()
	file, port := bind(t, "tcp", "127.0.0.1:0", false)
	master := exec.Command("sh", "-c", `exec 4<&0; { read _ <&4; } & { read _ <&4; } & echo $!; wait`)
	master.ExtraFiles = []*os.File{file}
	input, output := must(master.StdinPipe()), must(master.StdoutPipe())
	must(0, master.Start())
	defer func() { _ = master.Wait() }()
	defer input.Close()
	worker := &server{cmd: &exec.Cmd{Process: &os.Process{}}}
	must(fmt.Fscan(output, &worker.cmd.Process.Pid))
	address := "127.0.0.1:" + port
	wantVerdict(t, "a worker", verdict(worker, "tcp", func() {}, address), "one of several", fmt.Sprint("--pid ", master.Process.Pid))
	wantVerdict(t, "an idle master", verdict(&server{cmd: master}, "tcp", func() {}, address), "next to no work")
	if got := Listener(address); got != master.Process.Pid {
		t.Errorf("the listener is said to be %d, want the master, %d", got, master.Process.Pid)
	}
}

func TestAServerBehindAProxyServed(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	t.Parallel()
	for name, orders := range map[string][]string{"kept": {"call", "accept"}, "closed": {"call-and-close", "accept", "hang-up"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy, front := listening(t, "proxy")
			s, address := listening(t, "server")
			call := func() {
				proxy.do(orders[0] + " " + address)
				s.do(orders[1:]...)
				s.do(work)
			}
			wantVerdict(t, "called", verdict(s, "tcp", call, front))
			wantVerdict(t, "called from elsewhere", verdict(s, "tcp", call, "198.51.100.7:80"))
			time.Sleep(3 * clockLag)
			wantVerdict(t, "called only earlier", verdict(s, "tcp", func() { s.do(work) }, front), "no call reached it", proxy.flag())
		})
	}
}

func TestAServerWhoseConnectionsAreResetServed(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	t.Parallel()
	proxy, front := listening(t, "proxy")
	s, address := listening(t, "server")
	wantVerdict(t, "reset", verdictOn(Load{Addresses: []string{front}, Networks: []string{"tcp"}, Successes: 50}, s, func() {
		for range 50 {
			proxy.do("call-and-reset " + address)
			s.do("accept", "hang-up")
		}
		s.do(work)
	}))
}

func TestOurOwnProbesAreNoCalls(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	t.Parallel()
	_, front := listening(t, "server")
	s, address := listening(t, "scraped")
	wantVerdict(t, "scraped", verdict(s, "tcp", func() {
		conn := must(net.Dial("tcp", address))
		t.Cleanup(func() { conn.Close() })
		must(conn.Write([]byte("scrape")))
		s.do("accept", work)
	}, front), "no call reached it")
}

func TestAServerOnAUnixSocketBehindAProxyMustWork(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	t.Parallel()
	_, front := listening(t, "proxy")
	file, _ := bind(t, "unix", filepath.Join(t.TempDir(), "s"), false)
	s := holder(t, "server", file)
	wantVerdict(t, "busy", verdict(s, "tcp", func() { s.do(work) }, front))
	must(0, s.cmd.Process.Signal(syscall.SIGSTOP)) // which keeps Go's own timers out
	defer func() { _ = s.cmd.Process.Signal(syscall.SIGCONT) }()
	settle()
	wantVerdict(t, "idle", verdict(s, "tcp", func() {}, front), "next to no work")
}

func TestAResponderBehindABrokerServed(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	t.Parallel()
	_, broker := listening(t, "broker")
	s := holder(t, "responder")
	wantVerdict(t, "subscribed", verdict(s, "tcp", func() { s.do("call "+broker, work) }, broker))
}

func TestAServerInAnotherNamespace(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	t.Parallel()
	if err := exec.Command("unshare", "--net", "ip", "link", "set", "lo", "up").Run(); err != nil {
		t.Skip("it needs to make a network namespace:", err)
	}
	_, front := listening(t, "forwarder")
	s := startCommand(exec.Command("unshare", "--net", "sh", "-c", `ip link set lo up && exec "$0"`, os.Args[0]))
	t.Cleanup(s.stop)
	s.do("listen " + front) // the same address, in its own namespace
	wantVerdict(t, "not called", verdict(s, "tcp", func() { s.do(work) }, front), "no call reached it")
	wantVerdict(t, "called", verdict(s, "tcp", func() { s.do("call "+front, work) }, front))
}

func TestAStandInListensOnNothing(t *testing.T) {
	t.Parallel()
	s, address := listening(t, "server")
	client := holder(t, "client")
	wantVerdict(t, "the server", NewWitness(must(Attach(s.cmd.Process.Pid))).StandsIn(address))
	wantVerdict(t, "the client", NewWitness(must(Attach(client.cmd.Process.Pid))).StandsIn(address),
		fmt.Sprint("process ", s.cmd.Process.Pid))
}

func FuzzParseSocket(f *testing.F) {
	f.Add("tcp", "0: 0100007F:1F90 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 1234 1")
	f.Add("tcp", "1: 0100007F:1F90 0100007F:A001 06 00000000:00000000 03:000016A8 00000000 0 0 0 3")
	f.Add("unix", "0000000000000000: 00000002 00000000 00010000 0001 01 77 /run/a b")
	f.Fuzz(func(t *testing.T, network, row string) {
		s, ok := parseSocket(network, row)
		if ok && (network != "unix" && !s.local.IsValid() || s.closedAgo < 0 || s.closedAgo > time.Minute) {
			t.Errorf("%+v", s)
		}
	})
}
