package main

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"rpclab/internal/testserver"
)

// failingOfTen fails that many calls of every ten.
func failingOfTen(n int64) behaviour {
	var calls atomic.Int64
	return behaviour{handle: func(context.Context, testserver.Call) error {
		if calls.Add(1)%10 >= 10-n {
			return status.Error(codes.Unavailable, "busy")
		}
		return nil
	}}
}

var everyVerdictOutput = []string{"-o", resultFile, "-o", "r.xml", "-o", "r.md", "-o", "r.html", "-o", "r.prom"}

// wantNoPass checks that every output shows a failed threshold, for that reason, and none that passed.
func (in *invocation) wantNoPass(reason string) {
	in.Helper()
	for text, marks := range map[string][2]string{
		in.stdout.String():  {"FAIL ", "pass "},
		in.read(resultFile): {`"passed": false`, `"passed": true`},
		in.read("r.xml"):    {"<failure", "<skipped"},
		in.read("r.md"):     {"| FAIL |", "| pass |"},
		in.read("r.html"):   {`>FAIL</b>`, `>pass</b>`},
	} {
		wantText(in.T, strings.Join(strings.Fields(text), " "), marks[0], reason)
		if strings.Contains(text, marks[1]) {
			in.Errorf("%q is in %.2000q", marks[1], text)
		}
	}
	wantText(in.T, in.read("r.prom"), "rpclab_result_passed 0", "rpclab_threshold_passed")
	for line := range strings.Lines(in.read("r.prom")) {
		if strings.HasPrefix(line, "rpclab_threshold_passed") && !strings.HasSuffix(line, " 0\n") {
			in.Errorf("got %q", line)
		}
	}
}

func TestFailuresNeverBuyAPass(t *testing.T) {
	sh := newShell(t)
	run := overGRPC.serve(sh, failingOfTen(3)).command("run", "-c", "2", "-n", "100")
	check := []string{"--threshold", "success_p99<1h"}
	sh.start(slices.Concat(run, check, everyVerdictOutput)...).exits(exitFailed).wantNoPass("30% of calls failed")
	sh.start(slices.Concat(run, check, []string{"--threshold", "errors<50%"})...).exits(exitDone)
	wantEqual(t, "the headline without checks", sh.start(run...).exits(exitDone).result().Conclusion, "30% of calls failed.")

	for _, shard := range []string{"0", "1"} {
		sh.start(slices.Concat(run, check, []string{"--shard", shard + "/2", "--seed", "1", "-o", shard + ".json"})...).exits(exitDone)
	}
	sh.start(append([]string{"report", "--merge", "0.json", "1.json"}, everyVerdictOutput...)...).exits(exitFailed).wantNoPass("30% of calls failed")
}

func TestARunWithoutChecksFailsWhenMostCallsDo(t *testing.T) {
	sh := newShell(t)
	in := sh.start(overGRPC.serve(sh, failingOfTen(9)).command("run", "-c", "1", "-n", "100", "-o", "r.xml")...).exits(exitFailed)
	wantText(t, in.stderr.String(), "90% of calls failed")
	wantText(t, sh.read("r.xml"), `<failure message="90% of calls failed">`)
}

func TestAFeedThatRanOutPassesNoCheck(t *testing.T) {
	sh := newShell(t)
	run := overGRPC.serve(sh, behaviour{}).command("run", "-c", "1", "--threshold", "errors<1%",
		"--feed", "f="+sh.write("f.csv", "id\n1\n2\n3\n")+",once", "-d", `{"id":{{.f.id}}}`)
	sh.start(slices.Concat(run, []string{"-n", "3"})...).exits(exitDone)

	in := sh.start(slices.Concat(run, []string{"-z", "1h"}, everyVerdictOutput)...).exits(exitFailed)
	in.wantNoPass("a feed ran out")
	wantEqual(t, "complete", in.result().Complete, false)
	stored := sh.write("stored.json", sh.read(resultFile))
	sh.start(append([]string{"report", stored}, everyVerdictOutput...)...).exits(exitDone).wantNoPass("a feed ran out")
	sh.refused(exitBadInput, []string{"diff", stored, stored, "--gate", "p99<+5%"}, "a feed ran out")
}

func TestAComparisonWithNoWholeTrialFailsItsGate(t *testing.T) {
	sh := newShell(t)
	a := overHTTP1.serve(sh, behaviour{})
	b := overHTTP1.serve(sh, behaviour{})
	in := sh.start("compare", a.URL, b.URL, "-c", "1", "--warmup", "0", "--rounds", "6", "--gate", "rps>-99%",
		"--feed", "f="+sh.write("f.csv", "id\n1\n2\n")+",once", "-d", "id {{.f.id}}")
	r := in.exits(exitFailed).result()
	wantEqual(t, "comparisons", len(r.Comparisons), 0)
	wantText(t, r.Gates[0].Note, "a feed ran out")
}
