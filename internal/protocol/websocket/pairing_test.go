package websocket

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	stock "github.com/coder/websocket"

	"rpclab/internal/protocol/protocoltest"
)

// service is how long a talker takes for a response, and so the least that a true latency can be.
const service = 10 * time.Millisecond

// talker answers one request at a time on each connection, and says more than it is asked.
type talker struct {
	binary   bool
	greeting string
	// beat is pushed at that period, if there is one.
	beat   string
	period time.Duration
	// answer gets the number of the request, from 1. What it returns is sent with half of service before each.
	answer func(n int, request string) []string

	maxWaiting atomic.Int64
}

func (k *talker) start(t *testing.T) (protocoltest.Harness, string) {
	t.Parallel()
	web := httptest.NewServer(k)
	t.Cleanup(web.Close)
	return protocoltest.Harness{T: t, Driver: Driver}, "ws" + strings.TrimPrefix(web.URL, "http")
}

func (k *talker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, err := stock.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	ctx := context.WithoutCancel(r.Context())
	form := stock.MessageText
	if k.binary {
		form = stock.MessageBinary
	}
	say := func(text string) bool { return conn.Write(ctx, form, []byte(text)) == nil }
	if k.greeting != "" {
		say(k.greeting)
	}
	go func() {
		for open := k.period > 0; open; open = say(k.beat) {
			time.Sleep(k.period)
		}
	}()
	requests := make(chan string, 1<<10)
	defer close(requests)
	go func() {
		n := 0
		for request := range requests {
			n++
			time.Sleep(service / 2)
			for _, message := range k.answer(n, request) {
				time.Sleep(service / 2)
				say(message)
			}
		}
	}()
	for {
		_, request, err := conn.Read(ctx)
		if err != nil {
			return
		}
		requests <- string(request)
		k.maxWaiting.Store(max(k.maxWaiting.Load(), int64(len(requests))))
	}
}

func always(messages ...string) func(int, string) []string {
	return func(int, string) []string { return messages }
}

// withPush puts a push before every fifth response.
func withPush(push string, respond func(request string) string) func(int, string) []string {
	return func(n int, request string) []string {
		if n%5 == 0 {
			return []string{push, respond(request)}
		}
		return []string{respond(request)}
	}
}

// unhurried delays each answer. A call's wait after a push follows the server's time, and must outlast a busy machine's stalls.
func unhurried(answer func(int, string) []string) func(int, string) []string {
	return func(n int, request string) []string {
		time.Sleep(10 * service)
		return answer(n, request)
	}
}

func TestPushesAreNotTakenForResponses(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	done := func(string) string { return `{"type":"result","n":1}` }
	for name, test := range map[string]struct {
		server *talker
		keys   string
	}{
		"greeting":                 {&talker{greeting: "welcome", answer: always("ok")}, "data: hi"},
		"greeting like a response": {&talker{greeting: `{"n":0}`, answer: always(`{"n":1}`)}, "data: hi"},
		"greeting on each call":    {&talker{greeting: "welcome", answer: always("ok")}, "data: hi\nmax-connection-calls: 2"},
		"fast heartbeat":           {&talker{beat: "tick", period: 3 * time.Millisecond, answer: always("ok")}, "data: hi"},
		"push under load":          {&talker{answer: unhurried(withPush(`{"type":"news","n":1}`, done))}, "data: hi"},
		"push before an echo":      {&talker{answer: unhurried(withPush("news", strings.Clone))}, "data: '{{randomString 12}}'"},
		"another's response": {&talker{answer: unhurried(func(_ int, request string) []string {
			return []string{`{"id":"x","ok":true}`, strings.Replace(request, "}", `,"ok":true}`, 1)}
		})}, "data: {id: '{{counter}}'}"},
		"binary heartbeat":                    {&talker{binary: true, beat: "\x08\x01", period: 3 * time.Millisecond, answer: always("\x08\x02abc")}, "data: hi"},
		"binary heartbeat of the same length": {&talker{binary: true, beat: "\x08\x01", period: 3 * time.Millisecond, answer: always("\x08\x02")}, "data: hi"},
		"binary push under load":              {&talker{binary: true, answer: unhurried(withPush("\x08\x01", func(string) string { return "\x08\x02abc" }))}, "data: hi"},
		"told apart by a check":               {&talker{answer: always(`{"id":1,"a":2,"done":false}`, `{"id":1,"a":2,"done":true}`)}, "data: hi\nexpect-field: [done=true]"},
		"responses of several shapes": {&talker{answer: func(n int, _ string) []string {
			return []string{[]string{"found", "missing"}[n%2]}
		}}, "data: hi"},
	} {
		t.Run(name, func(t *testing.T) {
			b, url := test.server.start(t)
			trial := b.Run(statuses{"OK": 12}, url, test.keys, "requests: 12", "concurrency: 1")
			if minimum := trial.Histograms.Latency.Min(); minimum < service || test.server.maxWaiting.Load() > 1 {
				t.Errorf("a response took %v, and %d requests waited at once", minimum, test.server.maxWaiting.Load())
			}
		})
	}
}

func TestHeartbeatsAloneAreNoSuccess(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	t.Run("heard before the load", func(t *testing.T) {
		b, url := (&talker{beat: "tick", period: 5 * time.Millisecond, answer: always()}).start(t)
		b.Refused("either the server answered no call", url, "data: hi", "requests: 1", "timeout: 500ms")
	})
	t.Run("heard after it", func(t *testing.T) {
		b, url := (&talker{beat: "tick", period: 4 * listenTime, answer: always()}).start(t)
		b.Refused("cannot be told", url, "data: hi", "requests: 2", "concurrency: 1")
	})
}

func TestPushesThatLookLikeResponsesLeaveNoResult(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	b, url := (&talker{answer: always("ok", "ok")}).start(t)
	b.Refused("cannot be told", url, "data: hi", "requests: 20", "concurrency: 1")
}

func TestAStreamPairsPastPushes(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	server := &talker{greeting: "welcome", answer: withPush("news", func(string) string { return "ok" })}
	b, url := server.start(t)
	trial := b.Run(statuses{"OK": 1}, url, "data: hi", "messages: 40", "max-unanswered: 2", "requests: 1")
	trips := &trial.Histograms.RoundTrip
	if maximum := server.maxWaiting.Load(); maximum > 2 || trips.Count() != 40 || trips.Min() < service || trial.Stream.Received != 48 {
		t.Errorf("%d messages waited at once; %d round trips from %v; %+v", maximum, trips.Count(), trips.Min(), trial.Stream)
	}
}

func TestAStreamGoesOnAfterAResponseOfANewShape(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	b, url := (&talker{answer: func(n int, _ string) []string { return []string{[]string{"found", "missing"}[n/6]} }}).start(t)
	if trial := b.Run(statuses{"OK": 1}, url, "data: hi", "messages: 10", "max-unanswered: 1", "requests: 1"); trial.Stream.Received != 10 {
		t.Errorf("got %+v", trial.Stream)
	}
}

func TestAPushBeforeAStreamsFirstResponseLeavesNoRoundTrip(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	b, url := (&talker{answer: func(n int, _ string) []string { return []string{"subscribed", "ok"}[min(n-1, 1):] }}).start(t)
	trial := b.Run(statuses{"OK": 1}, url, "data: hi", "messages: 5", "message-rate: 5", "max-unanswered: 1", "requests: 1")
	if trial.Stream.Sent != 5 || trial.Stream.RoundTrip != nil {
		t.Errorf("got %+v", trial.Stream)
	}
}

func TestAPushInABusyStreamLeavesNoShiftedRoundTrip(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	b, url := (&talker{answer: withPush("news", func(string) string { return "ok" })}).start(t)
	if trial := b.Run(statuses{"OK": 1}, url, "data: hi", "messages: 9", "requests: 1"); trial.Stream.Received != 10 || trial.Stream.RoundTrip != nil {
		t.Errorf("got %+v", trial.Stream)
	}
}

// serveDeaf upgrades with these fields, or never if there are none, and then answers nothing.
func serveDeaf(t *testing.T, fields string) (url string, head func() string) {
	var mu sync.Mutex
	var latest string
	address := protocoltest.Serve(t, func(conn net.Conn) {
		var request protocoltest.Conn
		for in := bufio.NewReader(conn); !strings.HasSuffix(request.String(), "\r\n\r\n"); {
			line, err := in.ReadString('\n')
			if err != nil {
				return
			}
			request.WriteString(line)
		}
		mu.Lock()
		latest = request.String()
		mu.Unlock()
		if fields != "" {
			_, _ = io.WriteString(conn, strings.Replace(accept(t, &request), "Connection: Upgrade", fields, 1))
		}
		_, _ = io.Copy(io.Discard, conn)
	})
	return "ws://" + address, func() string {
		mu.Lock()
		defer mu.Unlock()
		return latest
	}
}

func TestAServerThatAnswersNothingHoldsNothing(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	for name, test := range map[string]struct{ fields, keys, want string }{
		"no 101":    {"", "", "did not accept"},
		"listening": {"Connection: Upgrade", "", "did not answer a ping"},
		"talking":   {"Connection: Upgrade", "data: hi\nmessage-rate: 50", "answered none"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, _ := serveDeaf(t, test.fields)
			trial := protocoltest.Harness{T: t, Driver: Driver}.Run(statuses{"timeout": 1}, url, test.keys, "hold: 300ms", "timeout: 1s", "requests: 1")
			if !strings.Contains(fmt.Sprint(trial.Errors), test.want) || trial.Histograms.Gap.Max() < time.Second {
				t.Errorf("errors %v, and a gap of %v", trial.Errors, trial.Histograms.Gap.Max())
			}
		})
	}
}

func TestHandshake(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	t.Parallel()
	b := protocoltest.Harness{T: t, Driver: Driver}
	url, head := serveDeaf(t, "connection: keep-alive, UPGRADE\r\nSec-WebSocket-Protocol: v2")
	typed := []string{"X_API_key: 5", "sec-websocket-PROTOCOL: v1, v2"}
	trial := b.Run(nil, url, "hold-connections: 1", "duration: 10ms", "header: ['"+strings.Join(typed, "', '")+"']", "connect-timeout: 2s")
	if trial.Held.Opened != 1 {
		t.Errorf("got %+v", trial.Held)
	}
	for _, line := range typed {
		if !strings.Contains(head(), "\r\n"+line+"\r\n") {
			t.Errorf("%q is not in %q", line, head())
		}
	}
	for fields, want := range map[string]string{
		"Connection: keep-alive":                                    "lacks upgrade",
		"Connection: Upgrade\r\nSec-WebSocket-Protocol: v9":         "not offered",
		"Connection: Upgrade\r\nSec-WebSocket-Extensions: x":        "none was offered",
		"Connection: Upgrade\r\nSec-WebSocket-Accept: bm90IGl0Cg==": "does not fit",
	} {
		conn := b.Open("ws://127.0.0.1:1", "hold: 1s")
		conn.Start()
		conn.Feed(strings.Replace(accept(t, conn), "Connection: Upgrade", fields, 1))
		if conn.Close() != "malformed" || !strings.Contains(conn.Outcomes[0].Error, want) {
			t.Errorf("%q: got %+v", fields, conn.Outcomes)
		}
	}
}

func TestKeysWithoutEffectAreRefused(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	for _, keys := range []string{"data: a", "hold: 1s", "data: a\nhold: 1s"} {
		b.Refused("max-unanswered has no effect", "ws://127.0.0.1:1", keys, "max-unanswered: 2")
	}
}

func TestShapes(t *testing.T) {
	groups := [][]string{
		{`{"type":"ack","id":1,"by":"ann"}`, ` {"by":"bob","id":"x7","type":"ack"}`},
		{`{"type":"news","id":1,"by":"ann"}`},
		{`{"status":"ok"}`}, {`{"status":"alive"}`},
		{"tick 1", "tick 22:05"}, {"tick tock"}, {`42["news",1]`}, {"2", "3f9a"},
	}
	seen := map[uint64]int{}
	for i, group := range groups {
		for _, message := range group {
			seen[shapeOf([]byte(message), false)] = i
		}
		if len(seen) != i+1 {
			t.Fatalf("%q are not one shape of their own", group)
		}
	}
}

func TestTags(t *testing.T) {
	for _, test := range []struct{ template, request, message, want string }{
		{`{"at":"{{now}}","reqId": {{counter}}}`, `{"at":"noon","reqId": 5}`, `{"result":{},"reqId":"5"}`, "true false"},
		{`{"id":{{counter}}}`, `{"id":5}`, `{"id":55}`, "false true"},
		{`{"id":{{counter}}}`, `{"id":5}`, `{"beat":5}`, "false false"},
		{`{"text":"{{uuid}}"}`, `{"text":"0f8fad5b-d9cb"}`, `ann said 0f8fad5b-d9cb`, "true false"},
		{`say {{uuid}}`, `say 0f8fad5b-d9cb`, `say 7c9e6679-7425`, "false true"},
		{`say {{counter}}`, `say 5`, `tick 5`, "false false"},
	} {
		if got := fmt.Sprint(findTag([]byte(test.template)).compare([]byte(test.request), []byte(test.message))); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func FuzzShape(f *testing.F) {
	f.Add(`{"id":"{{uuid}}"}`, `{"id":"0f8fad5b"}`)
	f.Add(`say {{uuid}}`, `say 0f8fad5b-d9cb`)
	f.Fuzz(func(t *testing.T, template, message string) {
		if _, other := findTag([]byte(template)).compare([]byte(message), []byte(message)); other {
			t.Error("a message has another value than itself")
		}
		if shapeOf([]byte(message), false) != shapeOf([]byte(strings.Clone(message)), false) {
			t.Error("a message has two shapes")
		}
	})
}

func FuzzHandshake(f *testing.F) {
	protocoltest.Fuzz(f, Driver, func(b protocoltest.Harness, _ uint8) *protocoltest.Conn {
		conn := b.Open("ws://127.0.0.1:1", "hold: 1s")
		conn.Start()
		return conn
	}, "HTTP/1.1 103 Early Hints\r\nLink: a\r\n b\r\n\r\nHTTP/1.1 101 OK\r\nUpgrade: websocket\r\n\r\n", "HTTP/1.1 403 No\r\n")
}
