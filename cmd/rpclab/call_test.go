package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"rpclab/internal/testserver"
)

func TestCallPrintsTheResponse(t *testing.T) {
	overEach(t, newShell, allTransports, func(sh *shell, tr transport) {
		server := tr.serve(sh, behaviour{})
		in := sh.start(server.command("call", "-d", `{"text":"hi"}`)...).exits(exitDone)
		wantEqual(sh.T, "reply", in.stdout.String(), tr.status("{\n  \"text\": \"hi\"\n}\n", `{"text":"hi"}`))
		wantText(sh.T, in.stderr.String(), tr.status("grpc-status: 0", "status: 200 OK"))
		wantEqual(sh.T, "calls at the server", server.Calls(), 1)
	})
}

func TestCallShowsTheResponseAsItCame(t *testing.T) {
	sh := newShell(t)
	const body = ` {"tenant":"acme-corporation",   "access_token": "Zq8vXw3LmT5k"}`
	server := testserver.HTTP{Handle: func(w http.ResponseWriter, _ *http.Request, _ testserver.Call) {
		w.Header().Set("set-cookie", "id=issued")
		fmt.Fprint(w, body)
	}}.Start(t)
	in := sh.start("call", server.URL, "-H", "x-tenant: acme-corporation").exits(exitDone)
	wantEqual(t, "reply", in.stdout.String(), body)
	wantText(t, in.stderr.String(), "set-cookie: id=issued")
}

func TestCallThatFails(t *testing.T) {
	overEach(t, newShell, clearText, func(sh *shell, tr transport) {
		server := tr.serve(sh, behaviour{handle: func(context.Context, testserver.Call) error { return status.Error(codes.NotFound, "no order") }})
		wantText(sh.T, sh.start(server.command("call")...).exits(exitFailed).stderr.String(), "rpclab: "+tr.status("NOT_FOUND", "404 Not Found")+": no order\n")
	})
}

func TestCallPipesABinaryResponseUnchanged(t *testing.T) {
	sh := newShell(t)
	const body = "\xff\x00\x1b[2J\r\n"
	in := sh.start(overHTTP1.serve(sh, behaviour{}).command("call", "--binary-file", sh.write("body", body))...).exits(exitDone)
	wantEqual(t, "reply", in.stdout.String(), body)
}

func TestCallOnABareServerListsMethodsWithSamplesThatWork(t *testing.T) {
	sh := newShell(t)
	server := testserver.GRPC{}.Start(t)
	entries := strings.Split(sh.start("call", server.URL).exits(exitDone).stdout.String(), "\n\n")
	wantEqual(t, "methods", len(entries), 5)
	wantEqual(t, "calls at the server", server.Calls(), 0)
	for _, entry := range entries {
		parts := strings.SplitN(entry, "\n", 3) // the URL, the types and the sample
		sh.start("call", parts[0], "-d", parts[2]).exits(exitDone)
	}
}

func TestCallOnStreams(t *testing.T) {
	sh := newShell(t)
	server := testserver.GRPC{}.Start(t)
	endless := testserver.GRPC{After: staySilent}.Start(t)
	for want, args := range map[string][]string{
		`{"count":2}{"count":2}`: {server.URL + testserver.Download, "-d", `{"count": 2}`},
		`{"text":"b"}`:           {server.URL + testserver.Upload, "-d", `[{"text": "a"}, {"text": "b"}]`},
		`{}{"count":1}`:          {server.URL + testserver.Chat, "-d", `{"count": {{message}}}`, "--messages", "2"},
		`{"count":50}`:           {endless.URL + testserver.Download, "-d", `{"count": 50}`, "--messages", "1"},
	} {
		printed := sh.start(append([]string{"call"}, args...)...).exits(exitDone).stdout.String()
		wantEqual(t, args[0], strings.Join(strings.Fields(printed), ""), want)
	}
}

func TestCallFollowsAChainOnce(t *testing.T) {
	sh := newShell(t)
	server := testserver.HTTP{}.Start(t)
	sh.start("call", sh.write("chain.yaml", `
url: %s
rate: 100
calls:
  create: {data: {id: 4}, save: {id: id}, then: [get]}
  get: {path: "/{{.saved.id}}"}
  other: {path: /other, weight: 100}
`, server.URL)).exits(exitDone)
	wantEqual(t, "calls at the server", callsByPath(server), map[string]int{"POST /": 1, "GET /4": 1})
}
