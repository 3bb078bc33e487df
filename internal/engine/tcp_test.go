//go:build linux && !portable

package engine

import (
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"rpclab/result"
)

// loseNextRequest has a server's socket drop what comes, calls then, and lets packets pass again
// once two are lost. It returns how many were.
func loseNextRequest(conn net.Conn, then func()) (lost int64, err error) {
	raw, _ := conn.(*net.TCPConn).SyscallConn()
	_ = raw.Control(func(fd uintptr) {
		drops := func() int64 {
			var info [unix.SK_MEMINFO_VARS]uint32
			size := uint32(unsafe.Sizeof(info))
			_, _, _ = unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_MEMINFO, uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
			return int64(info[unix.SK_MEMINFO_DROPS])
		}
		// Bare acknowledgements pass, as a TCP header has 60 bytes at most.
		filter := []unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_LEN},
			{Code: unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K, K: 60, Jf: 1},
			{Code: unix.BPF_RET | unix.BPF_K},
			{Code: unix.BPF_RET | unix.BPF_K, K: 1 << 16},
		}
		before := drops()
		err = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
		then()
		for deadline := time.Now().Add(patience); err == nil && drops() < before+2 && time.Now().Before(deadline); {
			time.Sleep(2 * ms)
		}
		_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_DETACH_FILTER, 0)
		lost = drops() - before
	})
	return lost, err
}

func TestRetransmissionsBelongToTheirWindow(t *testing.T) {
	t.Parallel()
	for name, maxCalls := range map[string]int{"kept": 0, "closed": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls, lost atomic.Int64
			var refused atomic.Pointer[error]
			address := serveRaw(t, func(conn net.Conn) {
				response := func() { _, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n") }
				for in := make([]byte, 4096); ; {
					if _, err := conn.Read(in); err != nil {
						return
					}
					if calls.Add(1) != 1 {
						response()
					} else if n, err := loseNextRequest(conn, response); err != nil {
						refused.Store(&err)
					} else {
						lost.Store(n)
					}
				}
			})
			p := open(t, Config{Client: client{body: make([]byte, 100)}, Connections: 1, MaxCalls: maxCalls}, address)
			n := inTurn(t, p, 4).Network
			if err := refused.Load(); err != nil {
				t.Skip("this kernel allows no filter on a socket:", *err)
			}
			// Each loss takes one more segment. A busy machine may add a needless probe.
			got := *n.Retransmits
			series := n.TimeSeries[result.SeriesRetransmit]
			if want := lost.Load(); want < 2 || got < want || got > want+1 {
				t.Errorf("%d retransmissions for %d losses", got, want)
			}
			if series == nil || series.Values[0] != 0 || slices.Max(series.Values) != float64(got) {
				t.Errorf("%d retransmissions, and the time series %+v", got, series)
			}
			n = inTurn(t, p, 4).Network
			if *n.Retransmits > 1 || (n.TimeSeries[result.SeriesRetransmit] == nil) != (*n.Retransmits == 0) {
				t.Errorf("the next window has %d and %v", *n.Retransmits, n.TimeSeries)
			}
		})
	}
}

func TestRoundTripsComeFromABoundedNumberOfReadings(t *testing.T) {
	t.Parallel()
	// Once the exchange is under way the kernel holds each acknowledgement for the response.
	const delay, connections = 15 * ms, 50
	s := serve(t, slow(delay))
	r := offer(t, open(t, Config{Client: client{}, Connections: connections}, s.address), counted(30*connections, connections))
	tcp := r.Network
	if maximum := connections + maxSampled*int64(2+r.Elapsed/result.FirstInterval); tcp.Readings <= connections || tcp.Readings > maximum {
		t.Fatalf("%d readings in %v", tcp.Readings, r.Elapsed)
	}
	rtt, minRTT := duration(*tcp.RTTMS/1000), duration(*tcp.MinRTTMS/1000)
	jitter := duration(*tcp.JitterMS / 1000)
	longest := r.Histograms.Service.Max()
	if rtt < delay/4 || rtt > longest || minRTT <= 0 || minRTT > delay/4 || jitter <= 0 || jitter == rtt || jitter > longest {
		t.Errorf("RTT %v, at least %v, with jitter %v, for service times of up to %v", rtt, minRTT, jitter, longest)
	}
}
