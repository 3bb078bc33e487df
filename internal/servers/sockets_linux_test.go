package servers

import (
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"rpclab/internal/catalog"
)

// farEnd connects to a stack in this process, and returns the socket that it accepted.
func farEnd(t *testing.T, address string) int {
	conn := must(net.Dial("tcp", address))
	t.Cleanup(func() { conn.Close() })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		for _, entry := range must(os.ReadDir("/proc/self/fd")) {
			fd := must(strconv.Atoi(entry.Name()))
			peer, _ := unix.Getpeername(fd)
			own, _ := unix.Getsockname(fd)
			if portOf(peer) == conn.LocalAddr().(*net.TCPAddr).Port && portOf(own) == conn.RemoteAddr().(*net.TCPAddr).Port {
				return fd
			}
		}
	}
	t.Fatal("the connection was not accepted")
	return 0
}

func portOf(address unix.Sockaddr) int {
	if inet, ok := address.(*unix.SockaddrInet4); ok {
		return inet.Port
	}
	return 0
}

func TestSocketSettingsReachTheAcceptedSocket(t *testing.T) {
	type option struct{ level, name int }
	var (
		send, receive  = option{unix.SOL_SOCKET, unix.SO_SNDBUF}, option{unix.SOL_SOCKET, unix.SO_RCVBUF}
		probes         = option{unix.SOL_SOCKET, unix.SO_KEEPALIVE}
		idle, interval = option{unix.IPPROTO_TCP, unix.TCP_KEEPIDLE}, option{unix.IPPROTO_TCP, unix.TCP_KEEPINTVL}
		noDelay        = option{unix.IPPROTO_TCP, unix.TCP_NODELAY}
	)
	cases := map[string]map[option]int{
		"":                              {noDelay: 1, probes: 1, idle: 15},
		"nagle=false tcp-keepalive=off": {noDelay: 1, probes: 0},
		"nagle=true tcp-keepalive=7s send-buffer=20KiB receive-buffer=30KiB": {
			noDelay: 0, probes: 1, idle: 7, interval: 7, send: 2 * 20 << 10, receive: 2 * 30 << 10,
		},
	}
	for _, s := range catalog.InGo() {
		if !has(s, "nagle=true") {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			for given, want := range cases {
				address := startStack(t, s, strings.Fields(given)...)
				fd := farEnd(t, address)
				farEnd(t, address) // connections are accepted in turn, so the first now has all its options
				for o, value := range want {
					if got := must(unix.GetsockoptInt(fd, o.level, o.name)); got != value {
						t.Errorf("with %q, option %v is %d, want %d", given, o, got, value)
					}
				}
			}
		})
	}
}

func TestABufferPastTheKernelsLimitIsRefused(t *testing.T) {
	for setting, limit := range map[string]string{"send-buffer": "wmem_max", "receive-buffer": "rmem_max"} {
		text, _ := os.ReadFile("/proc/sys/net/core/" + limit)
		maximum, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err != nil || maximum >= 512<<20 {
			t.Skipf("net.core.%s is hidden, or allows any size", limit)
		}
		if err := stack("http-json").AvailableWith(pairs(setting + "=" + strconv.Itoa(maximum))); err != nil {
			t.Errorf("at the limit: %v", err)
		}
		over := pairs(setting + "=" + strconv.Itoa(maximum+1))
		for _, err := range []error{
			stack("http-json").AvailableWith(over),
			Serve(t.Context(), stack("http-json"), Launch{Address: "127.0.0.1:0", Settings: over},
				func(string) { t.Fatal("it was served") }),
		} {
			if err == nil || !strings.Contains(err.Error(), "sysctl -w net.core."+limit) {
				t.Errorf("%s: got %v", setting, err)
			}
		}
	}
}
