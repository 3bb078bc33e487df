//go:build amd64 || arm64

package kernel

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func init() { runtime.LockOSThread() } // so that a goroutine is surely on another thread than the leader

// TestMain lets the test binary play the server.
func TestMain(m *testing.M) {
	if os.Getenv("KERNEL_TEST_SERVER") == "" {
		os.Exit(m.Run())
	}
	playServer()
	syscall.Exit(0) // the race detector would linger for a second
}

// Go's runtime makes neither of these calls, and no kernel has the second.
const (
	knownCall   = "getpgid"
	unknownCall = 9999
)

// playServer obeys one order a line, and answers each with a word.
func playServer() {
	var listener net.Listener
	var conn *net.TCPConn
	fmt.Println("ready")
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); {
		var answer any = "done"
		order, rest, _ := strings.Cut(orders.Text(), " ")
		n, _ := strconv.Atoi(rest)
		call := func() {
			for range n {
				must(unix.Getpgid(0))
			}
		}
		switch order {
		case "call":
			call()
		case "unknown":
			_, _, _ = unix.Syscall(unknownCall, 0, 0, 0)
		case "threads":
			var threads sync.WaitGroup
			for range 20 {
				threads.Go(func() { runtime.LockOSThread(); call() })
			}
			threads.Wait()
		case "child":
			child := must(startServer(nil))
			child.do(rest)
			child.stop()
		case "exec":
			go func() { panic(syscall.Exec(os.Args[0], os.Args, os.Environ())) }()
			continue
		case "listen":
			listener = must(net.Listen("tcp", rest))
			answer = listener.Addr()
		case "accept":
			conn = must(listener.Accept()).(*net.TCPConn)
		case "write":
			must(conn.Write(make([]byte, n)))
		case "retransmits":
			answer = tcpInfo(conn).Total_retrans
		case "close": // after the client has, so the socket's end comes with the last acknowledgement
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
		case "trace":
			answer = traceAChild()
		}
		fmt.Println(answer)
	}
}

// traceAChild says what a tracer sees of a child that makes 7 known calls and accepts a connection.
func traceAChild() string {
	child := must(startServer(nil))
	defer child.stop()
	address := child.do("listen 127.0.0.1:0")
	tracer, err := Start([]int{child.pid()}, Options{Syscalls: true, TCP: true})
	if err != nil {
		return err.Error()
	}
	defer tracer.Close()
	tracer.Begin()
	defer must(net.Dial("tcp", address)).Close()
	child.do("accept", "call 7")
	must(unix.Getpgid(0))
	calls, _, err := tracer.End()
	return fmt.Sprint(calls[knownCall], " ", err)
}

func control(conn net.Conn, f func(fd int)) {
	must(0, must(conn.(*net.TCPConn).SyscallConn()).Control(func(fd uintptr) { f(int(fd)) }))
}

func tcpInfo(conn net.Conn) (info *unix.TCPInfo) {
	control(conn, func(fd int) { info = must(unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)) })
	return info
}

type server struct {
	cmd     *exec.Cmd
	orders  io.WriteCloser
	answers *bufio.Reader
}

func startServer(attributes *syscall.SysProcAttr) (*server, error) {
	cmd := exec.Command("/proc/self/exe")
	cmd.Env = append(os.Environ(), "KERNEL_TEST_SERVER=1")
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = attributes
	s := &server{cmd, must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	must(s.answers.ReadString('\n'))
	return s, nil
}

// do returns the answer to the last order.
func (s *server) do(orders ...string) (answer string) {
	for _, order := range orders {
		must(fmt.Fprintln(s.orders, order))
		answer = must(s.answers.ReadString('\n'))
	}
	return strings.TrimSpace(answer)
}

func (s *server) pid() int { return s.cmd.Process.Pid }

func (s *server) stop() {
	s.orders.Close()
	_ = s.cmd.Wait()
}

func serve(t *testing.T, attributes *syscall.SysProcAttr) *server {
	s, err := startServer(attributes)
	if err != nil && attributes != nil {
		t.Skipf("cannot start such a process: %v", err)
	}
	t.Cleanup(must(s, err).stop)
	return s
}

// trace skips the test without the privilege.
func trace(t *testing.T, o Options, pids ...int) *Tracer {
	t.Helper()
	tracer, err := Start(pids, o)
	if errors.Is(err, ErrPrivilege) {
		t.Skip(err)
	} else if err != nil {
		t.Fatalf("%+v", err)
	}
	t.Cleanup(tracer.Close)
	return tracer
}
