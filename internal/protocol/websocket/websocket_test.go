package websocket

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	stock "github.com/coder/websocket"

	"rpclab/internal/protocol/protocoltest"
)

type statuses = protocoltest.Statuses

// server counts the messages that it reads, and the connections that end with a normal close.
type server struct {
	messages, closes, open atomic.Int64
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.open.Add(1)
	defer s.open.Add(-1)
	if r.URL.Path == "/private" && r.Header.Get("X-Team") != "blue" {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	conn, err := stock.Accept(w, r, &stock.AcceptOptions{Subprotocols: []string{"v2"}})
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1)
	ctx := context.WithoutCancel(r.Context())
	say := func(text string) { _ = conn.Write(ctx, stock.MessageText, []byte(text)) }
	if r.URL.Path == "/feed" {
		for i := range 5 {
			say(fmt.Sprint(i))
		}
	}
	for {
		kind, message, err := conn.Read(ctx)
		if stock.CloseStatus(err) == stock.StatusNormalClosure {
			s.closes.Add(1)
		}
		if err != nil {
			return
		}
		s.messages.Add(1)
		switch r.URL.Path {
		case "/sink":
		case "/describe":
			say(fmt.Sprint(kind, " ", conn.Subprotocol(), " ", r.URL.RawQuery))
		case "/later":
			time.AfterFunc(20*time.Millisecond, func() { say("done") })
		case "/slow":
			time.AfterFunc(800*time.Millisecond, func() { say("done") })
		case "/refuse":
			_ = conn.Close(stock.StatusPolicyViolation, "not today")
		default:
			_ = conn.Write(ctx, kind, message)
		}
	}
}

// settle waits for every connection to end.
func (s *server) settle() {
	for s.open.Load() > 0 {
		time.Sleep(time.Millisecond)
	}
}

// expect requires these counts, once every connection has ended.
func (s *server) expect(t *testing.T, messages, closes int64) {
	t.Helper()
	s.settle()
	if m, c := s.messages.Swap(0), s.closes.Swap(0); m != messages || c != closes {
		t.Errorf("the server counted %d messages and %d closes, want %d and %d", m, c, messages, closes)
	}
}

func start(t *testing.T) (protocoltest.Harness, *server, string) {
	s := &server{}
	web := httptest.NewServer(s)
	t.Cleanup(web.Close)
	return protocoltest.Harness{T: t, Driver: Driver}, s, "ws" + strings.TrimPrefix(web.URL, "http")
}

func TestRequestAndResponse(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	b, s, url := start(t)
	b.Run(statuses{"OK": 300}, url+"/private", "data: {n: '{{counter}}'}", "expect-field: [n]", "header: ['x-team: blue']", "requests: 300", "concurrency: 5")
	s.expect(t, 300, 5)
	b.Refused("403 Forbidden", url+"/private", "data: hi")
	b.Call("MessageText v2 n=0", url+"/describe?n={{counter}}", "data: hi", "header: ['sec-websocket-protocol: v1, v2']")
	b.Call("MessageBinary", url+"/describe", "binary-file: "+protocoltest.File(t, "data", "{{"))
	b.Call("0 up", url, "data: '{{counter}} up'")
	b.Run(statuses{"OK": 4}, url, "data: '{{randomString 1000000}}'", "requests: 4", "concurrency: 2")
	b.Run(statuses{"timeout": 2}, url+"/slow", "data: hi", "timeout: 500ms", "requests: 2", "concurrency: 1")
	if trial := b.Run(statuses{"close-1008": 3}, url+"/refuse", "data: hi", "requests: 3"); trial.Errors["close-1008: not today"] != 3 {
		t.Errorf("errors %v", trial.Errors)
	}

	secure := httptest.NewTLSServer(s)
	defer secure.Close()
	b.Run(statuses{"OK": 20}, "wss://"+secure.Listener.Addr().String(), "skip-verify: true", "data: hi", "rate: 200", "duration: 100ms")
	b.Refused("speaks TLS", "ws://"+secure.Listener.Addr().String(), "data: hi", "requests: 1")
}

func TestStreams(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	b, s, url := start(t)
	for _, c := range []struct {
		path, keys     string
		sent, received int64 // on each of two streams
	}{
		{"/echo", "data: '{{randomString 2000}}'\nmessages: 1000", 1000, 1000},
		{"/later", "data: hi\nmessages: 3", 3, 3},
		{"/sink", "data: hi\nmessages: 3", 3, 0},
		{"/later", "data: hi\nmessages: 1\nhold: 300ms", 1, 1},
		{"/feed", "hold: 300ms", 0, 5},
	} {
		trial := b.Run(statuses{"OK": 2}, url+c.path, c.keys, "requests: 2", "concurrency: 2", "timeout: 1m")
		if trial.Stream.Received != 2*c.received || (trial.Stream.RoundTrip != nil) != (c.sent == c.received) {
			t.Errorf("%s %q: %+v", c.path, c.keys, trial.Stream)
		}
		s.expect(t, 2*c.sent, 2)
	}
	trial := b.Run(statuses{"OK": 4}, url, "data: hi", "hold: 100ms", "message-rate: 100", "requests: 4", "concurrency: 2")
	s.settle()
	if got := s.messages.Load(); trial.Stream.Sent != got || got == 0 || trial.Connections.Opened < 4 {
		t.Errorf("%+v on %+v, and the server counted %d", trial.Stream, trial.Connections, got)
	}
	b.Call("0\n1\n2", url+"/feed", "messages: 3")
	b.Run(statuses{"check-failed": 1}, url+"/feed", "hold: 5s", "expect-text: ['0']", "requests: 1")
	b.Run(statuses{"close-1008": 1}, url+"/refuse", "data: hi", "messages: 1", "hold: 5s", "requests: 1")
	b.Refused("403 Forbidden", url+"/private", "hold: 5s")
}

// accept returns the response to the handshake that a session has written.
func accept(t *testing.T, conn *protocoltest.Conn) string {
	request, err := http.ReadRequest(bufio.NewReader(&conn.Buffer))
	if err != nil {
		t.Fatal(err)
	}
	sum := sha1.Sum([]byte(request.Header.Get("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
	return "HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: " + base64.StdEncoding.EncodeToString(sum[:]) + "\r\n\r\n"
}

func TestFrames(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	begin := func() *protocoltest.Conn {
		conn := b.Open("ws://127.0.0.1:1", "data: hi", "expect-text: [abcd]")
		conn.Feed(accept(t, conn) + "\x81\x05hello") // a greeting is no call's response
		conn.Start()
		conn.Reset()
		return conn
	}
	const fragments = "\x01\x02ab" + "\x89\x01p" + "\x80\x02cd"
	b.Cuts(fragments, begin)
	conn := begin()
	conn.Feed(fragments)
	if pong := conn.Bytes(); !bytes.HasPrefix(pong, []byte("\x8a\x81")) || pong[2]^pong[6] != 'p' {
		t.Errorf("the ping was answered with %q", pong)
	}
	for response, want := range map[string]string{
		"\x82\x7f\x00\x00\x00\x02\x00\x00\x00\x00": "too-large", "HTTP/1.1 400 Bad": "malformed", "\x80\x01a": "malformed",
		"\x88\x01a": "malformed", "\x88\x00": "close-1005", "\x01\x01a\x88\x02\x03\xe8": "truncated",
	} {
		conn := begin()
		conn.Feed(response)
		if conn.Close() != want {
			t.Errorf("%q: got %+v, want %s", response, conn.Outcomes, want)
		}
	}
	for response, want := range map[string]string{
		"-ERR": "malformed", "HTTP/1.1 101 OK\r\n\r\n": "malformed", "HTTP/1.1 503 No\r\n": "503", "HTTP/1.1 1": "truncated",
		"HTTP/1.1 101 OK\r\nA: " + strings.Repeat("a", 1<<20): "too-large",
	} {
		conn := b.Open("ws://127.0.0.1:1", "hold: 1s")
		conn.Start()
		conn.Feed(response)
		if conn.Close() != want {
			t.Errorf("%.30q: got %+v, want %s", response, conn.Outcomes, want)
		}
	}
}

func TestBadInput(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	for keys, want := range map[string]string{
		"":                            "there is no message",
		"hold: 1s\nmessage-rate: 1":   "there is no data",
		"data: a\nmessage-rate: 1":    "needs hold or messages",
		"data: a\nhttp: 2":            "not on HTTP/2",
		"data: a\nexpect-status: 200": "close-1008",
		"data: a\ncalls: {a: {path: /a}, b: {path: /b}}": "call b: calls that share connections must have the same path",
	} {
		b.Refused(want, "ws://127.0.0.1:1", keys)
	}
}

func FuzzFrames(f *testing.F) {
	protocoltest.Fuzz(f, Driver, func(b protocoltest.Harness, variant uint8) *protocoltest.Conn {
		conn := b.Open("ws://127.0.0.1:1", []string{"data: hi", "data: hi\nexpect-text: [abcd]", "data: hi\nmessages: 2"}[variant%3])
		conn.Feed(accept(b.T, conn))
		conn.Start()
		return conn
	}, "\x01\x02ab\x89\x01p\x80\x02cd", "\x82\x7e\x00\x80"+strings.Repeat("x", 128), "\x88\x04\x03\xf3no")
}
