package main

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"rpclab/internal/testserver"
)

func TestStreamsCountTheirMessages(t *testing.T) {
	for name, c := range map[string]struct {
		method         string
		flags          []string
		sent, received int64 // on each stream
	}{
		"server stream to its end":  {testserver.Download, []string{"-d", `{"count": 7}`}, 1, 7},
		"server stream that we end": {testserver.Download, []string{"-d", `{"count": 1000}`, "--messages", "3"}, 1, 3},
		"empty server stream":       {testserver.Download, nil, 1, 0},
		"client stream":             {testserver.Upload, []string{"--messages", "9"}, 9, 1},
		"client stream of a list":   {testserver.Upload, []string{"-d", `[{}, {}, {}]`}, 3, 1},
		"both ways":                 {testserver.Chat, []string{"--messages", "6"}, 6, 6},
		"both ways with gzip":       {testserver.Chat, []string{"--messages", "6", "--gzip", "--expect-field", "id=0"}, 6, 6},
	} {
		t.Run(name, func(t *testing.T) {
			sh := newShell(t)
			server := testserver.GRPC{}.Start(t)
			trial := sh.run(append([]string{server.URL + c.method, "-n", "10", "-c", "3"}, c.flags...)...)
			wantSuccesses(t, trial.Requests, 10)
			wantEqual(t, "streams and messages at the server", []int64{server.Calls(), server.Messages()}, []int64{10, 10 * c.sent})
			wantEqual(t, "messages sent and received", []int64{trial.Stream.Sent, trial.Stream.Received}, []int64{10 * c.sent, 10 * c.received})
			wantEqual(t, "has a time to the first message", trial.Stream.FirstMessage != nil, c.received > 0)
			wantEqual(t, "has gaps", trial.Stream.Gap != nil, c.received > 1)
			wantEqual(t, "has round trips", trial.Stream.RoundTrip != nil, c.method == testserver.Chat)
		})
	}
}

func TestStreamGoesRoundItsList(t *testing.T) {
	sh := newShell(t)
	server := testserver.GRPC{}.Start(t)
	sh.run(sh.write("list.yaml", "url: %s\nrequests: 1\nmessages: 3\ndata: [{text: a}, {text: b}]", server.URL+testserver.Upload))
	wantEqual(t, "messages", bodies(server), `[{"text":"a"} {"text":"b"} {"text":"a"}]`)
}

func TestTimedStreamHasAFreshMessageAtEachInterval(t *testing.T) {
	sh := newShell(t)
	server := testserver.GRPC{}.Start(t)
	trial := sh.run(server.URL+testserver.Chat, "-n", "1", "--messages", "5", "--message-rate", "20", "-d", `{"count": {{message}}, "note": "{{uuid}}"}`)
	wantAtLeast(t, "the stream's length", trial.Latency.Min, 200)
	messages := bodies(server)
	wantEqual(t, "messages", len(messages), 5)
	var ids []string
	for i, message := range messages {
		ids = append(ids, message[:45])
		if i > 0 {
			wantText(t, message, fmt.Sprintf(`"count":%d`, i))
		}
	}
	slices.Sort(ids)
	wantEqual(t, "distinct UUIDs", len(slices.Compact(ids)), 5)
}

func TestSilentStreamEndsWithItsHold(t *testing.T) {
	sh := newProcessShell(t)
	server := testserver.GRPC{After: staySilent}.Start(t)
	trial := sh.run(server.URL+testserver.Download, "-d", `{"count": 2}`, "-n", "3", "--hold", "2s", "-t", "1s", "--connect-timeout", "1m")
	wantSuccesses(t, trial.Requests, 3)
	wantAtLeast(t, "the stream's length", trial.Latency.Min, 2000)
	wantEqual(t, "messages received", trial.Stream.Received, 6)
}

func TestHeldStreamsEndWithTheTrial(t *testing.T) {
	sh := newProcessShell(t)
	server := testserver.GRPC{}.Start(t)
	trial := sh.run(server.URL+testserver.Upload, "-c", "5", "-z", "500ms", "--hold", "1h", "--message-rate", "50")
	wantSuccesses(t, trial.Requests, 5)
	wantEqual(t, "messages at the server", server.Messages(), trial.Stream.Sent)
	wantAtLeast(t, "messages", trial.Stream.Sent, 10)
}

func TestLongStreamUnderFlowControlDoesNotDeadlock(t *testing.T) {
	sh := newProcessShell(t)
	server := testserver.GRPC{
		Options: []grpc.ServerOption{grpc.StaticStreamWindowSize(65535), grpc.StaticConnWindowSize(65535)},
		Before:  func(context.Context, testserver.Call) error { time.Sleep(200 * time.Millisecond); return nil },
	}.Start(t)
	trial := sh.run(server.URL+testserver.Chat, "-n", "1", "--messages", "200000", "-t", "3m", "-d", `{"text": "hello"}`)
	wantSuccesses(t, trial.Requests, 1)
	wantEqual(t, "messages", []int64{server.Messages(), trial.Stream.Received}, []int{200_000, 200_000})
	wantAtLeast(t, "time blocked", trial.Stream.BlockedS, 0.001)
}

func TestStreamThatFailsAfterItsMessages(t *testing.T) {
	sh := newShell(t)
	server := testserver.GRPC{After: func(context.Context, testserver.Call) error { return status.Error(codes.DataLoss, "") }}.Start(t)
	trial := sh.start("run", server.URL+testserver.Download, "-d", `{"count": 2}`, "-n", "3").exits(exitFailed).trial()
	wantEqual(t, "statuses", trial.Statuses, "map[DATA_LOSS:3]")
	wantEqual(t, "messages received", trial.Stream.Received, 6)
}
