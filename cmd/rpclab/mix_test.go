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

func callsByPath(s *testserver.Server) map[string]int {
	counts := map[string]int{}
	for _, call := range s.Seen() {
		counts[call.Method+" "+call.Path]++
	}
	return counts
}

func TestMixKeepsItsWeights(t *testing.T) {
	sh := newShell(t)
	server := testserver.HTTP{}.Start(t)
	file := sh.write("mix.yaml", `
url: %s/v1
calls:
  read: {weight: 80, path: /orders/7}
  write: {weight: 20, path: /orders, data: {id: 7}}
`, server.URL)
	trial := sh.run(file, "-c", "1", "-n", "100")
	wantEqual(t, "calls at the server", callsByPath(server), map[string]int{"GET /v1/orders/7": 80, "POST /v1/orders": 20})
	wantSuccesses(t, trial.Calls["read"].Requests, 80)
	wantSuccesses(t, trial.Calls["write"].Requests, 20)
}

func TestGroupsRunTheirOwnLoadsAtOnce(t *testing.T) {
	sh := newProcessShell(t)
	server := testserver.GRPC{}.Start(t)
	trial := sh.run(sh.write("groups.yaml", `
url: %s
duration: 500ms
groups:
  held: {concurrency: 3, path: /test.Echo/Chat, hold: 1h, messages: 2}
  short:
    rate: 100
    calls:
      get: {path: /test.Echo/Unary}
      rare: {path: /test.Echo/Wrapped, rate: 10}
`, server.URL))
	wantEqual(t, "calls at the server", callsByPath(server), map[string]int{
		"POST " + testserver.Chat: 3, "POST " + testserver.Unary: 50, "POST " + testserver.Wrapped: 5,
	})
	for name, n := range map[string]int64{"held": 3, "get": 50, "rare": 5} {
		wantSuccesses(t, trial.Calls[name].Requests, n)
	}
	wantEqual(t, "groups", len(trial.Groups), 3)
	wantEqual(t, "window", trial.DurationS, 0.5)
}

func TestManyGroupsEachSendTheirShare(t *testing.T) {
	const groups = 40 // too many for a thread each
	sh := newProcessShell(t)
	server := testserver.HTTP{}.Start(t)
	var listed string
	want := map[string]int{}
	for i := range groups {
		listed += fmt.Sprintf("  g%d: {rate: 20, path: /%[1]d}\n", i)
		want[fmt.Sprint("GET /", i)] = 4
	}
	trial := sh.run(sh.write("groups.yaml", "url: %s\nduration: 200ms\ngroups:\n%s", server.URL, listed))
	wantEqual(t, "calls at the server", callsByPath(server), want)
	wantSuccesses(t, trial.Requests, 4*groups)
}

func TestShortGroupHasItsOwnRate(t *testing.T) {
	sh := newProcessShell(t)
	trial := sh.run(sh.write("groups.yaml", `
url: %s
groups:
  long: {rate: 1, duration: 2s}
  short: {rate: 1, duration: 1s}
`, testserver.HTTP{}.Start(t).URL))
	wantEqual(t, "window", trial.DurationS, 2)
	wantEqual(t, "the short group's rate", trial.Calls["short"].RPS, 1)
}

func TestSavedValueReachesTheNextHTTPCall(t *testing.T) {
	sh := newShell(t)
	server := testserver.HTTP{Handle: func(w http.ResponseWriter, _ *http.Request, call testserver.Call) {
		fmt.Fprintf(w, `{"order": {"id": 900719925474099%d}}`, call.Number)
	}}.Start(t)
	trial := sh.run(sh.write("chain.yaml", `
url: %s
calls:
  create: {path: /orders, method: POST, save: {id: order.id}, then: [get]}
  get: {path: "/orders/{{.saved.id}}"}
`, server.URL), "-c", "1", "-n", "2")
	wantSuccesses(t, trial.Calls["get"].Requests, 2)
	wantEqual(t, "calls at the server", callsByPath(server), map[string]int{
		"POST /orders": 2, "GET /orders/9007199254740991": 1, "GET /orders/9007199254740993": 1,
	})
}

func TestSavedValueReachesTheNextGRPCCallAfterASuccess(t *testing.T) {
	sh := newShell(t)
	server := overGRPC.serve(sh, behaviour{handle: func(_ context.Context, call testserver.Call) error {
		if strings.Contains(call.Messages[0], `"count":1`) {
			return status.Error(codes.Aborted, "")
		}
		return nil
	}})
	trial := sh.run(sh.write("chain.yaml", `
url: %s
calls:
  create: {data: {id: 9007199254740993, count: "{{counter}}"}, save: {id: id}, then: [get]}
  get: {data: {id: "{{.saved.id}}", text: get}, expect-field: [id=9007199254740993]}
`, server.target[0]), "-c", "3", "-n", "5")
	wantEqual(t, "statuses of create", trial.Calls["create"].Statuses, "map[ABORTED:1 OK:4]")
	wantSuccesses(t, trial.Calls["get"].Requests, 4)
	wantEqual(t, "calls at the server", server.Calls(), 9)
}

func TestRateStagesShareConnections(t *testing.T) {
	sh := newProcessShell(t)
	server := overHTTP2.serve(sh, behaviour{})
	trial := sh.run(server.with("--stages", "200ms:rate=100,100ms:rate=0,200ms:rate=100..500")...)
	var due []int64
	for _, stage := range trial.Stages {
		due = append(due, stage.Requests.OK)
	}
	wantEqual(t, "calls in each stage", due, []int{20, 0, 60})
	wantEqual(t, "calls and connections at the server", []int64{server.Calls(), server.Connections()}, []int{80, 4})
}

func TestConcurrencyStages(t *testing.T) {
	overEach(t, newProcessShell, clearText, func(sh *shell, tr transport) {
		// No call ends, so each seat makes exactly one.
		server := tr.serve(sh, behaviour{handle: func(context.Context, testserver.Call) error { <-sh.Context().Done(); return nil }})
		trial := sh.start(server.command("run", "--stages", "500ms:concurrency=2,500ms:concurrency=6", "-t", "1100ms", "--connect-timeout", "1m")...).exits(exitFailed).trial()
		wantEqual(sh.T, "calls in each stage", []int64{trial.Stages[0].Requests.Sent, trial.Stages[1].Requests.Sent}, []int{2, 4})
	})
}

func TestThinkTimePausesBetweenCalls(t *testing.T) {
	sh := newShell(t)
	trial := sh.run(overHTTP1.serve(sh, behaviour{}).with("-c", "1", "-n", "4", "--think", "100ms")...)
	wantSuccesses(t, trial.Requests, 4)
	wantAtLeast(t, "time outside the calls", trial.ElapsedS-4*trial.Latency.Mean/1000, 0.29)
}
