package dial

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"rpclab/result"
)

// listen returns an address that takes connections, and passes each to serve, if there is one.
func listen(t *testing.T, network, address string, serve func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil && strings.HasPrefix(address, "[::1]") {
		t.Skip("this machine has no IPv6:", err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for serve != nil {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func live(t *testing.T) string { return listen(t, "tcp", "127.0.0.1:0", nil) }

// dead returns an address that refuses connections. It is one end of another, so no one can take it.
func dead(t *testing.T) string {
	t.Helper()
	conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}).Dial("tcp", live(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}

func resolve(t *testing.T, config Config) *Endpoint {
	t.Helper()
	if config.Timeout == 0 {
		config.Timeout = 10 * time.Second
	}
	e, err := Resolve(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func open(t *testing.T, e *Endpoint) *Link {
	t.Helper()
	link, err := e.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { link.Conn.Close() })
	return link
}

func spread(t *testing.T, e *Endpoint, links int) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for range links {
		counts[open(t, e).Address()]++
	}
	return counts
}

func refusal(t *testing.T, e *Endpoint) *Error {
	t.Helper()
	var failure *Error
	if _, err := e.Dial(t.Context()); !errors.As(err, &failure) {
		t.Fatalf("got %v, want an *Error", err)
	}
	return failure
}

func TestLinksSpreadEvenly(t *testing.T) {
	a := live(t)
	b := live(t)
	c := live(t)
	e := resolve(t, Config{Hosts: []string{a, b, c, a}})
	if got := spread(t, e, 6); !maps.Equal(got, map[string]int{a: 2, b: 2, c: 2}) || e.Count() != 3 || e.Unreachable() != nil {
		t.Errorf("links %v over %d addresses, with failures %v", got, e.Count(), e.Unreachable())
	}
}

func TestShortLivedLinksTakeTurns(t *testing.T) {
	hosts := []string{live(t), live(t)}
	e := resolve(t, Config{Hosts: hosts})
	for i := range 6 {
		link := open(t, e)
		if link.Address() != hosts[i%2] {
			t.Errorf("link %d went to %s", i, link.Address())
		}
		for range 1 + i%2 { // a repeat changes nothing
			link.Release()
		}
	}
}

func TestOthersTakeADeadAddressesShare(t *testing.T) {
	a := live(t)
	down := dead(t)
	b := live(t)
	e := resolve(t, Config{Hosts: []string{a, down, b}})
	if got := spread(t, e, 6); !maps.Equal(got, map[string]int{a: 3, b: 3}) {
		t.Errorf("links %v", got)
	}
	if failures := e.Unreachable(); len(failures) != 1 || !strings.Contains(failures[0].Error(), down) {
		t.Errorf("failures %v, want that of %s", failures, down)
	}
}

func TestRefused(t *testing.T) {
	down := dead(t)
	got := refusal(t, resolve(t, Config{Hosts: []string{down}}))
	if got.Status != result.StatusRefused || got.Local || got.Error() != "connection refused: nothing is listening on "+down {
		t.Errorf("got %+v", *got)
	}
}

func TestLocalhostOnEitherFamily(t *testing.T) {
	for _, ip := range []string{"127.0.0.1", "::1"} {
		t.Run(ip, func(t *testing.T) {
			address := listen(t, "tcp", net.JoinHostPort(ip, "0"), nil)
			_, port, _ := net.SplitHostPort(address)
			for _, host := range []string{"LocalHost:" + port, address} {
				e := resolve(t, Config{Hosts: []string{host}})
				if got := spread(t, e, 3); got[address] != 3 || e.Count() != 1 || e.Unreachable() != nil {
					t.Errorf("%s: links %v over %d addresses, with failures %v", host, got, e.Count(), e.Unreachable())
				}
			}
		})
	}
}

func TestUnixSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	e := resolve(t, Config{Hosts: []string{"unix:" + path}})
	if got := refusal(t, e).Error(); !strings.Contains(got, path) {
		t.Errorf("%q does not name the missing socket", got)
	}
	listen(t, "unix", path, nil)
	if got := open(t, e).Address(); got != path {
		t.Errorf("connected to %s", got)
	}
}

func TestANameWhoseAddressesChange(t *testing.T) {
	first := live(t)
	_, port, _ := net.SplitHostPort(first)
	answer := []netip.Addr{netip.MustParseAddr("::ffff:127.0.0.1")}
	failure := error(nil)
	e := resolve(t, Config{Hosts: []string{"shop.test:" + port}, Lookup: func(context.Context, string) ([]netip.Addr, error) { return answer, failure }})
	link := open(t, e)
	if link.Address() != first || link.Misplaced() {
		t.Errorf("a link to %s, misplaced: %v", link.Address(), link.Misplaced())
	}
	for want, err := range map[string]error{"no such host": &net.DNSError{Err: "no such host", Server: "x:53"}, "it has no address": nil} {
		answer, failure = nil, err
		if err := e.Refresh(t.Context()); err == nil || err.Error() != "cannot resolve shop.test: "+want || link.Misplaced() {
			t.Errorf("got %v, want %q and the earlier address kept", err, want)
		}
	}
	answer, failure = []netip.Addr{netip.MustParseAddr("127.0.0.2")}, nil
	if err := e.Refresh(t.Context()); err != nil || !link.Misplaced() {
		t.Errorf("a link to an address that has gone is not misplaced (%v)", err)
	}
}

func TestWhichFailuresAreThisMachines(t *testing.T) {
	reached := listen(t, "tcp", "[::1]:0", nil)
	e := resolve(t, Config{Hosts: []string{reached}, Timeout: 7 * time.Second})
	open(t, e)
	for _, test := range []struct {
		address string
		err     error
		local   bool
		text    string
	}{
		{"127.0.0.1:80", syscall.EMFILE, true, "ulimit -n"},
		{"127.0.0.1:80", syscall.EADDRNOTAVAIL, true, "local ports"},
		{reached, syscall.EADDRNOTAVAIL, true, "local ports"},
		// As in a container without IPv6, where the name's other addresses must still be tried.
		{"[2001:db8::1]:80", syscall.EADDRNOTAVAIL, false, "cannot connect to [2001:db8::1]:80"},
		{"127.0.0.1:80", os.ErrDeadlineExceeded, false, "no answer in 7s"},
	} {
		got := e.ConnectError(test.address, &net.OpError{Op: "dial", Source: &net.TCPAddr{Port: 54321}, Err: test.err})
		if got.Local != test.local || !strings.Contains(got.Error(), test.text) || strings.Contains(got.Error(), "54321") {
			t.Errorf("%v from %s: got %+v", test.err, test.address, *got)
		}
	}
}
