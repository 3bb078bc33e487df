package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"rpclab/internal/testserver"
	"rpclab/result"
)

// wantShards checks that a trial was merged from n shards that one rpclab drove, and returns the calls that each sent.
func wantShards(t *testing.T, trial *result.Trial, n int) (sent []int64) {
	t.Helper()
	if trial.Merged == nil || trial.Merged.Count != n || len(trial.Merged.Shards) != n {
		t.Fatalf("merged from %+v, want %d shards", trial.Merged, n)
	}
	for _, s := range trial.Merged.Shards {
		sent = append(sent, s.Requests.Sent)
		if s.StartSkewMS == nil || s.ClockOffsetMS == nil || runtime.GOOS == "linux" && s.RSSPeakBytes == 0 {
			t.Errorf("a shard lacks its skew, its clock's offset or its memory: %+v", s)
		}
	}
	return sent
}

func TestProcessesAddUpToTheServersCount(t *testing.T) {
	overEach(t, newProcessShell, clearText, func(sh *shell, tr transport) {
		server := tr.serve(sh, behaviour{})
		in := sh.start(server.command("run", "--processes", "3", "-r", "200", "-z", "500ms", "--warmup", "150ms", "--threshold", "errors<1%")...).exits(exitDone)
		r, trial := in.result(), in.trial()
		wantSuccesses(sh.T, trial.Requests, 100)
		wantEqual(sh.T, "calls of each shard", wantShards(sh.T, trial, 3), []int{34, 33, 33})
		wantEqual(sh.T, "calls in the warm-up, and at the server", []int64{trial.WarmupRequests, server.Calls()}, []int{30, 130})
		reflecting := int64(0)
		if strings.HasPrefix(server.URL, "grpc") { // each shard asks for the schema
			reflecting = 3
		}
		wantEqual(sh.T, "connections", trial.Connections.Opened+reflecting, server.Connections())
		wantEqual(sh.T, "the rate, completeness and the threshold", []any{trial.Load.Rate, r.Complete, r.Thresholds[0].Passed}, []any{200, true, true})
		wantText(sh.T, in.stdout.String(), "Merged from 3 shards")
	})
}

func TestProcessesShareStandardInputAndAFeed(t *testing.T) {
	sh := newProcessShell(t)
	server := overHTTP1.serve(sh, behaviour{})
	rows := "id\n"
	for i := range 21 {
		rows += fmt.Sprintln(i)
	}
	sh.stdin = "row {{.f.id}}"
	trial := sh.run(server.with("--processes", "2", "-c", "4", "-n", "21", "-D", "-", "--feed", "f="+sh.write("rows.csv", rows)+",once")...)
	wantSuccesses(t, trial.Requests, 21)
	wantEachOnce(t, bodies(server.Server), "row %d", 21)
}

func TestProcessesMergeStagesAndStreams(t *testing.T) {
	sh := newProcessShell(t)
	server := testserver.GRPC{}.Start(t)
	trial := sh.run(server.URL+testserver.Chat, "--processes", "2", "--stages", "200ms:rate=50,200ms:rate=100", "--messages", "4")
	wantShards(t, trial, 2)
	wantSuccesses(t, trial.Requests, 30)
	var stages []string
	for _, s := range trial.Stages {
		stages = append(stages, fmt.Sprint(s.From, ":", s.Requests.OK))
	}
	wantEqual(t, "each stage's rate and calls", stages, "[50:10 100:20]")
	wantEqual(t, "messages", []int64{trial.Stream.Sent, trial.Stream.Received, trial.Histograms.RoundTrip.Count(), server.Messages()}, []int{120, 120, 120, 120})
}

func TestCapacityOverTwoProcesses(t *testing.T) {
	sh := newProcessShell(t)
	// It can answer at most 400 calls a second.
	slots := make(chan struct{}, 4)
	server := overHTTP2.serve(sh, behaviour{handle: func(context.Context, testserver.Call) error {
		slots <- struct{}{}
		time.Sleep(10 * time.Millisecond)
		<-slots
		return nil
	}})
	in := sh.start(server.command("capacity", "--processes", "2", "-z", "100ms", "--warmup", "100ms", "--threshold", "p50<1s")...).exits(exitDone)
	r := in.result()
	if c := r.Capacity[0]; !c.Complete || *c.RPSLow > 800 {
		t.Errorf("it holds at %v a second: %+v", *c.RPSLow, c)
	}
	var sent int64
	for i := range r.Trials {
		trial := &r.Trials[i]
		each := wantShards(t, trial, 2)
		sent += trial.Requests.Sent + trial.WarmupRequests
		if trial.Load.Model == result.OpenLoop {
			due := float64(trial.Requests.Due())
			if want := trial.Load.Rate * trial.Load.DurationS; due < want-1 || due > want+1 || each[1] == 0 {
				t.Errorf("trial %d at %+v: the shards sent %v", i+1, trial.Load, each)
			}
		}
	}
	wantEqual(t, "the second shard's calls with one in flight", r.Trials[0].Merged.Shards[1].Requests.Sent, 0)
	wantEqual(t, "calls and connections at the server", []int64{server.Calls(), server.Connections()}, []int64{sent, 4})
	wantEqual(t, "tables of shards", strings.Count(in.stdout.String(), "Merged from"), 1)
}

func TestProcessesCompareStacksThatTheParentWatches(t *testing.T) {
	sh := newProcessShell(t)
	r := sh.start("compare", "grpc-protobuf", "http-json", "--processes", "2", "-r", "100", "-z", "200ms", "--warmup", "0", "--rounds", "2").exits(exitDone).result()
	wantEqual(t, "trials", len(r.Trials), 4)
	for i := range r.Trials {
		trial := &r.Trials[i]
		wantShards(t, trial, 2)
		wantSuccesses(t, trial.Requests, 20)
		wantEqual(t, "the stack, and the round", []any{trial.Stack, trial.Round}, []any{trial.Target, i/2 + 1})
		if runtime.GOOS == "linux" && (trial.Server == nil || trial.Server.RSSPeakBytes == 0) {
			t.Errorf("the server's figures: %+v", trial.Server)
		}
	}
}

func TestProcessesKeepCredentialsAndExitStatuses(t *testing.T) {
	sh := newProcessShell(t)
	const token = "sesame-0123456789"
	server := overGRPC.serve(sh, behaviour{handle: func(_ context.Context, call testserver.Call) error {
		return status.Error(codes.Unauthenticated, "not "+call.Header.Get("authorization"))
	}})
	in := sh.start(server.command("run", "--processes", "2", "-n", "4", "-H", "authorization: Bearer "+token)...).exits(exitFailed)
	wantEqual(t, "errors", in.trial().Errors, "map[UNAUTHENTICATED: not Bearer [redacted]:4]")
	wantEqual(t, "the header at the server", server.Seen()[0].Header.Get("authorization"), "Bearer "+token)
	if strings.Contains(in.stdout.String()+in.stderr.String()+sh.read(resultFile), token) {
		t.Error("the token is in the output")
	}
	sh.refused(exitBadInput, server.command("run", "--processes", "2", "-d", `{"nope": 1}`), "shard ", "nope")
	sh.refused(exitNotMeasured, []string{"run", "http://" + unusedAddress(t), "--processes", "2"}, "connection refused")
}

func TestLoadsThatProcessesCannotDivideAreRefused(t *testing.T) {
	sh := newProcessShell(t)
	server := overHTTP1.serve(sh, behaviour{})
	for want, args := range map[string][]string{
		"concurrency is 2 in all":   {"run", "-c", "2"},
		"connections is 2 in all":   {"capacity", "--connections", "2"},
		"max-in-flight is 1 in all": {"capacity", "--max-in-flight", "1"},
		"concurrency=1":             {"compare", "--vary", "concurrency=1,8"},
		"divided again":             {"run", "--shard", "0/2"},
		"too few rows":              {"run", "--feed", "f=" + sh.write("f.csv", "id\n1\n") + ",once"},
	} {
		sh.refused(exitBadInput, server.command(args[0], slices.Concat(args[1:], []string{"--processes", "3"})...), want)
	}
	sh.refused(exitBadInput, server.command("run", "--processes", "0"), "--processes")
	wantEqual(t, "connections", server.Connections(), 0)
}

func TestAStacksProcessesCanStillBeVaried(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux do processes share a port")
	}
	in := newProcessShell(t).start("compare", "http-json", "--vary", "processes=1,2", "--dry-run").exits(exitDone)
	wantText(t, in.stdout.String(), "processes=2")
}
