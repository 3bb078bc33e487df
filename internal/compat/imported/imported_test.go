package imported

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"rpclab/result"
)

// stored returns a result as it would be saved.
func stored(t *testing.T, r *result.Result, err error) string {
	t.Helper()
	var text strings.Builder
	if err == nil {
		err = r.Encode(&text)
	}
	if err == nil {
		_, err = result.Decode([]byte(text.String()))
	}
	if err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func convert(t *testing.T, text string) string {
	t.Helper()
	r, err := Decode("in", []byte(text))
	return stored(t, r, err)
}

// want checks pairs of a path and its JSON, which is "" for a key that must be absent.
func want(t *testing.T, document string, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := gjson.Get(document, pairs[i]+"|@ugly").Raw; got != pairs[i+1] {
			t.Errorf("%s: got %s, want %s", pairs[i], got, pairs[i+1])
		}
	}
}

// realGhz returns a report that ghz 0.121 wrote, with some keys replaced.
func realGhz(t *testing.T, changes string) string {
	text, err := os.ReadFile("testdata/ghz.json")
	var report map[string]json.RawMessage
	if err != nil || json.Unmarshal(text, &report) != nil || json.Unmarshal([]byte(changes), &report) != nil {
		t.Fatal("bad fixture", err)
	}
	text, _ = json.MarshalIndent(report, "", " ")
	return string(text)
}

func TestGhzKeepsItsMetrics(t *testing.T) {
	const figures = `"min":0.118197,"mean":0.454683,"p50":0.343792,"p90":0.965713,"p95":1.048875,"p99":1.216254`
	want(t, convert(t, realGhz(t, `{}`)),
		"trials.0.latency_ms", `{`+figures+`,"p999":1.216254,"max":1.216254}`, "trials.0.rps", "8206.876760887995", "trials.0.series.intervals.0.ok", "30",
		"trials.0.load.concurrency", "5", "trials.0.source", `{"tool":"ghz","file":"in"}`, "trials.0.warnings", "[]",
		"trials.0.bytes", "", "trials.0.connections", "", "trials.0.generator", "", "host", "{}")
	for _, details := range []string{`null`, `[{"latency": 5, "status": "OK"}]`} {
		want(t, convert(t, realGhz(t, `{"details": `+details+`, "date": "yesterday"}`)),
			"trials.0.latency_ms", `{`+figures+`,"max":1.216254}`, "trials.0.histograms", "", "trials.0.series", "", "trials.0.started_at", "")
	}
}

func TestGhzsFailuresFlatterNothing(t *testing.T) {
	const counts = `"count": 4, "rps": 8, "statusCodeDistribution": {"OK": 2, "Canceled": 1, "DeadlineExceeded": 1},
		"errorDistribution": {"no such user: s3cretTOKEN": 1}`
	whole := convert(t, realGhz(t, `{`+counts+`, "details": [{"latency": 1000000, "status": "OK"}, {"latency": 2000000, "status": "OK"},
		{"latency": 10, "status": "Canceled"}, {"latency": 9000000, "status": "DeadlineExceeded"}]}`))
	want(t, whole, "trials.0.rps", "4", "trials.0.statuses", `{"CANCELLED":1,"DEADLINE_EXCEEDED":1,"OK":2}`, "trials.0.requests.failed", "2",
		"trials.0.latency_ms.[min,mean,max]", "[1,4,9]", "trials.0.errors", `{"no such user: [redacted]":1}`)
	want(t, convert(t, realGhz(t, `{`+counts+`}`)), "trials.0.latency_ms.mean", "", "trials.0.latency_ms.p50", "0.343792")
	want(t, convert(t, realGhz(t, `{`+counts+`, "options": {"count-errors": true}}`)), "trials.0.latency_ms", "")
	want(t, convert(t, realGhz(t, `{"statusCodeDistribution": {"Unavailable": 30}}`)), "trials.0.latency_ms", "", "trials.0.rps", "0")
}

func TestGhzsReportsInARowAreRounds(t *testing.T) {
	one := realGhz(t, `{"name": "a"}`)
	other := realGhz(t, `{"name": "a", "options": {"rps": 100}}`)
	want(t, convert(t, one+other+one), "trials.#.[target,round]", `[["a",1],["a (2)",1],["a",2]]`, "trials.1.warnings.#.code", `["imported"]`)
}

const goTest = `goos: linux
pkg: shop/a
cpu: Fast
BenchmarkEncode
    a_test.go:9: note: hello
pkg-config: noise
BenchmarkEncode-8   	  100	  33.77 ns/op	 1895.29 MB/s	  0 B/op	  0 allocs/op
BenchmarkEncode-8   	  200	  35 ns/op	 NaN hits/op
Benchmarking took a while
BenchmarkSum/n=1_KB 	  300	  2000000 ns/op
PASS
pkg: shop/b
BenchmarkEncode-8   	  400	  3 hits/op
ok  	shop/b	1.2s
`

func TestGoBenchmarksHaveOnlyAMean(t *testing.T) {
	var events string
	for _, piece := range strings.SplitAfter(goTest, "\t") { // test2json cuts a line after the name
		event, _ := json.Marshal(map[string]string{"Action": "output", "Package": "shop", "Output": piece})
		events += string(event) + "\n"
	}
	for _, text := range []string{
		goTest, strings.ReplaceAll(goTest, "\n", "\r\n"), strings.ReplaceAll(goTest, "\n", "\r"), events,
		`{"log": "` + strings.Repeat("x", 1e5) + "\"}\n" + goTest,
	} {
		want(t, convert(t, text),
			"targets", `["shop/a.Encode-8","Sum/n=1_KB","shop/b.Encode-8"]`, "trials.#.round", "[1,2,1,1]", "complete", "true", "warnings", "",
			"trials.#.latency_ms", `[{"mean":0.00003377},{"mean":0.000035},{"mean":2}]`, "host", `{"os":"linux","cpu":"Fast"}`,
			"trials.0.benchmark", `{"package":"shop/a","iterations":100,"bytes_per_op":0,"allocs_per_op":0,"other":{"MB/s":1895.29}}`,
			"trials.1.benchmark", `{"package":"shop/a","iterations":200}`,
			"trials.0.rps", "", "trials.0.requests", "", "trials.0.duration_s", "", "trials.0.load", "", "trials.0.started_at", "")
	}
}

func TestWhatGoTestDidNotMeasureIsNamed(t *testing.T) {
	got := convert(t, "BenchmarkA 1 2 ns/op\nBenchmarkB-2 \t--- FAIL: BenchmarkB-2\nBenchmarkC \thello\n 5 6 ns/op\ncpu: Other\nBenchmarkA 1 2 ns/op\n")
	want(t, got, "complete", "false", "targets.#", "2", "warnings.#.code", `["incomplete","imported"]`)
	if !strings.Contains(got, "(BenchmarkB-2)") || !strings.Contains(got, "(3)") {
		t.Errorf("the failure or the line is not named in %s", gjson.Get(got, "warnings"))
	}
}

func TestBadFilesAreRefusedByTheirCause(t *testing.T) {
	var many strings.Builder
	for i := range maxTargets + 1 {
		fmt.Fprintf(&many, "Benchmark%d 1 2 ns/op\n", i)
	}
	whole := realGhz(t, `{}`)
	for cause, text := range map[string]string{
		"truncated": whole[:len(whole)-20], "adds up to 30": realGhz(t, `{"count": 31}`), "no total time": realGhz(t, `{"total": 0}`),
		"no call": realGhz(t, `{"count": 0, "statusCodeDistribution": {}}`), "text stands before": "```\n" + whole,
		"go test failed": "FAIL\tshop [build failed]\n", "is not a result": "PASS\n", "limit of 2,000": many.String(),
		`format is "2"`: `{"format": "2", "trials": []}`, "empty": " \n",
	} {
		if _, err := Decode("in", []byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestResultsKeepTheirOwnFindingsSideBySide(t *testing.T) {
	swept := func(key string) *result.Result {
		at := result.Point{key: "1"}
		return &result.Result{
			Complete: true, Targets: []string{"a", "b"}, Sweep: []result.Axis{{Key: key, Values: []string{"1"}}}, Conclusion: "b wins.",
			Trials:      []result.Trial{{Target: "a", Settings: at}, {Target: "b", Settings: at}},
			Comparisons: []result.Comparison{{Baseline: "a", Candidate: "b", Settings: at, Role: result.RoleRun}},
			Thresholds:  []result.Threshold{{Target: "b", Settings: at}},
		}
	}
	r, err := Beside([]File{{"x", swept("n")}, {"y", swept("n")}})
	want(t, stored(t, r, err), "targets", `["x: a","x: b","y: a","y: b"]`, "sweep.#", "1", "conclusion", "", "warnings.#.code", `["side-by-side"]`,
		"comparisons.#.[baseline,candidate]", `[["x: a","x: b"],["y: a","y: b"]]`, "thresholds.#.target", `["x: b","y: b"]`)
	r, err = Beside([]File{{"x", swept("n")}, {"y", swept("m")}})
	want(t, stored(t, r, err), "trials.#.target", `["a n=1","b n=1","a m=1","b m=1"]`, "sweep", "", "comparisons.1.[baseline,candidate,settings]", `["a m=1","b m=1",{}]`)
}
