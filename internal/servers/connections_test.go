package servers

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"rpclab/internal/catalog/api"
)

// connectTo opens a connection on which nothing waits for ever.
func connectTo(t *testing.T, address string) net.Conn {
	conn := must(net.Dial("tcp", address))
	t.Cleanup(func() { conn.Close() })
	check(conn.SetDeadline(time.Now().Add(30 * time.Second)))
	return conn
}

// awaitFrame opens an HTTP/2 connection, sends no call, and returns the first frame of that kind.
func awaitFrame[F http2.Frame](t *testing.T, conn net.Conn) F {
	framer := http2.NewFramer(conn, conn)
	must(io.WriteString(conn, http2.ClientPreface))
	check(framer.WriteSettings())
	for {
		frame, err := framer.ReadFrame()
		if err != nil {
			t.Fatalf("no %T came: %v", *new(F), err)
		}
		if wanted, ok := frame.(F); ok {
			return wanted
		}
	}
}

func echoRequest(s Stack, address string) *http.Request {
	r := must(s.Request(address, api.CallEcho, 0, 1))
	request := must(http.NewRequest(r.Method, r.URL, bytes.NewReader(r.Data)))
	request.Header.Set("Content-Type", "application/json")
	return request
}

// echoOn makes one HTTP/1.1 call on conn.
func echoOn(t *testing.T, s Stack, conn net.Conn) {
	request := echoRequest(s, conn.RemoteAddr().String())
	check(request.Write(conn))
	response := must(http.ReadResponse(bufio.NewReader(conn), request))
	defer response.Body.Close()
	if body := must(io.ReadAll(response.Body)); !bytes.Contains(body, []byte("hello")) {
		t.Fatalf("%s: %q", response.Status, body)
	}
}

func TestTLSSettingsShowInTheHandshake(t *testing.T) {
	type handshake struct {
		key      x509.PublicKeyAlgorithm
		version  uint16
		protocol string
	}
	for _, c := range []struct {
		stack    Stack
		settings string
		want     handshake
	}{
		{stack("http-json"), "tls=rsa", handshake{x509.RSA, tls.VersionTLS13, "http/1.1"}},
		{stack("http-json"), "tls=ecdsa tls-version=1.2 alpn=false", handshake{x509.ECDSA, tls.VersionTLS12, ""}},
		{stack("http2-json"), "tls=ecdsa", handshake{x509.ECDSA, tls.VersionTLS13, "h2"}},
		{stack("fasthttp-json"), "tls=ecdsa", handshake{x509.ECDSA, tls.VersionTLS13, "http/1.1"}},
		{stack("fasthttp-json"), "tls=ecdsa alpn=false", handshake{x509.ECDSA, tls.VersionTLS13, ""}},
		{stack("grpc-protobuf"), "tls=ecdsa tls-version=1.2", handshake{x509.ECDSA, tls.VersionTLS12, "h2"}},
	} {
		t.Run(c.stack.Name+" "+c.settings, func(t *testing.T) {
			address := startStack(t, c.stack, strings.Fields(c.settings)...)
			config := &tls.Config{ServerName: "localhost", InsecureSkipVerify: true,
				ClientSessionCache: tls.NewLRUClientSessionCache(1), NextProtos: []string{"http/1.1"}}
			if has(c.stack, "max-streams=1") {
				config.NextProtos = []string{"h2"}
			}
			for _, resumed := range []bool{false, true} {
				conn := tls.Client(connectTo(t, address), config)
				if has(c.stack, "max-streams=1") { // reading takes the session's ticket too
					awaitFrame[*http2.SettingsFrame](t, conn)
				} else {
					echoOn(t, c.stack, conn)
				}
				state := conn.ConnectionState()
				if got := (handshake{state.PeerCertificates[0].PublicKeyAlgorithm, state.Version,
					state.NegotiatedProtocol}); got != c.want || state.DidResume != resumed {
					t.Errorf("got %+v, resumed %v; want %+v, resumed %v", got, state.DidResume, c.want, resumed)
				}
			}
		})
	}
}

func TestHTTP2SettingsShowInTheFrames(t *testing.T) {
	for _, s := range []Stack{stack("http2-json"), stack("grpc-protobuf")} {
		t.Run(s.Name, func(t *testing.T) {
			with := func(settings ...string) net.Conn { return connectTo(t, startStack(t, s, settings...)) }
			settings := awaitFrame[*http2.SettingsFrame](t, with("http2-window=8MiB", "max-streams=7"))
			window, _ := settings.Value(http2.SettingInitialWindowSize)
			streams, _ := settings.Value(http2.SettingMaxConcurrentStreams)
			if window != 8<<20 || streams != 7 {
				t.Errorf("a stream's window is %d, and the limit on streams %d", window, streams)
			}
			if more := awaitFrame[*http2.WindowUpdateFrame](t, with("http2-window=8MiB")).Increment; more != 8<<20-65535 {
				t.Errorf("the connection's window grew by %d", more)
			}
			if testing.Short() {
				return // the rest waits in real time
			}
			if awaitFrame[*http2.PingFrame](t, with("ping=1s")).IsAck() {
				t.Error("the ping is only an answer")
			}
			ends := []string{"idle-timeout=200ms"}
			if s.Name == "grpc-protobuf" {
				ends = append(ends, "max-age=200ms")
			}
			for _, end := range ends {
				if code := awaitFrame[*http2.GoAwayFrame](t, with(end)).ErrCode; code != http2.ErrCodeNo {
					t.Errorf("%s: the connection ended with %v", end, code)
				}
			}
		})
	}
}

func wantClosed(t *testing.T, conn net.Conn) {
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the server kept the connection")
	}
}

func TestAnIdleHTTP1ConnectionIsClosed(t *testing.T) {
	for _, s := range []Stack{stack("http-json"), stack("fasthttp-json")} {
		conn := connectTo(t, startStack(t, s, "idle-timeout=20ms"))
		echoOn(t, s, conn)
		wantClosed(t, conn)
	}
}

func TestASilentConnectionIsCut(t *testing.T) {
	for _, s := range []Stack{stack("http-json"), stack("fasthttp-json"), stack("grpc-protobuf")} {
		wantClosed(t, connectTo(t, startStack(t, s, "silence-timeout=20ms")))
	}
}

func TestAnOldHTTPConnectionEndsWithAResponse(t *testing.T) {
	for _, s := range []Stack{stack("http-json"), stack("http2-json"), stack("fasthttp-json")} {
		for age, wantKept := range map[string]bool{"1ms": false, "1h": true} {
			address := startStack(t, s, "max-age="+age)
			client := httpClient(t, must(s.Request(address, api.CallEcho, 0, 0)))
			used := map[string]bool{}
			trace := &httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) { used[c.Conn.LocalAddr().String()] = true }}
			for range 10 {
				response := must(client.Do(echoRequest(s, address).WithContext(httptrace.WithClientTrace(t.Context(), trace))))
				must(io.Copy(io.Discard, response.Body))
				response.Body.Close()
				if response.StatusCode != http.StatusOK {
					t.Errorf("%s: %s", s.Name, response.Status)
				}
				time.Sleep(5 * time.Millisecond)
			}
			if (len(used) == 1) != wantKept {
				t.Errorf("%s with max-age=%s: %d connections", s.Name, age, len(used))
			}
		}
	}
}
