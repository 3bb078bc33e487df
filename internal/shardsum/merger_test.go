package shardsum

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"rpclab/internal/testserver/seeded"
	"rpclab/result"

	"pgregory.net/rapid"
)

var shardsStart = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

// idleShard has a window of 10 s, and no calls yet.
func idleShard(index, count int, skew time.Duration) *result.Result {
	return &result.Result{
		Format: result.Format, Complete: true, Targets: []string{"a"}, Scenario: map[string]any{"rate": 10},
		Shard:  &result.Shard{Index: index, Count: count, Fingerprint: "f", StartAt: shardsStart, Whole: []result.Load{{Rate: 10}}},
		Trials: []result.Trial{{Target: "a", Shard: index, StartedAt: shardsStart.Add(skew), DurationS: 10, ElapsedS: 10, Errors: map[string]int64{}}},
	}
}

func shardText(r *result.Result) []byte {
	var text bytes.Buffer
	if err := r.Encode(&text); err != nil {
		panic(err)
	}
	return text.Bytes()
}

func filesOf(shards ...*result.Result) (files []File) {
	for i, r := range shards {
		text := shardText(r)
		files = append(files, File{fmt.Sprint(i, ".json"), func() ([]byte, error) { return text, nil }})
	}
	return files
}

func mustMerge(t rapid.TB, files []File) *result.Result {
	r, err := Files(files, nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestShardsAddUpInAnyOrder(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		shards := make([]*result.Result, rapid.IntRange(1, 6).Draw(t, "shards"))
		var want result.Histogram
		var ends []time.Duration // from shardsStart
		var failed int64
		first, last := time.Hour, time.Duration(0)
		for i := range shards {
			skew := time.Duration(rapid.Int64Range(0, 3e9).Draw(t, "skew"))
			length := rapid.SampledFrom([]time.Duration{time.Second, 25 * time.Second, 200 * time.Second}).Draw(t, "length")
			shards[i] = idleShard(i, len(shards), skew)
			first = min(first, skew)
			last = max(last, skew+length)
			trial := &shards[i].Trials[0]
			trial.DurationS = length.Seconds()
			for _, at := range rapid.SliceOfN(rapid.Int64Range(0, int64(length)), 0, 30).Draw(t, "ends") {
				var h result.Histogram
				h.Record(time.Duration(rapid.Int64Range(1, 1e9).Draw(t, "latency")))
				trial.Series.Record(time.Duration(at), result.Requests{OK: 1}, &h)
				trial.Histograms.Latency.Add(&h)
				trial.Requests.Add(result.Requests{Sent: 1, OK: 1})
				want.Add(&h)
				ends = append(ends, skew+time.Duration(at))
			}
			for n := range rapid.IntRange(0, 60).Draw(t, "errors") {
				trial.Errors[fmt.Sprint(i, "/", n)]++
				failed++
			}
			trial.RPS = float64(trial.Requests.OK) / trial.DurationS
		}
		files := filesOf(shards...)
		r := mustMerge(t, files)
		if !bytes.Equal(shardText(r), shardText(mustMerge(t, rapid.Permutation(files).Draw(t, "order")))) {
			t.Fatal("the order of the files matters")
		}
		got := &r.Trials[0]
		if !r.Complete || got.Requests.OK != want.Count() || !reflect.DeepEqual(got.Latency, want.Summary()) || !got.StartedAt.Equal(shardsStart.Add(first)) ||
			math.Abs(got.DurationS-(last-first).Seconds()) > 1e-6 || math.Abs(got.RPS*got.DurationS-float64(want.Count())) > 1e-6 {
			t.Fatalf("got %+v in %v s at %v a second, want %d in %v", got.Requests, got.DurationS, got.RPS, want.Count(), last-first)
		}
		for _, n := range got.Errors {
			failed -= n
		}
		if failed != 0 || len(got.Errors) > 129 || len(got.Series.Intervals) > 256 {
			t.Fatalf("%d errors are lost, of %d texts; the series has %d intervals", failed, len(got.Errors), len(got.Series.Intervals))
		}
		// By the end of each interval the series has the calls that had ended, give or take half an interval.
		width := time.Duration(got.Series.IntervalMS) * time.Millisecond
		counted := int64(0)
		timed := int64(0)
		endedBy := func(at time.Duration) (n int64) {
			for _, end := range ends {
				if end-first < at {
					n++
				}
			}
			return n
		}
		for i, v := range got.Series.Intervals {
			counted, timed = counted+v.OK, timed+v.Latency.Count()
			if edge := time.Duration(i+1) * width; counted < endedBy(edge-width/2) || counted > endedBy(edge+width/2) {
				t.Fatalf("%d calls by %v, want about %d", counted, edge, endedBy(edge))
			}
		}
		if counted != want.Count() || timed != counted {
			t.Fatalf("the series has %d calls and %d latencies, want %d", counted, timed, want.Count())
		}
	})
}

func TestMergeRefusesByName(t *testing.T) {
	for want, spoil := range map[string]func(*result.Result){
		"not the result of a shard": func(r *result.Result) { r.Shard = nil },
		"merged already":            func(r *result.Result) { r.Shard, r.Trials[0].Merged = nil, &result.Merged{} },
		"repeats shard 0":           func(r *result.Result) { r.Shard.Index = 0 },
		"shard 2 of 2":              func(r *result.Result) { r.Shard.Index = 2 },
		"one of 3 shards":           func(r *result.Result) { r.Shard.Count = 3 },
		"to start at once":          func(r *result.Result) { r.Shard.StartAt = time.Time{} },
		"differ in rate":            func(r *result.Result) { r.Shard.Fingerprint, r.Scenario["rate"] = "g", 20 },
		"a day apart":               func(r *result.Result) { r.Trials[0].StartedAt = shardsStart.AddDate(900, 0, 0) },
		"undivided load":            func(r *result.Result) { r.Shard.Whole = nil },
		"its series": func(r *result.Result) {
			r.Trials[0].Series = result.Series{IntervalMS: 300, Intervals: []result.Interval{{}}}
		},
	} {
		second := idleShard(1, 2, 0)
		spoil(second)
		if _, err := Files(filesOf(idleShard(0, 2, 0), second), nil); err == nil || !strings.HasPrefix(err.Error(), "1.json: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMergeNamesWhatIsLacking(t *testing.T) {
	cut, unbegun := idleShard(1, 9, 0), idleShard(6, 9, 0)
	cut.Complete, cut.Trials[0].Interrupted, unbegun.Complete, unbegun.Trials = false, true, false, nil
	r := mustMerge(t, filesOf(idleShard(0, 9, 0), cut, unbegun, idleShard(7, 9, 0)))
	const want = "no result of shards 2 to 5, 8; shard 1 (1.json) was cut short; shard 6 (2.json) was cut short."
	if r.Complete || !r.Trials[0].Interrupted || len(r.Trials[0].Merged.Shards) != 3 || !strings.Contains(r.Warnings[0].Message, want) {
		t.Errorf("got %v and %+v", r.Warnings, r.Trials[0].Merged)
	}
}

func TestShardsThatBeganApartAreWarnedOf(t *testing.T) {
	for skew, want := range map[time.Duration]bool{time.Millisecond: false, 5 * time.Second: true} {
		if got := mustMerge(t, filesOf(idleShard(0, 2, 0), idleShard(1, 2, skew))).Trials[0]; got.Warned(result.ShardsApart) != want {
			t.Errorf("%v apart: got %v", skew, got.Warnings)
		}
	}
}

func TestDrivenShardsAreSummedOnTheDriversClock(t *testing.T) {
	var parts []Part
	for index, offset := range []time.Duration{0, time.Hour} {
		r := idleShard(index, 2, offset)
		r.Trials[0].Proxy = &result.Proxy{Replicas: []result.Replica{{OK: 1}, {OK: 2}}}
		parts = append(parts, Part{r.Shard, &r.Trials[0], offset})
	}
	whole, err := Driven(parts)
	if err != nil {
		t.Fatal(err)
	}
	if whole.DurationS != 10 || whole.Interrupted || whole.Warnings != nil || *whole.Merged.Shards[1].ClockOffsetMS != 3600e3 {
		t.Errorf("got %v s, %v and %+v", whole.DurationS, whole.Warnings, whole.Merged)
	}
	if got := whole.Proxy.Replicas; got[0].OK != 2 || got[1].OK != 4 {
		t.Errorf("the replicas have %+v", got)
	}
}

func TestTheOnlyShardKeepsItsServerInAMerge(t *testing.T) {
	only := idleShard(0, 1, 0)
	only.Trials[0].Server = &result.Process{CPUUserS: 3}
	if got := mustMerge(t, filesOf(only)).Trials[0].Server; got == nil || got.CPUTimeS() != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestAShardFromLongBeforeTheFirstIsRefused(t *testing.T) {
	for _, days := range []int{2, 200_000} { // the second is more than a Duration holds
		first, old := idleShard(0, 2, 0), idleShard(1, 2, 0)
		first.Trials[0].Series = result.Series{IntervalMS: 100, Intervals: []result.Interval{{}}}
		old.Trials[0].StartedAt = shardsStart.AddDate(0, 0, -days)
		const want = "0.json: it is of another run than 1.json: they began more than a day apart"
		if _, err := Files(filesOf(first, old), nil); err == nil || err.Error() != want {
			t.Errorf("%d days: got %v, want %q", days, err, want)
		}
	}
}

func TestAShardWithImpossibleMetricsIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(*result.Trial){
		"an endless window": func(trial *result.Trial) { trial.DurationS = 1e18 },
		"a count below 0": func(trial *result.Trial) {
			trial.Series = result.Series{IntervalMS: 100, Intervals: []result.Interval{{OK: -1000}}}
		},
		"a huge interval": func(trial *result.Trial) {
			trial.Series = result.Series{IntervalMS: 100, Intervals: []result.Interval{{OK: math.MaxInt64}}}
		},
		"a huge sum of calls": func(trial *result.Trial) { trial.Requests = result.Requests{Sent: math.MaxInt64, OK: math.MaxInt64} },
	} {
		second := idleShard(1, 2, 0)
		spoil(&second.Trials[0])
		if _, err := Files(filesOf(idleShard(0, 2, 0), second), nil); err == nil || !strings.HasPrefix(err.Error(), "1.json: it is damaged: it has a count") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAMergedCallsRateIsOverItsGroupsWindow(t *testing.T) {
	var shards []*result.Result
	for i, shortS := range []float64{1, 3} { // each sends 1,500 short calls, and 100 long ones
		r := idleShard(i, 2, 0)
		r.Shard.Whole = make([]result.Load, 2)
		r.Shard.WindowsS = []float64{10, shortS}
		r.Trials[0].Groups = []result.Group{{Name: "long", Calls: []string{"long"}}, {Name: "short", Calls: []string{"short"}}}
		r.Trials[0].Calls = map[string]result.Metrics{"long": {RPS: 10}, "short": {RPS: 1500 / shortS}}
		shards = append(shards, r)
	}
	calls := mustMerge(t, filesOf(shards...)).Trials[0].Calls
	if long, short := calls["long"].RPS, calls["short"].RPS; long != 20 || short != 1000 {
		t.Errorf("got %v and %v a second, want 20 and 1000", long, short)
	}
}
