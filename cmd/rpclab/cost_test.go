package main

import (
	"math"
	"runtime"
	"strings"
	"testing"
)

func TestARunIsPricedAndRepriced(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux watches a server")
	}
	sh := newProcessShell(t)
	in := sh.start("run", "http-json", "--set", "cache=none", "--rate", "400", "-n", "200", "--at-rate", "1000",
		"--price", "CPU=$0.04/h,cache_misses_total=0.40/M", "--threshold", "cost_per_million<0.40", "--threshold", "cost_per_month<$100000").exits(exitFailed)
	r := in.result()
	// Every call misses, and a month has 2,628 million.
	wantEqual(t, "misses a month", math.Round(10*r.Costs[0].PerMonth.Items["cache_misses_total"])/10, 1051.2)
	wantEqual(t, "the first passed", r.Thresholds[0].Passed, false)
	wantEqual(t, "the second passed", r.Thresholds[1].Passed, true)
	wantText(t, strings.Join(strings.Fields(in.stdout.String()), " "), "Cost at 1,000 req/s", "1,050", "prices of memory and egress are examples")

	stored := sh.write("stored.json", sh.read(resultFile))
	r = sh.start("report", stored, "--at-rate", "2000", "-o", resultFile).exits(exitDone).result()
	wantEqual(t, "misses at twice the rate", math.Round(10*r.Costs[0].PerMonth.Items["cache_misses_total"])/10, 2102.4)
	wantEqual(t, "the later command", r.LaterCommands, "[[rpclab report "+stored+" --at-rate=2000]]")
	r = sh.start("report", stored, stored, "-o", resultFile).exits(exitDone).result()
	wantEqual(t, "misses side by side", math.Round(10*r.Costs[1].PerMonth.Items["cache_misses_total"])/10, 1051.2)
}

func TestBadPricesAreRefusedBeforeAnyLoad(t *testing.T) {
	sh := newShell(t)
	const unwatched = "http://127.0.0.1:1/"
	for want, args := range map[string][]string{
		"does not say":      {"http-json", "--price", "cpu=0.04"},
		"a comma parts":     {"http-json", "--price", "cpu=0,04/h"},
		"given twice":       {"http-json", "--price", "cpu=1/h", "--price", "CPU=2/h"},
		"with its sign":     {"http-json", "--utilization", "0.6"},
		"is not a selector": {"http-json", "--series", "queue{"},
		"no service":        {"http-json", "--price", "db.reads_total=1/M"},
		"--metrics":         {unwatched, "--price", "reads_total=1/M"},
		"not watched":       {unwatched, "--threshold", "cost_per_million<1"},
	} {
		sh.refused(exitBadInput, append([]string{"run"}, args...), want)
	}
}
