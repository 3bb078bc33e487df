package ghz

import (
	"flag"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rpclab/internal/testserver/seeded"
	"rpclab/result"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// trialOf counts calls as the engine does, under the default timeout.
func trialOf(calls []result.Detail) *result.Trial {
	t := &result.Trial{StartedAt: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), DurationS: 2, ElapsedS: 2.5, Details: calls}
	t.Statuses, t.Errors = map[string]int64{}, map[string]int64{}
	for _, call := range calls {
		if call.Error == "" || call.Latency >= 20*time.Second {
			t.Histograms.Latency.Record(call.Latency)
		} else {
			t.Histograms.Failure.Record(call.Latency)
		}
		switch {
		case call.Status == "":
			t.Requests.Unsent++
			continue
		case call.Error == "":
			t.Requests.OK++
		default:
			t.Requests.Failed++
			t.Errors[call.Error]++
		}
		t.Requests.Sent++
		t.Statuses[call.Status]++
	}
	return t
}

func TestFormats(t *testing.T) {
	const ms = time.Millisecond
	trial := trialOf([]result.Detail{
		{End: 1 * ms, Latency: ms, Status: "ABORTED", Error: "ABORTED: skipped"},
		{End: 9 * ms, Latency: 9 * time.Microsecond, Status: "OK"},
		{End: 20 * ms, Latency: 4 * ms, Status: "OK"},
		{End: 30 * ms, Latency: 1500 * ms, Status: "OK"},
		{End: 40 * ms, Latency: 2 * ms, Status: "CANCELLED", Error: "CANCELLED: =1+1, \"\x1b[2J\u009b"},
		{End: 50 * ms, Latency: 3 * ms, Status: "reset", Error: "the server reset the connection"},
		{End: 60 * ms, Latency: 20 * time.Second},
	})
	trial.Warnings = []result.Warning{{Code: result.GeneratorSaturated, Message: "Raise --concurrency or give --async."}}
	for _, format := range []string{"summary", "json", "pretty", "csv"} {
		l := mustLoad(t, line(`-n 7 --cpus 2 --skipFirst 1 --name nightly --tags {"env":"ci"} -d {"a":"hunter2"} -m {"b":"hunter2"} -O `+format)...)
		var out strings.Builder
		if err := l.Report(trial).Write(&out); err != nil {
			t.Fatal(err)
		}
		path := filepath.Join("testdata", format+".golden")
		if *update {
			if err := os.WriteFile(path, []byte(out.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(path); err != nil || out.String() != string(want) {
			t.Errorf("%s differs (%v):\n%s", path, err, out.String())
		}
		want := []string{
			"3 of 7 calls failed; the rate counts them, as ghz's does", "1 of 7 calls were never sent, and have the status Unsent",
			"generator-saturated: Raise --concurrency or give --async.",
		}
		if !slices.Equal(l.notes, want) {
			t.Errorf("notes: %q", l.notes)
		}
	}
}

// Only the skipped calls have details here, as in a run that is too long to keep them all.
func TestMetricsAreThoseOfTheCallsNotSkipped(t *testing.T) {
	call := rapid.Custom(func(t *rapid.T) result.Detail {
		d := result.Detail{Status: "OK", Latency: time.Duration(rapid.Int64Range(1000, 1e9).Draw(t, "latency"))}
		if rapid.Bool().Draw(t, "fails") {
			d.Status, d.Error = "INTERNAL", "INTERNAL"
		}
		return d
	})
	seeded.Check(t, func(t *rapid.T) {
		calls := rapid.SliceOfN(call, 1, 300).Draw(t, "calls")
		c := &Config{skipFirst: rapid.IntRange(0, len(calls)).Draw(t, "skip"), countErrors: rapid.Bool().Draw(t, "count"), Note: func(string) {}}
		trial := trialOf(calls)
		trial.Details = calls[:c.Details()]
		r := c.Report(trial)

		var kept []time.Duration
		var sum time.Duration
		var failed int64
		for _, d := range calls[c.skipFirst:] {
			if d.Error != "" {
				failed++
			}
			if d.Error == "" || c.countErrors {
				kept, sum = append(kept, d.Latency), sum+d.Latency
			}
		}
		inBuckets := int64(0)
		for _, b := range r.Histogram {
			inBuckets += b.Count
		}
		if r.Count != int64(len(calls)-c.skipFirst) || inBuckets != int64(len(kept)) || r.Statuses["OK"] != r.Count-failed ||
			r.Statuses["Internal"] != failed || r.Errors["rpc error: code = Internal desc = "] != failed || len(r.Errors) > 1 {
			t.Fatalf("%d calls are kept and %d failed, but got %+v", len(kept), failed, r)
		}
		slices.Sort(kept)
		if kept == nil {
			return
		}
		near := func(what string, got, want time.Duration) {
			if math.Abs(float64(got-want)) > 0.01*float64(want) {
				t.Fatalf("%s: got %v, want %v", what, got, want)
			}
		}
		near("fastest", r.Fastest, kept[0])
		near("slowest", r.Slowest, kept[len(kept)-1])
		near("average", r.Average, sum/time.Duration(len(kept)))
		for _, p := range r.Percentiles {
			near("a percentile", p.Latency, kept[(len(kept)*p.Percentage+99)/100-1])
		}
	})
}
