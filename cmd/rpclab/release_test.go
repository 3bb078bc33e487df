package main

import (
	"strings"
	"testing"

	"rpclab/internal/testserver"
)

func TestAScenarioOfTheFirstReleaseStillRuns(t *testing.T) {
	sh := newShell(t)
	server := testserver.HTTP{}.Start(t)
	sh.env = append(sh.env, "URL="+server.URL, "TOKEN=sesame-0123456789")
	sh.write("ids.csv", "id\n41\n")
	r := sh.start("compare", sh.copied(inCheckout("cmd/rpclab/testdata/first-scenario.yaml"), "s.yaml"), "--latency-at", "0").exits(exitDone).result()
	wantEqual(t, "trials", len(r.Trials), 4)
	seen := map[string]int{}
	for _, call := range server.Seen() {
		seen[call.Method+" "+call.Path+" "+call.Header.Get("X-Team")]++
	}
	wantEqual(t, "what the server got", seen, "map[GET /orders/41 blue:12 POST /orders blue:12 PUT /orders/41 blue:12]")
}

func TestHelpVersionAndCompletion(t *testing.T) {
	sh := newProcessShell(t)
	out := func(args ...string) string { return sh.start(args...).exits(exitDone).stdout.String() }
	help := out("--help")
	wantText(t, help, "Examples:")
	_, commands, _ := strings.Cut(help, "Available Commands:\n")
	commands, _, _ = strings.Cut(commands, "\n\n")
	wantText(t, commands, "capacity")
	for line := range strings.Lines(commands) {
		if name := strings.Fields(line)[0]; name != "help" {
			wantText(t, out("help", name), "Examples:\n  ")
		}
	}
	wantText(t, out("--version"), "rpclab version ")
	wantText(t, out("completion", "bash"), "__start_rpclab")
	wantText(t, out("__complete", "compare", "pro"), "protocols\nproxies")
	wantEqual(t, "what run completes", out("__complete", "run", "grpc-p"), "grpc-protobuf\n:0\n")
}
