package threshold

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rpclab/internal/testserver/seeded"
	"rpclab/result"
)

const ms = time.Millisecond

func record(h *result.Histogram, n int64, d time.Duration) {
	for range n {
		h.Record(d)
	}
}

// calls returns a trial of 1 s with n successes that each took d.
func calls(n int64, d time.Duration) *result.Trial {
	t := &result.Trial{DurationS: 1, ElapsedS: 1}
	t.RPS, t.Requests = float64(n), result.Requests{Sent: n, OK: n}
	record(&t.Histograms.Latency, n, d)
	return t
}

// failing adds n failures, which stand in h at d.
func failing(t *result.Trial, h *result.Histogram, n int64, d time.Duration) {
	t.Requests.Add(result.Requests{Sent: n, Failed: n})
	record(h, n, d)
}

func mixOf(parts map[string]*result.Trial) *result.Trial {
	var list []*result.Trial
	named := map[string]result.Metrics{}
	for name, part := range parts {
		list, named[name] = append(list, part), part.Metrics
	}
	mix := result.Merge(list)
	mix.Calls = named
	return mix
}

var none = math.NaN()

type verdict struct {
	text   string
	passed bool
	value  float64
	note   string // a part of it, or "" for no note
}

func expect(t *testing.T, trials []*result.Trial, verdicts ...verdict) {
	t.Helper()
	for _, want := range verdicts {
		got, value := parsed(t, want.text).Judge(trials), none
		if got.Value != nil {
			value = *got.Value
		}
		if got.Threshold != want.text || got.Passed != want.passed ||
			(got.Value == nil) != math.IsNaN(want.value) || math.Abs(value-want.value) > 0.01*want.value ||
			(got.Note == "") != (want.note == "") || !strings.Contains(got.Note, want.note) {
			t.Errorf("got %v, %v, %q; want %+v", got.Passed, value, got.Note, want)
		}
	}
}

func TestTrialsAreJudgedTogether(t *testing.T) {
	long, short := calls(9900, ms), calls(100, 100*ms)
	long.DurationS = 3
	long.ElapsedS = 3
	long.RPS = 3300
	long.Server, short.Server = &result.Process{CPUUserS: 1, CPUSystemS: 0.5, RSSPeakBytes: 5e6}, &result.Process{CPUUserS: 0.5, RSSPeakBytes: 9e6}
	long.Services = map[string]result.Process{"redis": {CPUUserS: 0.1}, "lost": {CPUUserS: 1, RSSPeakBytes: 1}}
	short.Services = map[string]result.Process{"redis": {CPUUserS: 0.3}}
	long.Connections.Reuse, short.Connections.Reuse = new(1.0), new(0.0)
	short.Warnings = []result.Warning{{Code: result.GeneratorSaturated}}
	expect(t, []*result.Trial{long, short},
		verdict{"p99<2ms", true, 1, ""},
		verdict{"p99.1<2ms", false, 100, ""},
		verdict{"p999<1s", true, 100, ""},
		verdict{"p9999<1s", true, 100, "too few samples"},
		verdict{"min>=1ms", true, 1, ""},
		verdict{"mean<2ms", true, 1.99, ""},
		verdict{"max<100ms", false, 100, ""},
		verdict{"p100<=100ms", true, 100, ""},
		verdict{"rps>=2500", true, 2500, ""},
		verdict{"rps>2500", false, 2500, "generator was saturated"},
		verdict{"errors<=0", true, 0, ""},
		verdict{"reuse>=99%", true, 99, ""},
		verdict{"cpu<60%", true, 50, ""},
		verdict{"cpu_per_request<100us", false, 0.2, ""},
		verdict{"rss<8MB", false, 9e6, ""},
		verdict{"redis.cpu<=10%", true, 10, ""},
		verdict{"redis.rss<1GB", false, none, "not measured"},
		verdict{"lost.cpu<900%", false, none, "not measured"},
	)
}

func TestACallThatHangsDoesNotFlatterTheCPU(t *testing.T) {
	trial := calls(100, ms)
	trial.ElapsedS, trial.Server = 10, &result.Process{CPUUserS: 0.95}
	expect(t, []*result.Trial{trial}, verdict{"cpu<80%", false, 95, "after the window"})
}

func TestFailedCallsAreMisses(t *testing.T) {
	trial := calls(9800, ms)
	failing(trial, &trial.Histograms.Failure, 100, ms/10)
	failing(trial, &trial.Histograms.Latency, 50, 5*ms)
	trial.Requests.Unsent = 50
	record(&trial.Histograms.Latency, 50, 5*ms)
	expect(t, []*result.Trial{trial},
		verdict{"p98<2ms", true, 1, ""},
		verdict{"p98.01<1s", false, none, "200 of 10000"},
		verdict{"max<1s", false, none, "failed or went unsent"},
		verdict{"mean<1s", false, none, "limit a percentile"},
		verdict{"errors<2%", false, 2, ""},
		verdict{"errors<=200", true, 200, ""},
	)
}

func TestCallsCutShortDoNotFlatter(t *testing.T) {
	trial := calls(100, 50*ms)
	trial.Interrupted = true
	failing(trial, &trial.Histograms.Latency, 100, ms)
	expect(t, []*result.Trial{trial}, verdict{"p50<10ms", false, 50, ""})
}

func TestAPercentileIsThatOfAllDueCalls(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		const never = time.Duration(math.MaxInt64)
		var all []time.Duration
		parts := map[string]*result.Trial{}
		for _, name := range []string{"a", "b", "c"} {
			part := calls(0, 0)
			timeout := rapid.Int64Range(1, 1e9).Draw(t, "timeout")
			for _, d := range rapid.SliceOfN(rapid.Int64Range(0, timeout), 1, 30).Draw(t, "successes") {
				part.Requests.Add(result.Requests{Sent: 1, OK: 1})
				part.Histograms.Latency.Record(time.Duration(d))
				all = append(all, time.Duration(d))
			}
			slow := rapid.Int64Range(0, 5).Draw(t, "timeouts")
			quick := rapid.Int64Range(0, 5).Draw(t, "refusals")
			failing(part, &part.Histograms.Latency, slow, time.Duration(timeout))
			failing(part, &part.Histograms.Failure, quick, 0)
			parts[name] = part
			all = append(all, slices.Repeat([]time.Duration{never}, int(slow+quick))...)
		}
		slices.Sort(all)
		p := rapid.IntRange(1, 100).Draw(t, "percentile")
		want := all[(p*len(all)+99)/100-1]
		got := parsed(t, fmt.Sprintf("p%d<1h", p)).Judge([]*result.Trial{mixOf(parts)})
		if got.Passed != (want != never) || got.Passed && math.Abs(*got.Value-result.InMilliseconds(want)) > 0.01*result.InMilliseconds(want) {
			t.Fatalf("got %+v, want %v", got, want)
		}
	})
}

func TestStreams(t *testing.T) {
	chat := calls(90, time.Second)
	failing(chat, &chat.Histograms.Failure, 10, ms)
	chat.Stream = &result.Stream{Sent: 2000, Received: 1800, SentPerS: 2000, ReceivedPerS: 1800}
	record(&chat.Histograms.FirstMessage, 90, 3*ms)
	record(&chat.Histograms.Gap, 1710, 50*ms)
	record(&chat.Histograms.RoundTrip, 1800, 2*ms)
	upload := calls(1, time.Second)
	upload.Stream = &result.Stream{Sent: 500, Received: 1, SentPerS: 500, ReceivedPerS: 1}
	record(&upload.Histograms.FirstMessage, 1, time.Second)
	expect(t, []*result.Trial{mixOf(map[string]*result.Trial{"chat": chat, "upload": upload, "get": calls(1000, ms)})},
		verdict{"chat.messages_per_s>=2000", false, 1800, ""},
		verdict{"upload.messages_per_s>100", true, 500, "messages sent"},
		verdict{"first_message_p50<5ms", true, 3, ""},
		verdict{"chat.first_message_p95<5ms", false, none, "10 of 100"},
		verdict{"gap_p99<60ms", true, 50, ""},
		verdict{"chat.gap_p999<60ms", false, none, "10 of 1720"},
		verdict{"round_trip_p90<5ms", true, 2, ""},
		verdict{"round_trip_p91<5ms", false, none, "200 of 2000"},
		verdict{"upload.round_trip_p50<1s", false, none, "not measured"},
		verdict{"get.gap_p50<1s", false, none, "no call is a stream"},
		verdict{"get.p99<2ms", true, 1, ""},
		verdict{"p95<2ms", false, 1000, "whole length"},
	)
}

func TestWhatWasNotMeasuredNeverPasses(t *testing.T) {
	for _, text := range []string{"p50<1s", "mean<1s", "errors<1", "errors<1%", "rps<1", "cpu<1%", "read.max<1s"} {
		expect(t, nil, verdict{text, false, none, "no call fell due"})
	}
	unwatched := calls(10, ms)
	unwatched.Server = &result.Process{CPUs: []int{1}}
	expect(t, []*result.Trial{unwatched},
		verdict{"cpu<1%", false, none, "not measured"},
		verdict{"rss<1GB", false, none, "not measured"},
		verdict{"reuse<1%", false, none, "connection"},
		verdict{"messages_per_s<1", false, none, "no call is a stream"},
	)
}
