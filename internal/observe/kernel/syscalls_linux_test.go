//go:build amd64 || arm64

package kernel

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestSyscallsAreCountedExactly(t *testing.T) {
	s, stranger := serve(t, nil), serve(t, nil)
	tracer := trace(t, Options{Syscalls: true}, s.pid())
	for _, c := range []struct {
		orders []string
		name   string
		want   int64
	}{
		{[]string{"exec", "call 3"}, knownCall, 3}, // first, while its threads are older than the tracer
		{[]string{"call 1000"}, knownCall, 1000},
		{[]string{"threads 500"}, knownCall, 20 * 500},
		{[]string{"child call 11"}, knownCall, 11},
		{[]string{"child child threads 2"}, knownCall, 20 * 2},
		{[]string{"unknown", "unknown"}, "syscall_9999", 2},
	} {
		s.do("call 5")
		tracer.Begin()
		s.do(c.orders...)
		stranger.do("call 13", "child call 17")
		calls, tcp, err := tracer.End()
		if err != nil || tcp != nil || calls[c.name] != c.want {
			t.Errorf("%q: got %v, %v, %v; want %d of %s", c.orders, calls, tcp, err, c.want, c.name)
		}
		for name, n := range calls {
			if n <= 0 {
				t.Errorf("%q: %d of %s", c.orders, n, name)
			}
		}
	}
}

func TestServerInAPIDNamespace(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	contained := &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	s, stranger := serve(t, contained), serve(t, contained) // each is process 1
	tracer := trace(t, Options{Syscalls: true}, s.pid())
	tracer.Begin()
	s.do("call 3", "child call 4")
	stranger.do("call 100")
	if calls, _, err := tracer.End(); err != nil || calls[knownCall] != 7 {
		t.Errorf("got %v, %v", calls, err)
	}
}

func TestTracerInAPIDNamespace(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	trace(t, Options{Syscalls: true}, os.Getpid()).Close()
	// It still has the outer namespace's /proc, in which it must not look for sockets.
	got := serve(t, &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}).do("trace")
	if !strings.HasPrefix(got, "7 ") || !strings.Contains(got, "another pid namespace") {
		t.Errorf("got %q", got)
	}
}

func TestPrivilege(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	trace(t, Options{Syscalls: true}, os.Getpid()).Close()
	for name, c := range map[string]struct {
		capabilities []uintptr
		want         string
	}{
		"none":         {nil, ErrPrivilege.Error()},
		"half":         {[]uintptr{unix.CAP_BPF}, ErrPrivilege.Error()},
		"as it is put": {[]uintptr{unix.CAP_BPF, unix.CAP_PERFMON}, "7 <nil>"},
	} {
		t.Run(name, func(t *testing.T) {
			nobody := &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}, AmbientCaps: c.capabilities}
			if got := serve(t, nobody).do("trace"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestNothingSeenIsAnError(t *testing.T) {
	s := serve(t, nil)
	s.do("listen 127.0.0.1:0")
	tracer := trace(t, Options{Syscalls: true, TCP: true}, s.pid())
	if _, _, err := tracer.End(); err == nil {
		t.Error("a window that never opened has ended")
	}
	tracer.Begin()
	s.do("call 1")
	if calls, tcp, err := tracer.End(); calls[knownCall] != 1 || tcp != nil || err == nil {
		t.Errorf("without a connection: got %v, %v, %v", calls, tcp, err)
	}
	s.stop()
	tracer.Begin()
	if calls, tcp, err := tracer.End(); calls != nil || tcp != nil || err == nil {
		t.Errorf("after its exit: got %v, %v, %v", calls, tcp, err)
	}
	tracer.Close()
	tracer.Begin()
	if _, _, err := tracer.End(); err == nil {
		t.Error("a closed tracer has counted")
	}
}

func TestBadInput(t *testing.T) {
	s, ended := serve(t, nil), serve(t, nil)
	ended.stop()
	trace(t, Options{Syscalls: true}, ended.pid(), s.pid()).Close()
	files := len(must(os.ReadDir("/proc/self/fd")))
	for _, c := range []struct {
		pids    []int
		options Options
		want    string
	}{
		{[]int{s.pid()}, Options{TCP: true}, "no TCP port"},
		{[]int{ended.pid(), -1, 0, 1<<32 + s.pid()}, Options{Syscalls: true}, "no such process"},
		{nil, Options{Syscalls: true}, "no such process"},
	} {
		if _, err := Start(c.pids, c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v, %+v: got %v, want %q", c.pids, c.options, err, c.want)
		}
	}
	if now := len(must(os.ReadDir("/proc/self/fd"))); now > files {
		t.Errorf("%d files were left open", now-files)
	}
}

func TestSyscallNames(t *testing.T) {
	for number, want := range map[int32]string{
		unix.SYS_READ: "read", unix.SYS_EPOLL_PWAIT: "epoll_pwait", unix.SYS_IO_URING_ENTER: "io_uring_enter",
		400: "syscall_400", -1: "syscall_-1",
	} {
		if got := syscallName(number); got != want {
			t.Errorf("%d is %q, want %q", number, got, want)
		}
	}
}
