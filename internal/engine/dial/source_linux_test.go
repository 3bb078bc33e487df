package dial

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"
)

// sourcesSeen dials n times, and counts where a server saw the connections come from.
func sourcesSeen(t *testing.T, sources []netip.Addr, n int, ready func(*Endpoint)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	host := fmt.Sprint("localhost:", listener.Addr().(*net.TCPAddr).Port)
	e, err := Resolve(t.Context(), Config{Hosts: []string{host}, Timeout: time.Minute, Sources: sources})
	if err != nil {
		t.Fatal(err)
	}
	ready(e)
	seen := map[string]int{}
	for range n {
		link, err := e.Dial(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		accepted, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		seen[accepted.RemoteAddr().(*net.TCPAddr).IP.String()]++
		accepted.Close()
		link.Close()
	}
	return fmt.Sprint(seen)
}

func TestSources(t *testing.T) {
	given := []netip.Addr{netip.MustParseAddr("127.0.0.7"), netip.MustParseAddr("::1"), netip.MustParseAddr("127.0.0.8")}
	few := func(e *Endpoint) { e.Expect(loopbackPorts() / 2) }
	many := func(e *Endpoint) { e.Expect(loopbackPorts()/2 + 1) }
	for want, got := range map[string]string{
		"map[127.0.0.7:3 127.0.0.8:3]":             sourcesSeen(t, given, 6, many),
		"map[127.0.0.1:6]":                         sourcesSeen(t, nil, 6, few),
		"map[127.1.0.1:2 127.1.0.2:2 127.1.0.3:2]": sourcesSeen(t, nil, 6, many),
		"map[127.1.0.4:2 127.1.0.5:2 127.1.0.6:2]": sourcesSeen(t, nil, 6, func(e *Endpoint) {
			many(e)
			full := e.loopback
			e.leave(full)
			e.leave(full) // as a second dial that found them full would
		}),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestASourceOfTheOtherFamilyIsRefused(t *testing.T) {
	_, err := Resolve(t.Context(), Config{Hosts: []string{"127.0.0.1:1"}, Sources: []netip.Addr{netip.IPv6Loopback()}})
	if err == nil || !strings.Contains(err.Error(), "no --source-address can reach 127.0.0.1:1") {
		t.Errorf("got %v", err)
	}
}
