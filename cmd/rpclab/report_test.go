package main

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"rpclab/result"
)

// copied puts a file of the project in the shell's folder.
func (sh *shell) copied(path, name string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		sh.Fatal(err)
	}
	return sh.write(name, string(content))
}

// benchmarks returns the output of go test, with a line for each time.
func benchmarks(allocs int, times ...float64) string {
	text := "goos: linux\npkg: shop\n"
	for _, ns := range times {
		text += fmt.Sprintf("BenchmarkEncode-8 \t1000\t%v ns/op\t%d B/op\t%d allocs/op\n", ns, 16*allocs, allocs)
	}
	return text + "PASS\n"
}

func TestReportRepeatsAResultExactly(t *testing.T) {
	sh := newShell(t)
	measured := sh.start("run", "http-json", "-n", "50", "-c", "2", "--rounds", "2", "--seed", "9007199254740993").exits(exitDone)
	again := sh.start("report", resultFile, "-o", "copy.json").exits(exitDone)
	wantEqual(t, "the report", again.stdout.String(), measured.stdout.String())
	wantEqual(t, "the copy", sh.read("copy.json"), sh.read(resultFile))
	wantText(t, sh.start("report", resultFile, "--price", "cpu=1/h", "--at-rate", "100").exits(exitDone).stdout.String(), "100 req/s")
}

func TestReportOpensAResultOfTheFirstRelease(t *testing.T) {
	sh := newShell(t)
	old := sh.copied(inCheckout("cmd/rpclab/testdata/first-format.json"), "old.json")
	wantText(t, sh.start("report", old, "-o", "copy.json").exits(exitDone).stdout.String(), "7,350 successful req/s", "p99<1s")
	var before, after any
	_, _ = json.Unmarshal([]byte(sh.read(old)), &before), json.Unmarshal([]byte(sh.read("copy.json")), &after)
	if before == nil || !reflect.DeepEqual(before, after) {
		t.Errorf("the copy differs: %s", sh.read("copy.json"))
	}
}

func TestReportSetsThreeToolsSideBySide(t *testing.T) {
	sh := newShell(t)
	sh.stdin = strings.ReplaceAll(benchmarks(0, 250), "\n", "\r\n")
	args := []string{"report", "-", sh.copied(inCheckout("internal/compat/imported/testdata/ghz.json"), "ghz.log"), sh.store("a/r.json", 4, 1000), sh.store("b/r.json", 8, 500)}
	for extension := range formats {
		args = append(args, "-o", "all"+extension)
	}
	in := sh.start(args...).exits(exitDone)
	wantText(t, in.stdout.String(), "250 ns", "8,210", "a/r.json: orders", "b/r.json: orders", "hosts-differ", "unlike hosts", "cores: 4 against 8", "tools-differ")
	for extension := range formats {
		if text := sh.read("all"+extension) + in.stdout.String() + in.stderr.String(); strings.Contains(text, "s3cretTOKEN") {
			t.Errorf("ghz's metadata is in %s", extension)
		}
	}
	r, err := result.Decode([]byte(sh.read("all.json")))
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "verdicts", fmt.Sprint(r.Comparisons, r.Conclusion), "[]")
	for i, want := range []string{"go test stdin", "ghz ghz.log", "rpclab a/r.json", "rpclab b/r.json"} {
		wantEqual(t, "the source", r.Trials[i].Source.Tool+" "+r.Trials[i].Source.File, want)
	}
	wantEqual(t, "the report of the report", sh.start("report", "all.json").exits(exitDone).stdout.String(), in.stdout.String())
}

func TestDiffGatesBenchmarks(t *testing.T) {
	sh := newShell(t)
	old := sh.write("old.txt", benchmarks(0, 100, 101, 102, 103, 104, 105))
	slow := sh.write("new.txt", benchmarks(2, 200, 202, 204, 206, 208, 210))
	verdicts := func(in *invocation) (all []string) {
		for _, c := range in.result().Comparisons {
			all = append(all, c.Metric, string(c.Verdict))
		}
		return all
	}
	in := sh.start("diff", old, slow, "--gate", "mean<+5%").exits(exitFailed)
	wantEqual(t, "verdicts", verdicts(in), "[mean worse bytes_per_op worse allocs_per_op worse]")
	wantText(t, strings.Join(strings.Fields(in.stdout.String()), " "), "time per operation (2.00×)", "allocations (from 0 to 2)")
	sh.start("diff", old, slow, "--gate", "allocs_per_op<+1%").exits(exitFailed)
	in = sh.start("diff", old, old, "--gate", "allocs_per_op<+1%").exits(exitDone)
	wantEqual(t, "verdicts", verdicts(in), "[mean equivalent bytes_per_op equivalent allocs_per_op equivalent]")

	sh.refused(exitBadInput, []string{"diff", old, slow, "--gate", "p99<+5%"}, "not measured")
	sh.refused(exitBadInput, []string{"diff", old, slow, "--gate", "rps>-5%"}, "not measured")
	sh.refused(exitBadInput, []string{"diff", old, sh.write("cut.txt", sh.read(old)+"FAIL\n"), "--gate", "mean<+5%"}, "go test failed")
	wantText(t, sh.start("diff", old, sh.store("run.json", 4, 1000)).exits(exitDone).stdout.String(), "tools-differ")
}

func TestReportRefusesBadInput(t *testing.T) {
	sh := newShell(t)
	bench := sh.write("bench.txt", benchmarks(1, 100))
	for want, args := range map[string][]string{
		"give a result's file":      {},
		"new.json: it is of format": {sh.write("new.json", `{"format": 2, "trials": {}, "endReason": "normal"}`)},
		"notes.txt: it is not":      {sh.write("notes.txt", "Benchmarking is hard\n")},
		"standard input: it is":     {"-"},
		"only once":                 {"-", "-"},
		"reads that file":           {bench, "-o", "./" + bench},
		"extension picks":           {bench, "-o", "x.pdf"},
	} {
		sh.refused(exitBadInput, append([]string{"report"}, args...), want)
	}
	wantEqual(t, "the input", sh.read(bench), benchmarks(1, 100))
}

func TestRoundsOfGhzWithoutDetailsKeepTheirPercentiles(t *testing.T) {
	sh := newShell(t)
	sh.copied(inCheckout("internal/compat/imported/testdata/ghz.json"), "ghz.json")
	sh.stdin = strings.Repeat(strings.Replace(sh.read("ghz.json"), `"details"`, `"unread"`, 1), 2)
	wantText(t, flat(sh.start("report", "-", "-o", "ghz.prom").exits(exitDone)), "the median of the percentiles")
	wantText(t, sh.read("ghz.prom"), `percentile="50"} 0.000343792`, `percentile="100"} 0.001216254`)
}
