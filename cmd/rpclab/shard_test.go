package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rpclab/internal/testserver"
	"rpclab/result"
)

// threeShards runs a scenario in three processes, each with a folder and a file name of its own.
// It returns them once they have ended, whatever their status.
func (sh *shell) threeShards(scenario, rows string, flags ...string) (all []*invocation) {
	for i := range 3 {
		own := &shell{T: sh.T, dir: sh.TempDir(), env: sh.env, ownProcess: true}
		own.write("rows.csv", rows)
		path := filepath.Join(own.dir, own.write(fmt.Sprintf("copy-%d.yaml", i), "%s", scenario))
		all = append(all, own.start(append([]string{"run", path, "--shard", fmt.Sprint(i, "/3")}, flags...)...))
	}
	for _, in := range all {
		in.wait()
	}
	return all
}

func TestThreeShardsStartTogetherAndAddUpToTheServersCount(t *testing.T) {
	sh := newProcessShell(t)
	var (
		server  served
		shards  []*invocation
		startAt time.Time
		early   atomic.Int64
	)
	// A busy machine may miss the start, and then gets a later one.
	missed := func(in *invocation) bool { return strings.Contains(in.stderr.String(), "give a later time") }
	for lead := 2 * time.Second; shards == nil || slices.ContainsFunc(shards, missed) && lead < patience; lead *= 2 {
		at := time.Now().Add(lead).Round(time.Millisecond)
		early.Store(0)
		startAt = at
		server = overHTTP2.serve(sh, behaviour{handle: func(context.Context, testserver.Call) error {
			if time.Now().Before(at) {
				early.Add(1)
			}
			return nil
		}})
		shards = sh.threeShards(fmt.Sprintf("url: %s\nhttp: 2\nrate: 200\nduration: 500ms\nwarmup: 150ms\ndata: 'n{{counter}}'\nthreshold: rps>150", server.URL), "",
			"--start-at", at.Format(time.RFC3339Nano))
	}

	first := shards[0].exits(exitDone).result()
	var connections int
	for i, in := range shards {
		r, trial := in.exits(exitDone).result(), in.trial()
		wantSuccesses(t, trial.Requests, []int64{34, 33, 33}[i])
		wantEqual(t, "warm-up calls", trial.WarmupRequests, 10)
		wantEqual(t, "the shard", []int{trial.Shard, r.Shard.Index, r.Shard.Count}, []int{i, i, 3})
		wantEqual(t, "the fingerprint and the seed", []any{r.Shard.Fingerprint, r.Seed()}, []any{first.Shard.Fingerprint, first.Seed()})
		wantEqual(t, "the planned start", r.Shard.StartAt, startAt.UTC())
		wantEqual(t, "the skew", *r.Shard.StartSkewMS, float64(trial.StartedAt.Sub(startAt))/1e6)
		wantEqual(t, "the rates", []float64{trial.Load.Rate, r.Shard.Whole[0].Rate}, []float64{200.0 / 3, 200})
		wantEqual(t, "thresholds judged", len(r.Thresholds), 0)
		wantText(t, in.stdout.String(), fmt.Sprintf("shard %d/3", i), "rps>150")
		connections += trial.Load.Connections
	}
	wantEqual(t, "calls at the server", server.Calls(), 130)
	wantAtLeast(t, "calls from the start on", server.Calls()-early.Load(), 100)
	wantEqual(t, "connections", []any{connections, first.Shard.Whole[0].Connections, server.Connections()}, []int{4, 4, 4})
	wantEachOnce(t, bodies(server.Server), "n%d", 130)
}

func wantEachOnce(t *testing.T, got []string, format string, n int) {
	t.Helper()
	var want []string
	for i := range n {
		want = append(want, fmt.Sprintf(format, i))
	}
	slices.Sort(want)
	if !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Errorf("the server got %v, want each of %d once", got, n)
	}
}

func TestClosedShardsUseEachRowOnce(t *testing.T) {
	sh := newProcessShell(t)
	server := overHTTP1.serve(sh, behaviour{})
	rows := "id\n"
	for i := range 50 {
		rows += fmt.Sprintln(i)
	}
	var got result.Requests
	var concurrency int
	for _, in := range sh.threeShards("url: "+server.URL+"\nconcurrency: 8\nrequests: 50\nfeeds: {f: 'rows.csv,once'}\ndata: 'row {{.f.id}}'", rows) {
		trial := in.exits(exitDone).trial()
		got.Add(trial.Requests)
		concurrency += trial.Load.Concurrency
	}
	wantSuccesses(t, got, 50)
	wantEqual(t, "concurrency and connections", []any{concurrency, server.Connections()}, []int{8, 8})
	wantEachOnce(t, bodies(server.Server), "row %d", 50)
}

func TestShardsThatCannotRunSendNothing(t *testing.T) {
	sh := newProcessShell(t)
	server := overHTTP1.serve(sh, behaviour{})
	sh.refused(exitBadInput, server.command("run", "--start-at", "2020-01-01T00:00:00Z"), "has passed")
	sh.refused(exitBadInput, server.command("run", "--shard", "0/3", "--feed", "f="+sh.write("f.csv", "id\n1\n2\n")+",once"), "too few rows")
	sh.refused(exitBadInput, server.command("capacity", "--shard", "0/3"), "rpclab run")
	wantEqual(t, "connections", server.Connections(), 0)
	planned := sh.start(server.command("run", "--shard", "1/4", "-r", "1000", "--dry-run")...).exits(exitDone)
	wantText(t, planned.stdout.String(), "1/4", "250")
}

func TestAShardIsNotResumedAsTheWhole(t *testing.T) {
	sh := newProcessShell(t)
	server := overHTTP1.serve(sh, behaviour{})
	sh.start(server.command("run", "-n", "4", "--shard", "0/2", "-o", "0.json")...).exits(exitDone)
	sh.refused(exitBadInput, server.command("run", "-n", "4", "--resume", "-o", "0.json"), "cannot resume", "shard 0/2")
}

func TestAShardStoresTheWindowOfEachGroup(t *testing.T) {
	sh := newProcessShell(t)
	server := overHTTP1.serve(sh, behaviour{})
	file := sh.write("groups.yaml", "url: %s\ngroups:\n  long: {rate: 20, duration: 500ms}\n  short: {rate: 20, duration: 250ms}\n", server.URL)
	r := sh.start("run", file, "--shard", "0/2").exits(exitDone).result()
	wantEqual(t, "windows", r.Shard.WindowsS, []float64{0.5, 0.25})
}
