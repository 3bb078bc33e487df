package probe

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"rpclab/internal/generate/self"
)

const (
	burst = 300 * time.Millisecond // of CPU
	block = 64 << 20               // of memory
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func init() { runtime.LockOSThread() } // so that no other goroutine gets the thread that cannot end

// TestMain lets the test binary play the server.
func TestMain(m *testing.M) {
	if os.Getenv("PROBE_TEST_SERVER") == "" {
		os.Exit(m.Run())
	}
	playServer()
	syscall.Exit(0) // the race detector would linger for a second
}

// playServer obeys one order a line, and answers each with its own getrusage.
func playServer() {
	var child *server
	var files []int
	var kept []io.Closer
	passed := os.NewFile(3, "passed")
	defer runtime.KeepAlive(passed)
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); {
		switch order, rest, _ := strings.Cut(orders.Text(), " "); order {
		case "compute":
			compute(must(time.ParseDuration(rest)))
		case "read":
			zero := must(os.Open("/dev/zero"))
			buffer := must(syscall.Mmap(-1, 0, 1<<20, syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE))
			for end := self.CPU() + burst; self.CPU() < end; {
				must(syscall.Read(int(zero.Fd()), buffer))
			}
		case "hold", "spike":
			memory := must(syscall.Mmap(-1, 0, block, syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE|syscall.MAP_POPULATE))
			if order == "spike" {
				must(0, syscall.Munmap(memory))
			}
		case "map": // a file, which others may map too
			must(syscall.Mmap(int(must(os.Open(rest)).Fd()), 0, block, syscall.PROT_READ, syscall.MAP_SHARED|syscall.MAP_POPULATE))
		case "alias": // one block at three addresses, as ZGC has its heap
			heap := must(unix.MemfdCreate("heap", 0))
			must(0, unix.Ftruncate(heap, block))
			for range 3 {
				must(syscall.Mmap(heap, 0, block, syscall.PROT_WRITE|syscall.PROT_READ, syscall.MAP_SHARED|syscall.MAP_POPULATE))
			}
		case "listen":
			kept = append(kept, must(net.Listen("tcp", rest)))
		case "call", "call-and-close", "call-and-reset":
			conn := must(net.Dial("tcp", rest)).(*net.TCPConn)
			must(conn.Write([]byte("call")))
			kept = append(kept, conn)
			if order == "call-and-reset" {
				must(0, conn.SetLinger(0))
			}
			if order != "call" {
				conn.Close()
			}
		case "accept": // on the listener that it was passed
			l := must(net.FileListener(passed))
			conn := must(l.Accept())
			l.Close()
			_, _ = conn.Read(make([]byte, 16)) // it may have been reset
			kept = append(kept, conn)
		case "hang-up":
			kept[len(kept)-1].Close()
		case "share": // the listener that it was passed, with a new child
			child = startServer(passed)
		case "kill":
			must(0, child.cmd.Process.Kill())
			child.stop()
		case "close-listener":
			passed.Close()
		case "fork":
			child = startServer()
		case "child":
			child.do(rest)
		case "reap":
			child.stop()
		case "threads": // that stay
			var started sync.WaitGroup
			for range must(strconv.Atoi(rest)) {
				started.Add(1)
				go func() { runtime.LockOSThread(); started.Done(); select {} }()
			}
			started.Wait()
		case "brief-thread": // that computes, lingers for so long, and ends
			ended := make(chan int)
			go func() {
				runtime.LockOSThread()
				compute(burst)
				time.Sleep(must(time.ParseDuration(rest)))
				ended <- syscall.Gettid()
			}()
			for id := <-ended; syscall.Tgkill(os.Getpid(), id, 0) == nil; {
				time.Sleep(time.Millisecond)
			}
		case "files":
			for range must(strconv.Atoi(rest)) {
				files = append(files, must(syscall.Dup(0)))
			}
		case "close-files":
			for _, file := range files {
				must(0, syscall.Close(file))
			}
		case "nap":
			for range must(strconv.Atoi(rest)) {
				_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 100_000}, nil)
			}
		case "switches": // answers with these instead
			var self syscall.Rusage
			must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &self))
			fmt.Println(self.Nvcsw, self.Nivcsw)
			continue
		case "brief-children": // by a plain fork, as os/exec shares the parent's memory
			for range must(strconv.Atoi(rest)) {
				id, _, _ := syscall.RawSyscall(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD), 0, 0)
				if id == 0 {
					_, _, _ = syscall.RawSyscall(syscall.SYS_EXIT_GROUP, 0, 0, 0)
				}
				_, _ = syscall.Wait4(int(id), nil, 0, nil) // it fails, once the child has ended, if that is ignored
			}
		case "ignore-children":
			signal.Ignore(syscall.SIGCHLD)
		}
		var self, children syscall.Rusage
		must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &self))
		must(0, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &children))
		fmt.Println(self.Utime.Nano()+children.Utime.Nano(), self.Stime.Nano()+children.Stime.Nano())
	}
}

func compute(cpu time.Duration) {
	for end := self.CPU() + cpu; self.CPU() < end; {
		for range 100_000 {
			runtime.KeepAlive(end)
		}
	}
}

type server struct {
	cmd     *exec.Cmd
	orders  io.WriteCloser
	answers io.Reader
}

// startServer passes it sockets, as systemd does.
func startServer(sockets ...*os.File) *server {
	cmd := exec.Command(os.Args[0])
	cmd.ExtraFiles = sockets
	return startCommand(cmd)
}

func startCommand(cmd *exec.Cmd) *server {
	cmd.Env = append(os.Environ(), "PROBE_TEST_SERVER=1")
	cmd.Stderr = os.Stderr
	s := &server{cmd, must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))}
	must(0, cmd.Start())
	s.do("nothing")
	return s
}

// do returns the CPU that the server and the children it has reaped have used after the orders.
func (s *server) do(orders ...string) (user, system time.Duration) {
	for _, order := range orders {
		must(fmt.Fprintln(s.orders, order))
		must(fmt.Fscanln(s.answers, &user, &system))
	}
	return user, system
}

func (s *server) stop() {
	s.orders.Close()
	_ = s.cmd.Wait()
}

func watch(t *testing.T, before ...string) (*server, *Process) {
	s := startServer()
	t.Cleanup(s.stop)
	s.do(before...)
	return s, must(Attach(s.cmd.Process.Pid))
}
