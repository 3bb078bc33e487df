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

type poller struct {
	epoll, waker, timer int
	armed               time.Duration // when the timer will fire
	yielded             time.Duration // when the goroutine last did
	sockets             []*Socket     // by descriptor
	events              [256]unix.EpollEvent
	buffer              []byte
	sleep               sleep
}

func (l *Loop) open() error {
	var errs [3]error
	l.epoll, errs[0] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	l.waker, errs[1] = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	// Unlike a poll's timeout, a timerfd has no slack and counts in nanoseconds.
	l.timer, errs[2] = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	// Edge-triggered, so that neither has to be read.
	err := cmp.Or(errs[0], errs[1], errs[2],
		l.watch(unix.EPOLL_CTL_ADD, l.waker, unix.EPOLLIN|unix.EPOLLET),
		l.watch(unix.EPOLL_CTL_ADD, l.timer, unix.EPOLLIN|unix.EPOLLET))
	if err != nil {
		l.release()
		return os.NewSyscallError("creating an event loop", err)
	}
	l.armed, l.buffer = Never, make([]byte, readSize)
	return nil
}

func (l *Loop) watch(op, fd int, events uint32) error {
	return unix.EpollCtl(l.epoll, op, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

func (l *Loop) release() {
	for _, fd := range []int{l.epoll, l.waker, l.timer} {
		_ = unix.Close(fd)
	}
}

func (l *Loop) wake() {
	var one [8]byte
	binary.NativeEndian.PutUint64(one[:], 1)
	_, _ = unix.Write(l.waker, one[:]) // fails only after 2^64 wakes
}

// yieldEvery is under the 10 ms after which the runtime takes the scheduler slot of a goroutine that
// has not yielded. Each time that it does, its monitor thread wakes some sixty times on our core.
const yieldEvery = 7 * time.Millisecond

func (l *Loop) poll(until time.Duration) {
	if l.Now-l.yielded >= yieldEvery {
		l.yielded = l.Now
		runtime.Gosched()
	}
	l.tick()
	before, timeout := l.Now, -1
	if until <= before {
		timeout = 0
	} else if until < l.armed {
		// A timer that is set too early is left alone: one idle turn costs less than a call each turn.
		l.armed = until
		must(unix.TimerfdSettime(l.timer, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(until - before))}, nil))
	}
	n, err := unix.EpollWait(l.epoll, l.events[:], timeout)
	// A process that was stopped comes back by this way, and what came meanwhile shows for how long.
	for err != nil && errors.Is(err, unix.EINTR) {
		n, err = unix.EpollWait(l.epoll, l.events[:], 0)
	}
	must(err)
	l.woke(min(until, l.armed))
	if timeout != 0 {
		l.Idle += l.Now - before
	}
	l.sleep.from = before
	l.sleep.to = l.Now
	l.sleep.judged = timeout == 0
	woken := false
	for _, event := range l.events[:n] {
		switch fd := int(event.Fd); fd {
		case l.waker:
			woken = true
		case l.timer:
			l.armed = Never
		default:
			if s := l.sockets[fd]; s != nil {
				s.ready(event.Events)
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

type endpoint struct {
	fd  int
	tcp bool
}

// attach keeps a duplicate of conn's descriptor and closes conn, so that Go's poller is not woken too.
func (s *Socket) attach(conn net.Conn) error {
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
	l := s.loop
	if err := l.watch(unix.EPOLL_CTL_ADD, s.fd, unix.EPOLLIN); err != nil {
		_ = unix.Close(s.fd)
		return err
	}
	if missing := s.fd + 1 - len(l.sockets); missing > 0 {
		l.sockets = append(l.sockets, make([]*Socket, missing)...)
	}
	l.sockets[s.fd] = s
	return nil
}

func (s *Socket) detach() {
	// Closing is not enough while a child between fork and exec holds the descriptor too.
	must(s.loop.watch(unix.EPOLL_CTL_DEL, s.fd, 0))
	s.loop.sockets[s.fd] = nil
	_ = unix.Close(s.fd)
}

func (s *Socket) awaitWritable(on bool) {
	events := uint32(unix.EPOLLIN)
	if on {
		events |= unix.EPOLLOUT
	}
	must(s.loop.watch(unix.EPOLL_CTL_MOD, s.fd, events))
}

// ready reads once. The poll is level-triggered, so no second read is needed to find the end.
func (s *Socket) ready(events uint32) {
	if events&unix.EPOLLOUT != 0 {
		s.writable()
	}
	if events&^unix.EPOLLOUT == 0 {
		return
	}
	switch n, errno := transfer(unix.SYS_RECVFROM, s.fd, s.loop.buffer, 0); {
	case errno == unix.EAGAIN:
	case errno != 0:
		s.received(nil, errno)
	case n == 0:
		s.received(nil, io.EOF)
	default:
		if !s.loop.sleep.judged {
			s.judgeSleep()
		}
		s.received(s.loop.buffer[:n], nil)
	}
}

func (s *Socket) write(p []byte) (int, error) {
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
	if _, err := unix.GetsockoptInt(s.fd, unix.IPPROTO_TCP, unix.TCP_NODELAY); err != nil {
		return s.Sent // not TCP, so the queue's length is not in bytes of ours
	}
	pending, err := unix.IoctlGetInt(s.fd, unix.SIOCOUTQ)
	if err != nil {
		return s.Sent
	}
	return s.Sent - int64(pending)
}
