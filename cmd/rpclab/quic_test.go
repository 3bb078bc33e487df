package main

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"

	"rpclab/internal/testserver"
)

// quicServer is a stock server on loopback, which counts its calls.
type quicServer struct {
	address, caCert string
	calls           atomic.Int64
}

func listenUDP(t *testing.T) net.PacketConn {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	return socket
}

func startHTTP3(t *testing.T, config *quic.Config, handle func(n int64, w http.ResponseWriter, r *http.Request)) *quicServer {
	certificates, socket := testserver.NewCertificates(t), listenUDP(t)
	s := &quicServer{address: socket.LocalAddr().String(), caCert: certificates.CACert}
	server := &http3.Server{TLSConfig: certificates.Server, QUICConfig: config}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(s.calls.Add(1), w, r) })
	go func() { _ = server.Serve(socket) }()
	t.Cleanup(func() { server.Close() })
	return s
}

func (s *quicServer) http3(path string, more ...string) []string {
	return append([]string{"https://" + s.address + path, "--http", "3", "--cacert", s.caCert}, more...)
}

func TestHTTP3CountsEqualTheServers(t *testing.T) {
	sh := newProcessShell(t)
	server := startHTTP3(t, &quic.Config{MaxIncomingStreams: 3}, func(n int64, w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.RequestURI != "/a%2Fb?q=1" || r.Header.Get("X-Tenant") != "7" || r.ContentLength != 5 || string(body) != "hello":
			w.WriteHeader(http.StatusBadRequest)
		case n%4 == 0:
			http.Error(w, "busy", http.StatusServiceUnavailable)
		}
	})
	trial := sh.run(server.http3("/a%2Fb?q=1", "-d", "hello", "-H", "X-Tenant: 7", "-n", "200", "-c", "20", "--max-connection-calls", "30")...)
	wantEqual(t, "statuses", trial.Statuses, map[string]int{"200": 150, "503": 50})
	wantEqual(t, "the server's count", server.calls.Load(), 200)
	wantEqual(t, "protocol", trial.Protocol, "HTTP/3 over TLS 1.3")
	wantAtLeast(t, "connections", trial.Connections.Opened, 7)
	wantAtLeast(t, "bytes sent", trial.Bytes.Sent, 200*5)

	wantEqual(t, "due in an open loop", sh.run(server.http3("/a%2Fb?q=1", "-d", "hello", "-H", "X-Tenant: 7", "-r", "100", "-z", "300ms")...).Requests.Due(), 30)
}

func TestHTTP3CarriesLargeBodies(t *testing.T) {
	sh := newProcessShell(t)
	server := startHTTP3(t, nil, func(_ int64, w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	body := sh.write("body.txt", strings.Repeat("x", 3<<20)+"the end")
	wantSuccesses(t, sh.run(server.http3("/", "-D", body, "--expect-text", "xthe end", "-n", "4", "-c", "2", "-t", "50s")...).Requests, 4)
}

func TestHTTP3FaultsAreCounted(t *testing.T) {
	reset := func(w http.ResponseWriter, code http3.ErrCode) {
		w.(http3.HTTPStreamer).HTTPStream().CancelWrite(quic.StreamErrorCode(code))
	}
	for status, handle := range map[string]http.HandlerFunc{
		"stream-reset": func(w http.ResponseWriter, _ *http.Request) { reset(w, http3.ErrCodeInternalError) },
		"truncated": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "10")
			stream := w.(http3.HTTPStreamer).HTTPStream()
			_, _ = io.WriteString(stream, "half")
			stream.Close()
		},
		"too-large": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Big", strings.Repeat("~", 1<<20)) },
		"timeout": func(w http.ResponseWriter, r *http.Request) {
			for piece := make([]byte, 1<<10); r.Context().Err() == nil; {
				_, _ = w.Write(piece)
			}
		},
	} {
		t.Run(status, func(t *testing.T) {
			server := startHTTP3(t, nil, func(_ int64, w http.ResponseWriter, r *http.Request) { handle(w, r) })
			timeout := map[bool]string{true: "300ms", false: "30s"}[status == "timeout"]
			args := append([]string{"run"}, server.http3("/", "-n", "2", "-c", "1", "-t", timeout, "--connect-timeout", "30s")...)
			wantEqual(t, "statuses", newProcessShell(t).start(args...).exits(exitFailed).trial().Statuses, map[string]int{status: 2})
		})
	}
}

// startHTTP3InTurns gives each connection a server of its own, which a call can have stop.
func startHTTP3InTurns(t *testing.T, handle func(nthOfConnection int64, server *http3.Server, conn *quic.Conn)) *quicServer {
	certificates, socket := testserver.NewCertificates(t), listenUDP(t)
	s := &quicServer{address: socket.LocalAddr().String(), caCert: certificates.CACert}
	listener, err := quic.Listen(socket, http3.ConfigureTLSConfig(certificates.Server), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept(t.Context())
			if err != nil {
				return
			}
			var calls atomic.Int64
			server := new(http3.Server)
			server.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				s.calls.Add(1)
				handle(calls.Add(1), server, conn)
				_, _ = io.WriteString(w, "done")
			})
			go func() { _ = server.ServeQUICConn(conn) }()
		}
	}()
	return s
}

// The stock server also rejects the calls that cross its GOAWAY.
func TestHTTP3GoAwayLosesNoCall(t *testing.T) {
	sh := newProcessShell(t)
	server := startHTTP3InTurns(t, func(n int64, server *http3.Server, _ *quic.Conn) {
		if n == 20 {
			go func() { _ = server.Shutdown(t.Context()) }()
		}
	})
	trial := sh.run(server.http3("/", "-d", "hello", "-n", "1500", "-c", "16", "-t", "1m")...)
	wantEqual(t, "errors", trial.Errors, map[string]int{})
	wantSuccesses(t, trial.Requests, 1500)
	wantEqual(t, "the server's count", server.calls.Load(), 1500)
	wantAtLeast(t, "connections", trial.Connections.Opened, 5)
}

func TestHTTP3ServerLeavesMidLoad(t *testing.T) {
	sh := newShell(t)
	server := startHTTP3InTurns(t, func(n int64, _ *http3.Server, conn *quic.Conn) {
		if n == 10 {
			_ = conn.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeExcessiveLoad), "")
		}
	})
	trial := sh.run(server.http3("/", "-n", "50", "-c", "1", "-t", "1m")...)
	wantEqual(t, "statuses", trial.Statuses, map[string]int{"200": 45, "closed": 5})
	wantEqual(t, "the server's count", server.calls.Load(), 50)
}

func TestHTTP3RejectedCallsGoAgain(t *testing.T) {
	sh := newShell(t)
	server := startHTTP3(t, nil, func(n int64, w http.ResponseWriter, r *http.Request) {
		if n%2 == 1 || r.URL.Path == "/never" {
			w.(http3.HTTPStreamer).HTTPStream().CancelWrite(quic.StreamErrorCode(http3.ErrCodeRequestRejected))
		}
	})
	wantSuccesses(t, sh.run(server.http3("/", "-n", "10", "-c", "1")...).Requests, 10)
	wantEqual(t, "the server's count", server.calls.Load(), 20)
	never := sh.start(append([]string{"run"}, server.http3("/never", "-n", "2")...)...).exits(exitFailed).trial()
	wantEqual(t, "statuses", never.Statuses, map[string]int{"stream-reset": 2})
}

func TestAHeldStreamMustOpenAndPassItsChecks(t *testing.T) {
	sh := newProcessShell(t)
	server := startHTTP3(t, &quic.Config{MaxIncomingStreams: 3}, func(_ int64, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	args := server.http3(testserver.Download, "--proto", sh.write("echo.proto", testserver.Proto), "--expect-text", "x",
		"-c", "10", "-n", "10", "--connections", "1", "--hold", "2s")
	args[0] = "grpc-web+" + args[0]
	trial := sh.start(append([]string{"run"}, args...)...).exits(exitFailed).trial()
	wantEqual(t, "statuses", trial.Statuses, map[string]int64{"check-failed": trial.Requests.Sent})
	wantAtLeast(t, "sent", trial.Requests.Sent, 3)
	wantAtLeast(t, "unsent", trial.Requests.Unsent, 1)
	wantEqual(t, "due", trial.Requests.Due(), 10)
}

func TestHTTP3WrongSetUps(t *testing.T) {
	sh := newShell(t)
	server := startHTTP3(t, nil, func(int64, http.ResponseWriter, *http.Request) {})
	sh.refused(exitNotMeasured, []string{"run", "https://" + server.address, "--http", "3"}, "--cacert")
	sh.refused(exitBadInput, []string{"run", "http://" + server.address, "--http", "3"}, "HTTP/3", "TLS")
	sh.refused(exitNotMeasured, []string{"run", "webtransport://" + server.address, "-d", "hi", "--cacert", server.caCert}, "WebTransport")
	closed := listenUDP(t)
	closed.Close()
	sh.refused(exitNotMeasured, []string{"run", "https://" + closed.LocalAddr().String(), "--http", "3", "--connect-timeout", "1s"}, "QUIC", "UDP")
}

// startWebTransport serves /lines, which answers each line with its number, and /reset, /empty and /leave.
func startWebTransport(t *testing.T) *quicServer {
	certificates, socket := testserver.NewCertificates(t), listenUDP(t)
	s := &quicServer{address: socket.LocalAddr().String(), caCert: certificates.CACert}
	server := &webtransport.Server{H3: &http3.Server{TLSConfig: http3.ConfigureTLSConfig(certificates.Server)}}
	answer := func(path string, session *webtransport.Session, stream *webtransport.Stream) {
		s.calls.Add(1)
		for n, lines := 1, bufio.NewScanner(stream); lines.Scan() && path == "/lines"; n++ {
			_, _ = io.WriteString(stream, `{"n": `+strconv.Itoa(n)+`, "got": `+lines.Text()+"}\n")
		}
		switch path {
		case "/reset":
			stream.CancelWrite(7)
		case "/leave":
			_ = session.CloseWithError(1, "")
		}
		stream.Close()
	}
	server.H3.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/private" && r.Header.Get("Authorization") == "" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		for session, err := server.Upgrade(w, r); err == nil; {
			var stream *webtransport.Stream
			if stream, err = session.AcceptStream(session.Context()); err == nil {
				go answer(r.URL.Path, session, stream)
			}
		}
	})
	go func() { _ = server.Serve(socket) }()
	t.Cleanup(func() { server.Close() })
	return s
}

func TestWebTransport(t *testing.T) {
	sh, server := newProcessShell(t), startWebTransport(t)
	at := func(command, path string, more ...string) []string {
		return append([]string{command, "webtransport://" + server.address + path, "--cacert", server.caCert, "-d", "{\n\"id\": {{counter}}\n}"}, more...)
	}
	wantSuccesses(t, sh.start(at("run", "/lines", "-n", "300", "--expect-field", "n=1")...).exits(exitDone).trial().Requests, 300)
	wantEqual(t, "the server's count", server.calls.Load(), 300)

	held := sh.start(at("run", "/lines", "-n", "3", "--messages", "40")...).exits(exitDone).trial()
	wantSuccesses(t, held.Requests, 3)
	wantEqual(t, "messages", []int64{held.Stream.Sent, held.Stream.Received, held.Histograms.RoundTrip.Count()}, []int{120, 120, 120})

	held = sh.start(at("run", "/lines", "-n", "3", "--hold", "500ms", "--message-rate", "10", "--expect-field", "got.id")...).exits(exitDone).trial()
	wantSuccesses(t, held.Requests, 3)
	wantAtLeast(t, "messages", held.Stream.Sent, 3)
	wantEqual(t, "replies", held.Stream.Received, held.Stream.Sent)
	wantEqual(t, "statuses", sh.start(at("run", "/leave", "-n", "3", "-c", "1", "--connections", "1", "--hold", "1m")...).exits(exitFailed).trial().Statuses, map[string]int{"closed": 3})

	wantText(t, sh.start(at("call", "/lines")...).exits(exitDone).stdout.String(), `"id":0`)
	wantEqual(t, "statuses", sh.start(at("run", "/reset", "-n", "5")...).exits(exitFailed).trial().Statuses, map[string]int{"stream-reset": 5})
	wantEqual(t, "statuses", sh.start(at("run", "/empty", "-n", "5")...).exits(exitFailed).trial().Statuses, map[string]int{"closed": 5})
	sh.refused(exitNotMeasured, at("run", "/private"), "401")
}
