//go:build linux && !portable

package netloop

import (
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// parking is how a loop sleeps in Go's own poller, which watches the loop's epoll descriptor as it would a socket.
type parking struct {
	file   *os.File // owns the descriptor
	conn   syscall.RawConn
	look   func(uintptr) (found bool)
	slept  bool // since the park began
	events int  // that the latest look found
}

// NewParking returns a loop that holds no thread and no scheduler slot while it sleeps. Each of its
// wake-ups takes longer, so it is for loops that far outnumber the cores.
func NewParking() (*Loop, error) {
	l, err := New()
	if err != nil {
		return nil, err
	}
	if err := l.poller.(*epoll).startParking(); err != nil {
		l.poller.release()
		return nil, os.NewSyscallError("creating an event loop", err)
	}
	return l, nil
}

func (e *epoll) startParking() (err error) {
	if err := unix.SetNonblock(e.fd, true); err != nil { // by which NewFile knows to poll it
		return err
	}
	p := &parking{file: os.NewFile(uintptr(e.fd), "epoll")}
	p.look = func(uintptr) bool {
		p.events = e.look()
		p.slept = p.slept || p.events == 0
		return p.events > 0
	}
	e.parking = p
	if err := p.file.SetDeadline(time.Time{}); err != nil { // which fails unless the poller took it
		return err
	}
	p.conn, err = p.file.SyscallConn()
	return err
}

// look returns the number of events that are ready. It cannot block, so the scheduler need not hear of it.
func (e *epoll) look() int {
	for {
		n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT,
			uintptr(e.fd), uintptr(unsafe.Pointer(&e.events[0])), uintptr(len(e.events)), 0, 0, 0)
		if errno == 0 {
			return int(n)
		}
		if errno != unix.EINTR {
			must(errno)
		}
	}
}

// park waits for events, and returns their number.
func (e *epoll) park() int {
	p := e.parking
	p.slept = false
	must(p.conn.Read(p.look))
	if p.slept {
		e.yielded = Now()
	}
	return p.events
}
