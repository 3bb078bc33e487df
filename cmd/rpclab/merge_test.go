package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestMergedShardsEqualTheServer(t *testing.T) {
	sh := newProcessShell(t)
	server := overGRPC.serve(sh, behaviour{})
	shard := func(file, share, requests string) *invocation {
		return sh.start(server.command("run", "-r", "600", "-n", requests, "--threshold", "errors<1%", "--threshold", "p50<1ns", "--shard", share, "-o", file)...)
	}
	var running []*invocation
	for i := range 3 {
		running = append(running, shard(fmt.Sprint(i, ".json"), fmt.Sprint(i, "/3"), "301"))
	}
	for _, in := range running {
		in.exits(exitDone)
	}
	wantEqual(t, "calls at the server", server.Calls(), 301)
	shard("other.json", "2/3", "30").exits(exitDone)
	sh.refused(exitBadInput, []string{"report", "--merge", "0.json", "other.json"}, "other.json", "another scenario", "requests")
	sh.refused(exitBadInput, []string{"report", "--merge", "0.json", "1.json", "0.json"}, "0.json", "repeats shard 0")
	sh.refused(exitBadInput, []string{"report", "--merge", "0.json", sh.write("half.json", sh.read("1.json")[:2000])}, "half.json", "truncated")

	args := strings.Fields("report --merge 2.json - 1.json -o result.json -o r.html -o r.md -o r.csv -o r.txt -o r.prom -o r.xml")
	sh.stdin = sh.read("0.json")
	in := sh.start(args...).exits(exitFailed)
	r, trial := in.result(), in.trial()
	wantSuccesses(t, trial.Requests, 301)
	wantEqual(t, "complete", r.Complete, true)
	wantEqual(t, "load", []any{trial.Load.Rate, trial.Load.Requests}, []int{600, 301})
	wantEqual(t, "calls with a lateness", trial.Generator.LatenessTimes.Count(), 301)
	wantEqual(t, "calls of the first shard", trial.Merged.Shards[0].Requests.Sent, 101)
	wantEqual(t, "thresholds", []bool{r.Thresholds[0].Passed, r.Thresholds[1].Passed}, []bool{true, false})
	for _, text := range []string{in.stdout.String(), sh.read("r.md"), sh.read("r.html")} {
		wantText(t, text, "Merged from 3 shards")
	}
	wantEqual(t, "the stored report", sh.start("report", resultFile).exits(exitDone).stdout.String(), in.stdout.String())
	sh.start("diff", resultFile, resultFile, "-o", "diff.json").exits(exitDone)

	in = sh.start("report", "--merge", "0.json", "2.json", "-o", resultFile).exits(exitNotMeasured)
	wantText(t, in.stderr.String(), "no result of shard 1")
	wantSuccesses(t, in.trial().Requests, 201)
	wantEqual(t, "complete", in.result().Complete, false)
}
