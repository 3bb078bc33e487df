//go:build linux && !portable

package dial

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"rpclab/internal/engine/netloop"
	"rpclab/result"
)

func dialOnLoop(t *testing.T, e *Endpoint) (link *Link, err error) {
	t.Helper()
	loop, err := netloop.New()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(loop.Close)
	ended := 0
	e.DialOn(loop, func(l *Link, cause error) {
		link, err = l, cause
		ended++
		if err == nil {
			link.Socket.Close()
		}
	})
	if ended > 0 {
		t.Fatal("it ended before the loop's next turn")
	}
	for ended == 0 {
		loop.Wait(netloop.Never)
	}
	return link, err
}

func TestALoopDialsEachKindOfAddress(t *testing.T) {
	for name, address := range map[string]string{"IPv4": "127.0.0.1:0", "IPv6": "[::1]:0", "Unix": filepath.Join(t.TempDir(), "s")} {
		t.Run(name, func(t *testing.T) {
			network, prefix := "tcp", ""
			if name == "Unix" {
				network, prefix = "unix", "unix:"
			}
			seen := make(chan net.Addr, 1)
			address := listen(t, network, address, func(conn net.Conn) { seen <- conn.RemoteAddr() })
			link, err := dialOnLoop(t, resolve(t, Config{Hosts: []string{prefix + address}}))
			if err != nil {
				t.Fatal(err)
			}
			from := ""
			if tcp, ok := (<-seen).(*net.TCPAddr); ok {
				from = tcp.String()
			}
			if link.Address() != address || link.LocalAddress() != from || link.Connect <= 0 {
				t.Errorf("from %q to %q in %v, want from %q to %q", link.LocalAddress(), link.Address(), link.Connect, from, address)
			}
		})
	}
}

func TestALoopDialsFromASource(t *testing.T) {
	link, err := dialOnLoop(t, resolve(t, Config{Hosts: []string{live(t)}, Sources: []netip.Addr{netip.MustParseAddr("127.0.0.9")}}))
	if err != nil || !strings.HasPrefix(link.LocalAddress(), "127.0.0.9:") {
		t.Errorf("got %+v, %v", link, err)
	}
}

func TestALoopPassesOverADeadAddress(t *testing.T) {
	alive := live(t)
	e := resolve(t, Config{Hosts: []string{dead(t), "unix:" + filepath.Join(t.TempDir(), "none"), alive}})
	if link, err := dialOnLoop(t, e); err != nil || link.Address() != alive || len(e.Unreachable()) != 2 {
		t.Errorf("got %+v, %v, with these unreachable: %v", link, err, e.Unreachable())
	}
}

// deaf returns an address whose accept queue is full, so that the kernel drops each further SYN.
func deaf(t *testing.T) string {
	t.Helper()
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { unix.Close(fd) })
	if err := errors.Join(unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}), unix.Listen(fd, 0)); err != nil {
		t.Fatal(err)
	}
	name, _ := unix.Getsockname(fd)
	address := fmt.Sprint("127.0.0.1:", name.(*unix.SockaddrInet4).Port)
	open(t, resolve(t, Config{Hosts: []string{address}}))
	if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 10_000); err != nil && !errors.Is(err, unix.EINTR) {
		t.Fatal(err)
	}
	return address
}

func TestALoopFailsAsDialDoes(t *testing.T) {
	for status, host := range map[string]string{result.StatusRefused: dead(t), result.StatusConnect: deaf(t)} {
		config := Config{Hosts: []string{host}}
		if status == result.StatusConnect {
			config.Timeout = 50 * time.Millisecond
		}
		want := refusal(t, resolve(t, config))
		_, err := dialOnLoop(t, resolve(t, config))
		if got, ok := errors.AsType[*Error](err); !ok || *got != *want || got.Status != status {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestACrowdedEndpointStillKeepsToTheSystemsPorts(t *testing.T) {
	text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	var first, last uint16
	if _, scanErr := fmt.Sscan(string(text), &first, &last); err != nil || scanErr != nil {
		t.Skip("the range of ports cannot be read")
	}
	e := resolve(t, Config{Hosts: []string{live(t)}})
	for !e.crowded() {
		e.Skip(0)
	}
	onLoop, err := dialOnLoop(t, e)
	if err != nil {
		t.Fatal(err)
	}
	for _, link := range []*Link{onLoop, open(t, e)} {
		if port := link.local.Port(); port < first || port > last {
			t.Errorf("port %d is not from %d to %d", port, first, last)
		}
	}
}
