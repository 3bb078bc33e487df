package main

import (
	"testing"

	"rpclab/internal/testserver"
)

func TestAHeldSubscriptionSendsItsRequestOnce(t *testing.T) {
	sh := newProcessShell(t)
	server := testserver.GRPC{After: staySilent}.Start(t)
	// A grpc-go server would end the connection after a few PING frames.
	trial := sh.run(server.URL+testserver.Chat, "-c", "1", "-n", "5", "--hold", "200ms")
	wantSuccesses(t, trial.Requests, 5)
	wantEqual(t, "messages at the server", server.Messages(), 5)
	wantEqual(t, "connections", trial.Connections.Opened, 1)
}

func TestAClientStreamMayHaveNoMessages(t *testing.T) {
	sh := newShell(t)
	server := testserver.GRPC{}.Start(t)
	for _, method := range []string{testserver.Upload, testserver.Chat} {
		wantSuccesses(t, sh.run(server.URL+method, "-n", "2", "-d", "[]").Requests, 2)
	}
	wantEqual(t, "streams and messages at the server", []int64{server.Calls(), server.Messages()}, []int64{4, 0})
}

func TestStreamKeysWithoutEffectAreRefused(t *testing.T) {
	sh := newProcessShell(t)
	server := testserver.GRPC{}.Start(t)
	for _, c := range []struct {
		method string
		flags  []string
		words  string
	}{
		{testserver.Unary, []string{"--max-unanswered", "3"}, "max-unanswered"},
		{testserver.Upload, []string{"--max-unanswered", "3", "--messages", "9"}, "both sides"},
		{testserver.Download, []string{"--max-unanswered", "3"}, "both sides"},
		{testserver.Chat, []string{"--max-unanswered", "3", "--hold", "1s"}, "sends its data once"},
		{testserver.Chat, []string{"--message-rate", "3"}, "needs hold or messages"},
		{testserver.Upload, []string{"--messages", "3", "-d", "[]"}, "nothing to send"},
		{testserver.Download, []string{"-d", "[]"}, "no message"},
	} {
		sh.refused(exitBadInput, append([]string{"run", server.URL + c.method}, c.flags...), c.words)
	}
	wantEqual(t, "calls at the server", server.Calls(), 0)
}
