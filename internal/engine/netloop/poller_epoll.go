//go:build linux && !portable

package netloop

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// epoll is the poller of Linux.
type epoll struct {
	loop             *Loop
	fd, waker, timer int
	armed            time.Duration // when the timer will fire
	yielded          time.Duration // when the goroutine last did
	sockets          []*Socket     // by descriptor
	events           [256]unix.EpollEvent
	buffer           []byte
	sleep            sleep
}

// New returns a loop without sockets.
func New() (*Loop, error) {
	l := &Loop{Now: Now()}
	e := &epoll{loop: l, fd: -1, waker: -1, timer: -1, armed: Never, buffer: make([]byte, readSize)}
	if err := e.open(); err != nil {
		e.release()
		return nil, os.NewSyscallError("creating an event loop", err)
	}
	l.poller = e
	return l, nil
}

func (e *epoll) open() (err error) {
	if e.fd, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return err
	}
	if e.waker, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err != nil {
		return err
	}
	// Unlike a poll's timeout, a timerfd has no slack and counts in nanoseconds.
	if e.timer, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK); err != nil {
		return err
	}
	// Edge-triggered, so that neither has to be read.
	if err := e.watch(unix.EPOLL_CTL_ADD, e.waker, unix.EPOLLIN|unix.EPOLLET); err != nil {
		return err
	}
	return e.watch(unix.EPOLL_CTL_ADD, e.timer, unix.EPOLLIN|unix.EPOLLET)
}

func (e *epoll) watch(op, fd int, events uint32) error {
	return unix.EpollCtl(e.fd, op, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

func (e *epoll) release() {
	for _, fd := range []int{e.fd, e.waker, e.timer} {
		_ = unix.Close(fd)
	}
}

func (e *epoll) wake() {
	var one [8]byte
	binary.NativeEndian.PutUint64(one[:], 1)
	_, _ = unix.Write(e.waker, one[:]) // fails only after 2^64 wakes
}

// yieldEvery is under the 10 ms after which the runtime takes the scheduler slot of a goroutine that
// has not yielded. Each time that it does, its monitor thread wakes some sixty times on our core.
const yieldEvery = 7 * time.Millisecond

func (e *epoll) poll(until time.Duration) {
	l := e.loop
	if l.Now-e.yielded >= yieldEvery {
		e.yielded = l.Now
		runtime.Gosched()
	}
	l.tick()
	before, timeout := l.Now, -1
	if until <= before {
		timeout = 0
	} else if until < e.armed {
		// A timer that is set too early is left alone: one idle turn costs less than a call each turn.
		e.armed = until
		must(unix.TimerfdSettime(e.timer, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(until - before))}, nil))
	}
	n, err := unix.EpollWait(e.fd, e.events[:], timeout)
	// A process that was stopped comes back by this way, and what came meanwhile shows for how long.
	for err != nil && errors.Is(err, unix.EINTR) {
		n, err = unix.EpollWait(e.fd, e.events[:], 0)
	}
	must(err)
	l.woke(min(until, e.armed))
	if timeout != 0 {
		l.Idle += l.Now - before
	}
	e.sleep.from = before
	e.sleep.to = l.Now
	e.sleep.judged = timeout == 0
	woken := false
	for _, event := range e.events[:n] {
		switch fd := int(event.Fd); fd {
		case e.waker:
			woken = true
		case e.timer:
			e.armed = Never
		default:
			if s := e.sockets[fd]; s != nil {
				e.ready(s, event.Events)
			}
		}
	}
	// Tasks come last, as one may adopt a descriptor whose former socket has an event above.
	if woken {
		l.runInbox()
	}
}

// must is for calls that can fail only through a bug of ours.
func must(err error) {
	if err != nil {
		panic("netloop: " + err.Error())
	}
}

// attach keeps a duplicate of conn's descriptor and closes conn, so that Go's poller is not woken too.
func (e *epoll) attach(s *Socket, conn net.Conn) error {
	defer conn.Close()
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return err
	}
	var dupError error
	err = raw.Control(func(fd uintptr) { s.fd, dupError = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err = cmp.Or(err, dupError); err != nil {
		return err
	}
	_, s.tcp = conn.(*net.TCPConn)
	if err := e.watch(unix.EPOLL_CTL_ADD, s.fd, unix.EPOLLIN); err != nil {
		_ = unix.Close(s.fd)
		return err
	}
	if missing := s.fd + 1 - len(e.sockets); missing > 0 {
		e.sockets = append(e.sockets, make([]*Socket, missing)...)
	}
	e.sockets[s.fd] = s
	return nil
}

func (e *epoll) detach(s *Socket) {
	// Closing is not enough while a child between fork and exec holds the descriptor too.
	must(e.watch(unix.EPOLL_CTL_DEL, s.fd, 0))
	e.sockets[s.fd] = nil
	_ = unix.Close(s.fd)
}

func (e *epoll) awaitWritable(s *Socket, on bool) {
	events := uint32(unix.EPOLLIN)
	if on {
		events |= unix.EPOLLOUT
	}
	must(e.watch(unix.EPOLL_CTL_MOD, s.fd, events))
}

// ready reads once. The poll is level-triggered, so no second read is needed to find the end.
func (e *epoll) ready(s *Socket, events uint32) {
	if events&unix.EPOLLOUT != 0 {
		s.writable()
	}
	if events&^unix.EPOLLOUT == 0 {
		return
	}
	switch n, errno := transfer(unix.SYS_RECVFROM, s.fd, e.buffer, 0); {
	case errno == unix.EAGAIN:
	case errno != 0:
		s.received(nil, errno)
	case n == 0:
		s.received(nil, io.EOF)
	default:
		if !e.sleep.judged {
			e.sleep.judge(s)
		}
		s.received(e.buffer[:n], nil)
	}
}

func (*epoll) write(s *Socket, p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	switch n, errno := transfer(unix.SYS_SENDTO, s.fd, p, unix.MSG_NOSIGNAL); errno {
	case 0:
		return n, nil
	case unix.EAGAIN:
		return 0, nil
	default:
		return 0, errno
	}
}

// transfer makes a call that cannot block, so the scheduler need not hear of it. The socket calls
// skip the file layer that read and write go through.
func transfer(trap uintptr, fd int, p []byte, flags uintptr) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(trap, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), flags, 0, 0)
	return int(n), errno
}

// Acknowledged returns how many of the bytes sent the server's kernel may have received.
func (s *Socket) Acknowledged() int64 {
	if !s.tcp {
		return s.Sent // the queue's length is not in bytes of ours
	}
	pending, err := unix.IoctlGetInt(s.fd, unix.SIOCOUTQ)
	if err != nil {
		return s.Sent
	}
	return s.Sent - int64(pending)
}
