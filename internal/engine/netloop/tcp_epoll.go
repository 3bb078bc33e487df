//go:build linux && !portable

package netloop

import (
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func (s *Socket) readTCPInfo(info *unix.TCPInfo) bool {
	if !s.tcp || s.closed {
		return false
	}
	size := uint32(unsafe.Sizeof(*info))
	_, _, errno := unix.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(s.fd), unix.IPPROTO_TCP, unix.TCP_INFO,
		uintptr(unsafe.Pointer(info)), uintptr(unsafe.Pointer(&size)), 0)
	return errno == 0 && uintptr(size) >= unsafe.Offsetof(info.Min_rtt)+unsafe.Sizeof(info.Min_rtt)
}

// TCPInfo costs a system call. It reports false unless the socket is open, and is TCP on Linux.
func (s *Socket) TCPInfo() (TCPInfo, bool) {
	var raw unix.TCPInfo
	if !s.readTCPInfo(&raw) {
		return TCPInfo{}, false
	}
	info := TCPInfo{Retransmits: raw.Total_retrans, Settled: raw.Unacked == 0 && raw.Notsent_bytes == 0, Unsent: raw.Notsent_bytes}
	if raw.Rtt > 0 && raw.Min_rtt != ^uint32(0) {
		const unit = time.Microsecond
		info.RTT = time.Duration(raw.Rtt) * unit
		info.MinRTT = time.Duration(raw.Min_rtt) * unit
		info.Jitter = time.Duration(raw.Rttvar) * unit
	}
	return info, true
}

// jiffy is the step of the clock by which the kernel notes when data came.
var jiffy = sync.OnceValue(func() time.Duration {
	var step unix.Timespec
	if unix.ClockGetres(unix.CLOCK_MONOTONIC_COARSE, &step) != nil {
		return 10 * time.Millisecond // the longest that there is
	}
	return time.Duration(step.Nano())
})

// sleep is the loop's latest. Its length cannot tell a slow server from a loop that was woken and
// did not run, but the age of the data that it finds can.
type sleep struct {
	from, to time.Duration
	usual    time.Duration // a moving mean of those that data ended
	judged   bool
}

// judge follows the first read after a sleep. It asks the kernel only about a sleep that was
// longer than usual by a stall, so a steady server costs no system call, however slow it is.
func (last *sleep) judge(s *Socket) {
	excess := last.to - last.from - last.usual
	last.judged = true
	last.usual += min(excess, last.usual+MinStall) / 8 // one long pause moves it little
	if excess < MinStall {
		return
	}
	var info unix.TCPInfo
	if s.readTCPInfo(&info) {
		// It is the age of the newest data, less the clock's error, so the stall was at least this long.
		came := Now() - time.Duration(info.Last_data_recv)*time.Millisecond + jiffy()
		s.loop.stalled(max(came, last.from), last.to)
	}
}
