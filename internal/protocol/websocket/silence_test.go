package websocket

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"rpclab/internal/protocol/protocoltest"
)

// The library of these servers still completes the closing handshake.
func TestAStalledStreamFails(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	hangs := func(n int, _ string) []string {
		if n > 3 {
			return nil
		}
		return []string{"ok"}
	}
	const held = "hold: 1500ms\nmessage-rate: 5"
	for name, test := range map[string]struct {
		server     *talker
		keys, want string
	}{
		"hung":                 {&talker{answer: hangs}, held, "stopped answering"},
		"hung with a limit":    {&talker{answer: hangs}, held + "\nmax-unanswered: 2", "stopped answering"},
		"hung without a hold":  {&talker{answer: hangs}, "messages: 5\nmax-unanswered: 3", "timeout"},
		"mute":                 {&talker{answer: always()}, held, "--streams client"},
		"mute with heartbeats": {&talker{greeting: "welcome", beat: "tick", period: 5 * time.Millisecond, answer: always()}, held, "answered none"},
	} {
		t.Run(name, func(t *testing.T) {
			b, url := test.server.start(t)
			trial := b.Run(statuses{"timeout": 1}, url, "data: hi", test.keys, "timeout: 1500ms", "requests: 1")
			if !strings.Contains(fmt.Sprint(trial.Errors), test.want) {
				t.Errorf("errors %v", trial.Errors)
			}
		})
	}
}

func TestAStreamThatIsOwedNothingPasses(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	for name, keys := range map[string]string{"subscription": "", "one-way": "message-rate: 20\nstreams: client"} {
		t.Run(name, func(t *testing.T) {
			b, url := (&talker{answer: always()}).start(t)
			b.Run(statuses{"OK": 1}, url, "data: hi", "hold: 300ms", keys, "requests: 1")
		})
	}
}

func TestAOneWayStreamNeedsASignOfLife(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	t.Parallel()
	url, _ := serveDeaf(t, "Connection: Upgrade")
	b := protocoltest.Harness{T: t, Driver: Driver}
	b.Run(statuses{"timeout": 1}, url, "data: hi", "hold: 300ms", "message-rate: 20", "streams: client", "timeout: 500ms", "requests: 1")
	b.Refused("streams: client has no effect", url, "data: hi", "streams: client")
	b.Refused("max-unanswered has no effect", url, "data: hi", "streams: client", "messages: 9", "max-unanswered: 2")
}

func TestAServerThatNeverPushesCostsNoWait(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	conn := b.Open("ws://127.0.0.1:1", "data: hi")
	conn.Feed(accept(t, conn) + "\x81\x03one") // a greeting
	for i, word := range []string{"one", "two", "two", "two", "six", "ten"} {
		conn.Start()
		conn.Feed("\x81\x03" + word)
		if len(conn.Outcomes) != i+1 {
			t.Fatalf("call %d waits after %q", i+1, word)
		}
	}
}
