package protocoltest

import (
	"crypto/tls"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"rpclab/internal/deploy/process"
	"rpclab/internal/testserver"
)

// Listen returns a listener on loopback that lasts as long as the test.
func Listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

// Serve runs handle for each connection, which it then closes, and returns the address.
func Serve(t testing.TB, handle func(net.Conn)) string {
	t.Helper()
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	listener := Listen(t)
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer conn.Close()
				handle(conn)
			})
		}
	})
	return listener.Addr().String()
}

// BehindTLS puts TLS in front of a server. It returns the new address, and the key that trusts it.
func BehindTLS(t testing.TB, address string) (secure, caCertKey string) {
	t.Helper()
	certificates := testserver.NewCertificates(t)
	return Serve(t, func(conn net.Conn) {
		server, err := net.Dial("tcp", address)
		if err != nil {
			t.Error(err)
			return
		}
		defer server.Close()
		client := tls.Server(conn, certificates.Server)
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}), "cacert: " + certificates.CACert
}

// Slow skips a test under -short.
func Slow(t testing.TB, why string) {
	t.Helper()
	if testing.Short() {
		t.Skip(why)
	}
}

// Program starts a stock server with the arguments for a free port, and returns its address.
// Without the program the test is skipped, except in CI.
func Program(t testing.TB, name string, arguments func(port string) []string) string {
	t.Helper()
	Slow(t, "it starts "+name)
	path, err := exec.LookPath(name)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + name)
	}
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("%s is not installed", name)
	} else if err != nil {
		t.Fatal(err)
	}
	port, err := process.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	server := exec.CommandContext(t.Context(), path, arguments(strconv.Itoa(port))...)
	server.Dir = t.TempDir()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test has killed it
	address := "127.0.0.1:" + strconv.Itoa(port)
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
			return address
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s did not start: %v", name, err)
		}
	}
}
