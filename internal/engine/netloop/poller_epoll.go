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
	sockets          []*Socket     // by slot: descriptors are as many as the sockets of all loops
	freeSlots        []int32
	serial           int32         // of the latest socket
	nextTimeout      time.Duration // no socket that is connecting gives up before
	events           [256]unix.EpollEvent
	buffer           scratch
	sleep            sleep
	parking          *parking // nil for a loop that sleeps on its thread
}

// The slots of the events that are not a socket's.
const (
	wakerSlot = -1
	timerSlot = -2
)

// New returns a loop without sockets.
func New() (*Loop, error) {
	l := &Loop{Now: Now()}
	e := &epoll{loop: l, fd: -1, waker: -1, timer: -1, armed: Never, nextTimeout: Never}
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
	for slot, fd := range map[int32]int{wakerSlot: e.waker, timerSlot: e.timer} {
		event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: slot}
		if err := unix.EpollCtl(e.fd, unix.EPOLL_CTL_ADD, fd, &event); err != nil {
			return err
		}
	}
	return nil
}

// watch has the next poll report what is true of a socket. Later ones report only what is new on TCP, which spares the kernel a
// second look at each socket, and us a call when it connects or fills. A Unix socket would tell of room whenever its peer reads.
func (e *epoll) watch(op int, s *Socket) error {
	event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: s.slot, Pad: s.serial}
	if s.tcp {
		event.Events |= unix.EPOLLET | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLPRI
	} else if s.full || s.connecting != nil {
		event.Events |= unix.EPOLLOUT
	}
	return unix.EpollCtl(e.fd, op, s.fd, &event)
}

func (e *epoll) release() {
	for _, s := range e.sockets {
		if s != nil {
			e.detach(s)
		}
	}
	if e.parking != nil {
		_ = e.parking.file.Close()
		e.fd = -1
	}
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
	until = min(until, e.nextTimeout)
	before, timeout := l.Now, -1
	if until <= before {
		timeout = 0
	} else if until < e.armed {
		// A timer that is set too early is left alone: one idle turn costs less than a call each turn.
		e.armed = until
		must(unix.TimerfdSettime(e.timer, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(until - before))}, nil))
	}
	n := e.wait(timeout)
	l.woke(min(until, e.armed))
	if timeout != 0 {
		l.Idle += l.Now - before
	}
	e.sleep.from = before
	e.sleep.to = l.Now
	e.sleep.judged = timeout == 0
	woken := false
	for _, event := range e.events[:n] {
		switch slot := event.Fd; slot {
		case wakerSlot:
			woken = true
		case timerSlot:
			e.armed = Never
		default:
			// A closed socket may have an event in this batch, or while a child between fork and exec still holds it.
			if s := e.sockets[slot]; s != nil && s.serial == event.Pad {
				e.ready(s, event.Events)
			}
		}
	}
	if e.nextTimeout <= e.sleep.to && n < len(e.events) { // so none has connected unheard
		e.expire(e.sleep.to)
	}
	if woken {
		l.runInbox()
	}
}

// wait returns the number of events. The timeout is 0, or -1 for none.
func (e *epoll) wait(timeout int) int {
	if e.parking != nil && timeout != 0 {
		return e.park()
	}
	n, err := unix.EpollWait(e.fd, e.events[:], timeout)
	// A process that was stopped comes back by this way, and what came meanwhile shows for how long.
	for err != nil && errors.Is(err, unix.EINTR) {
		n, err = unix.EpollWait(e.fd, e.events[:], 0)
	}
	must(err)
	return n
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
	return e.add(s)
}

// add closes the socket's descriptor after an error.
func (e *epoll) add(s *Socket) error {
	e.serial++
	s.serial = e.serial
	if last := len(e.freeSlots) - 1; last >= 0 {
		s.slot = e.freeSlots[last]
		e.freeSlots = e.freeSlots[:last]
		e.sockets[s.slot] = s
	} else {
		s.slot = int32(len(e.sockets))
		e.sockets = append(e.sockets, s)
	}
	err := e.watch(unix.EPOLL_CTL_ADD, s)
	if err != nil {
		e.detach(s)
	}
	return err
}

func (e *epoll) detach(s *Socket) {
	e.sockets[s.slot] = nil
	e.freeSlots = append(e.freeSlots, s.slot)
	_, _, _ = unix.RawSyscall(unix.SYS_CLOSE, uintptr(s.fd), 0, 0) // no socket of ours lingers, so it cannot block
}

func (e *epoll) awaitWritable(s *Socket) {
	if !s.tcp {
		must(e.watch(unix.EPOLL_CTL_MOD, s))
	}
}

// ready reads once, so that no socket keeps the others waiting. A read that leaves room in the buffer has emptied the socket,
// unless its end or urgent data lies behind. Only then is the poll asked to report it again.
func (e *epoll) ready(s *Socket, events uint32) {
	if s.connecting != nil {
		e.connected(s, events)
	}
	if events&unix.EPOLLOUT != 0 {
		s.writable()
	}
	if events&^unix.EPOLLOUT == 0 || s.closed {
		return
	}
	buffer := e.buffer.empty()
	switch n, errno := transfer(unix.SYS_RECVFROM, s.fd, buffer, 0); {
	case errno == unix.EAGAIN:
	case errno != 0:
		s.received(nil, errno)
	case n == 0:
		s.received(nil, io.EOF)
	default:
		if !e.sleep.judged {
			e.sleep.judge(s)
		}
		s.received(e.buffer.filled(n), nil)
		if s.tcp && !s.closed && (n == len(buffer) || events&^(unix.EPOLLIN|unix.EPOLLOUT) != 0) {
			must(e.watch(unix.EPOLL_CTL_MOD, s))
		}
	}
}

// transfer makes a call that cannot block, so the scheduler need not hear of it. The socket calls
// skip the file layer that read and write go through, and package syscall is two frames nearer than unix.
func transfer(trap uintptr, fd int, p []byte, flags uintptr) (int, unix.Errno) {
	n, _, errno := syscall.RawSyscall6(trap, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), flags, 0, 0)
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
