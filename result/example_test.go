package result_test

import (
	"bytes"
	"fmt"
	"log"
	"time"

	"rpclab/result"
)

// steady returns a trial of 10 s, in which every call succeeded after the same time.
func steady(target string, calls int64, latency time.Duration) *result.Trial {
	t := &result.Trial{Target: target, Role: result.RoleRun, DurationS: 10}
	t.Requests = result.Requests{Sent: calls, OK: calls}
	t.RPS = float64(calls) / t.DurationS
	for range calls {
		t.Histograms.Latency.Record(latency)
	}
	t.Summarize()
	return t
}

// A program reads what -o result.json saved, with [result.ReadFile] or [result.Decode], and sums each target's rounds.
func Example() {
	var file bytes.Buffer
	saved := result.Result{Format: result.Format, Complete: true, Trials: []result.Trial{
		*steady("old", 1000, 8*time.Millisecond),
		*steady("new", 1500, 5*time.Millisecond),
		*steady("old", 1100, 8*time.Millisecond),
		*steady("new", 1700, 5*time.Millisecond),
	}}
	if err := saved.Encode(&file); err != nil {
		log.Fatal(err)
	}

	r, err := result.Decode(file.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	for _, variant := range r.Variants() {
		all := result.Merge(r.Whole(variant, result.RoleRun))
		fmt.Printf("%v: %.0f req/s, p99 %.0f ms\n", variant, all.RPS, all.Latency.P99)
	}
	// Output:
	// old: 105 req/s, p99 8 ms
	// new: 160 req/s, p99 5 ms
}

// The same two trials give twice the rate if they ran side by side.
func ExampleSum() {
	for _, how := range []result.Arrangement{result.Concurrent, result.Sequential} {
		sum := result.Sum{Arrangement: how}
		sum.Add(steady("shop", 1000, 2*time.Millisecond))
		sum.Add(steady("shop", 3000, 6*time.Millisecond))
		all := sum.Trial()
		fmt.Printf("%d calls in %v s: %v req/s, mean %v ms\n", all.Requests.OK, all.DurationS, all.RPS, all.Latency.Mean)
	}
	// Output:
	// 4000 calls in 10 s: 400 req/s, mean 5 ms
	// 4000 calls in 20 s: 200 req/s, mean 5 ms
}

// A histogram gives any quantile to within 0.8%, and says whether enough samples are behind it.
func ExampleHistogram() {
	var h result.Histogram
	for ms := range time.Duration(1000) {
		h.Record((ms + 1) * time.Millisecond)
	}
	fmt.Println(h.Quantile(0.75).Round(10*time.Millisecond), h.Supports(0.75))
	fmt.Println(h.Max(), h.Supports(0.999))
	// Output:
	// 750ms true
	// 1s false
}
