package relay

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// start runs a relay before a server until the test ends, and returns its address.
func start(t *testing.T, r *Relay, server string) string {
	if err := r.Available(); err != nil {
		t.Skip(err)
	}
	front := must(net.Listen("tcp", "127.0.0.1:0")).(*net.TCPListener)
	ended := make(chan error)
	go func() { ended <- r.Serve(t.Context(), []Route{{front, server}}) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return front.Addr().String()
}

// ends returns both ends of a relayed connection. They are still open when the relay is told to stop.
func ends(t *testing.T, network string, settings map[string]string) (client, server socket) {
	address, prefix := "127.0.0.1:0", ""
	if network == "unix" {
		dir := must(os.MkdirTemp("", "")) // a test's own has too long a name
		defer os.RemoveAll(dir)
		address, prefix = filepath.Join(dir, "s"), "unix:"
	}
	l := must(net.Listen(network, address))
	defer l.Close()
	t.Cleanup(func() {
		if server != nil {
			client.Close()
			server.Close()
		}
	})
	client = must(net.Dial("tcp", start(t, &Relay{Options: chosen(t, settings)}, prefix+l.Addr().String()))).(socket)
	server = must(l.Accept()).(socket)
	_, _ = client.SetDeadline(time.Now().Add(time.Minute)), server.SetDeadline(time.Now().Add(time.Minute))
	return client, server
}

func inEachMode(t *testing.T, test func(t *testing.T, settings map[string]string)) {
	for name, settings := range map[string]map[string]string{
		"copy": nil, "splice": {"relay-forward": "splice"}, "delay": {"relay-delay": "2ms", "relay-jitter": "2ms", "relay-queue": "256KiB"},
	} {
		t.Run(name, func(t *testing.T) { test(t, settings) })
	}
}

// pass sends random bytes and a half-close, which must all arrive.
func pass(t *testing.T, from, to socket, size int) {
	t.Helper()
	sent := make([]byte, size)
	_, _ = rand.Read(sent)
	go func() { _, _ = from.Write(sent); _ = from.CloseWrite() }()
	got := make([]byte, size+1)
	if n, err := io.ReadFull(to, got); !errors.Is(err, io.ErrUnexpectedEOF) || !bytes.Equal(got[:n], sent) {
		t.Fatalf("got %d bytes and %v, want the %d that were sent and their end", n, err, size)
	}
}

func TestBytesAndHalfClosesPassBothWays(t *testing.T) {
	inEachMode(t, func(t *testing.T, settings map[string]string) {
		client, server := ends(t, "tcp", settings)
		pass(t, client, server, 3<<20)
		pass(t, server, client, 3<<20)
		if runtime.GOOS != "windows" {
			client, server = ends(t, "unix", settings)
			pass(t, server, client, 1<<20)
			pass(t, client, server, 1<<20)
		}
	})
}

func TestAResetPassesAfterTheBytesBeforeIt(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems drop unread bytes at a reset")
	}
	inEachMode(t, func(t *testing.T, settings map[string]string) {
		client, server := ends(t, "tcp", settings)
		must(client.Write([]byte{0})) // so that the relay is past connecting
		must(server.Read(make([]byte, 1)))
		must(server.Write([]byte("bye")))
		hangUp(server, true)
		if got, err := io.ReadAll(client); string(got) != "bye" || !strings.Contains(fmt.Sprint(err), "reset") {
			t.Errorf("got %q and %v, want bye and a reset", got, err)
		}
	})
}

func TestAClientThatOnlyWritesLearnsOfAClosedServer(t *testing.T) {
	inEachMode(t, func(t *testing.T, settings map[string]string) {
		client, server := ends(t, "tcp", settings)
		server.Close()
		var err error
		for err == nil {
			_, err = client.Write(make([]byte, 64<<10))
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error("the client was left waiting")
		}
	})
}

func TestEachDirectionIsDelayed(t *testing.T) {
	client, server := ends(t, "tcp", map[string]string{"relay-delay": "30ms"})
	for _, way := range [][2]socket{{client, server}, {server, client}} {
		began := time.Now()
		must(way[0].Write([]byte{0}))
		must(way[1].Read(make([]byte, 1)))
		if time.Since(began) < 30*time.Millisecond {
			t.Errorf("a byte took only %v", time.Since(began))
		}
	}
}

func TestAnUnreachableServerResetsTheClient(t *testing.T) {
	told := make(chan error, 1)
	r := &Relay{Options: chosen(t, nil), Unreachable: func(err error) { told <- err }}
	client, err := net.Dial("tcp", start(t, r, "unix:"+filepath.Join(t.TempDir(), "none")))
	if err == nil {
		defer client.Close()
		_, err = io.ReadAll(client)
	}
	if why := <-told; err == nil || !strings.Contains(why.Error(), "none") {
		t.Errorf("the client got %v, and the relay told of %v", err, why)
	}
}

func TestALostListenerEndsTheRelay(t *testing.T) {
	l := must(net.Listen("tcp", "127.0.0.1:0")).(*net.TCPListener)
	l.Close()
	if err := new(Relay).Serve(context.Background(), []Route{{Listener: l}}); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

// The kernel counts a process's reads and their bytes, and a splice is in neither.
func TestOnlyACopyReadsTheBytes(t *testing.T) {
	counts := func() (read, reads int) {
		text, err := os.ReadFile("/proc/self/io")
		if err == nil {
			_, err = fmt.Sscanf(string(text), "rchar: %d\nwchar: %d\nsyscr: %d", &read, new(int), &reads)
		}
		if err != nil {
			t.Skip(err)
		}
		return read, reads
	}
	const size = 4 << 20
	for _, c := range []struct {
		network, name, value string
		passes, minReads     int // the test's own reading is one pass over the bytes
	}{
		{"tcp", "relay-forward", "splice", 1, 0}, {"unix", "relay-forward", "splice", 1, 0},
		{"tcp", "relay-forward", "copy", 2, 0}, {"unix", "relay-forward", "copy", 2, 0},
		{"tcp", "relay-buffer", "1KiB", 2, 2 * size >> 10},
	} {
		read, reads := counts()
		client, server := ends(t, c.network, map[string]string{c.name: c.value})
		pass(t, client, server, size)
		pass(t, server, client, size)
		readAfter, readsAfter := counts()
		if (readAfter-read)/(2*size) != c.passes || readsAfter-reads < c.minReads {
			t.Errorf("%+v: %d bytes in %d reads, to move %d", c, readAfter-read, readsAfter-reads, 2*size)
		}
	}
}
