package result

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rpclab/internal/testserver/seeded"
)

// mix is a trial of a unary call and a stream.
func mix(windowS, rps float64, latency time.Duration, peak uint64) *Trial {
	get := Metrics{RPS: rps, Requests: Requests{Sent: 2, OK: 1, Failed: 1}, Statuses: map[string]int64{"OK": 1}}
	get.Histograms.Latency.Record(latency)
	watch := Metrics{Requests: Requests{Sent: 1, OK: 1}, Stream: &Stream{Received: 7, ReceivedPerS: 2 * rps}}
	watch.Histograms.Latency.Record(time.Hour)
	t := &Trial{
		DurationS: windowS, Calls: map[string]Metrics{"get": get, "watch": watch}, Errors: map[string]int64{"busy": 1},
		Connections: Connections{Reuse: new(1 / windowS)},
		Server:      &Process{CPUUserS: 1, CPUSystemS: 0.5, RSSPeakBytes: peak},
	}
	t.Metrics.Add(&get)
	t.Metrics.Add(&watch)
	return t
}

func TestMergeWeighsRatesAndAddsTheRest(t *testing.T) {
	short := mix(1, 100, time.Second, 9)
	long := mix(4, 200, time.Millisecond, 5)
	short.Services = map[string]Process{"redis": {CPUUserS: 1}, "lost": {CPUUserS: 1}}
	long.Services = map[string]Process{"redis": {CPUUserS: 2}}
	before := encoded(t, &Result{Trials: []Trial{*short, *long}})

	all := Merge([]*Trial{short, long})
	for name, c := range map[string][2]float64{
		"rps":           {all.RPS, 180},
		"a call's rps":  {all.Calls["get"].RPS, 180},
		"a call's max":  {all.Calls["get"].Latency.Max, 1000},
		"message rate":  {all.Calls["watch"].Stream.ReceivedPerS, 360},
		"messages":      {float64(all.Stream.Received), 14},
		"due":           {float64(all.Requests.Due()), 6},
		"statuses":      {float64(all.Statuses["OK"]), 2},
		"errors":        {float64(all.Errors["busy"]), 2},
		"reuse":         {*all.Connections.Reuse, 0.625},
		"CPU":           {all.Server.CPUTimeS(), 3},
		"peak":          {float64(all.Server.RSSPeakBytes), 9},
		"service's CPU": {all.Process("redis").CPUTimeS(), 3},
		"unary max":     {all.Unary().Latency.Max, 1000},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
	if all.Process("lost") != nil {
		t.Error("a service that one trial did not watch has figures")
	}
	if encoded(t, &Result{Trials: []Trial{*short, *long}}) != before {
		t.Error("the trials changed")
	}
}

func TestPartsHoldEveryCallOnce(t *testing.T) {
	trial := mix(1, 1, 1, 1)
	if parts := trial.Parts(); len(parts) != 2 || parts[0].Name != "get" {
		t.Errorf("got %+v", parts)
	}
	delete(trial.Calls, "get")
	if parts := trial.Parts(); len(parts) != 1 || parts[0].Requests != trial.Requests {
		t.Errorf("with a call that has no name: got %+v", parts)
	}
}

// outcome is one call, as a generator would count it.
type outcome struct {
	call    string
	latency time.Duration
	err     string
}

var outcomes = rapid.Custom(func(t *rapid.T) outcome {
	return outcome{
		call:    rapid.SampledFrom([]string{"get", "put"}).Draw(t, "call"),
		latency: time.Duration(rapid.Int64Range(1, 1e10).Draw(t, "latency")),
		err:     rapid.SampledFrom([]string{"", "", "busy", "gone"}).Draw(t, "error"),
	}
})

// trialOf counts the calls one by one, and so owes nothing to Sum.
func trialOf(calls []outcome, windowS float64) *Trial {
	t := &Trial{DurationS: windowS, Errors: map[string]int64{}}
	for _, c := range calls {
		named := t.Calls[c.call]
		for _, m := range []*Metrics{&t.Metrics, &named} {
			m.Requests.Sent++
			put(&m.Statuses, c.err, m.Statuses[c.err]+1)
			if c.err == "" {
				m.Requests.OK++
				m.RPS = denoised(float64(m.Requests.OK) / windowS)
				m.Histograms.Latency.Record(c.latency)
			} else {
				m.Requests.Failed++
				m.Histograms.Failure.Record(c.latency)
			}
		}
		put(&t.Calls, c.call, named)
		if c.err != "" {
			t.Errors[c.err]++
		}
		t.Bytes.Sent += 100
	}
	t.Summarize()
	return t
}

// split deals the calls out to a few parts, of which some may get none.
func split(t *rapid.T, calls []outcome) [][]outcome {
	parts := make([][]outcome, rapid.SampledFrom([]int{1, 2, 4, 5}).Draw(t, "parts"))
	for _, c := range calls {
		i := rapid.IntRange(0, len(parts)-1).Draw(t, "part")
		parts[i] = append(parts[i], c)
	}
	return parts
}

func sumInAnyOrder(t *rapid.T, how Arrangement, trials []*Trial) *Trial {
	sum := Sum{Arrangement: how}
	for _, trial := range rapid.Permutation(trials).Draw(t, "order") {
		sum.Add(trial)
	}
	return sum.Trial()
}

func TestSplittingCallsOverRoundsShardsAndWorkersChangesNothing(t *testing.T) {
	const windowS = 20.0
	seeded.Check(t, func(t *rapid.T) {
		calls := rapid.SliceOfN(outcomes, 0, 60).Draw(t, "calls")
		var rounds []*Trial
		byRound := split(t, calls)
		for _, ofRound := range byRound {
			var shards []*Trial
			for _, ofShard := range split(t, ofRound) {
				var workers []*Trial
				for _, ofWorker := range split(t, ofShard) {
					workers = append(workers, trialOf(ofWorker, windowS/float64(len(byRound))))
				}
				shards = append(shards, sumInAnyOrder(t, Concurrent, workers))
			}
			rounds = append(rounds, sumInAnyOrder(t, Concurrent, shards))
		}
		got, _ := json.Marshal(sumInAnyOrder(t, Sequential, rounds).outline())
		want, _ := json.Marshal(trialOf(calls, windowS).outline())
		if !bytes.Equal(got, want) {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
	})
}

func TestThirdsOfARateAddUpToIt(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		rate := float64(rapid.IntRange(1, 1e7).Draw(t, "rate"))
		parts := rapid.IntRange(1, 30).Draw(t, "parts")
		part := &Trial{DurationS: rapid.Float64Range(0.1, 1000).Draw(t, "window"), Metrics: Metrics{RPS: rate / float64(parts)}}
		if got := sumInAnyOrder(t, Concurrent, slices.Repeat([]*Trial{part}, parts)).RPS; got != rate {
			t.Fatalf("got %v", got)
		}
	})
}

func TestOneUnpairedStreamLeavesNoRoundTrip(t *testing.T) {
	for _, how := range []Arrangement{Concurrent, Sequential} {
		echo := &Trial{Metrics: Metrics{Stream: &Stream{}}}
		echo.Histograms.RoundTrip.Record(time.Second)
		sum := Sum{Arrangement: how}
		sum.Add(echo)
		sum.Add(&Trial{Metrics: Metrics{Stream: &Stream{Unpaired: true}}})
		if all := sum.Trial(); all.Stream.RoundTrip != nil || !all.Histograms.RoundTrip.IsZero() {
			t.Errorf("arrangement %d: got %+v", how, all.Stream)
		}
	}
}

func TestOnlyTimeSetsTheArrangementsApart(t *testing.T) {
	part := &Trial{DurationS: 2, Generator: Generator{Workers: 3, PausedS: 1, CPUTimeS: 1, Stalls: []Span{{0, 1}}}, Server: &Process{}}
	for how, want := range map[Arrangement]string{
		Concurrent: "2 s, 6 workers, paused 1 s, 2 s of CPU, stalls [{0 1}], server false",
		Sequential: "4 s, 3 workers, paused 2 s, 2 s of CPU, stalls [], server true",
	} {
		sum := Sum{Arrangement: how}
		sum.Add(part)
		sum.Add(part)
		all := sum.Trial()
		g := all.Generator
		got := fmt.Sprintf("%v s, %d workers, paused %v s, %v s of CPU, stalls %v, server %v",
			all.DurationS, g.Workers, g.PausedS, g.CPUTimeS, g.Stalls, all.Server != nil)
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheCostOfRoundsIsThatOfItsBasis(t *testing.T) {
	cost := func(perMonth float64, basis bool) *Trial {
		return &Trial{Cost: &TrialCost{PerMonth: perMonth, Basis: basis}}
	}
	if got := Merge([]*Trial{cost(9, false), {}, cost(1, true), {}, cost(3, true), cost(9, false)}).Cost; got.PerMonth != 2 {
		t.Errorf("with a basis: got %+v", got)
	}
	if got := Merge([]*Trial{cost(2, false), cost(4, false)}).Cost; got.PerMonth != 3 {
		t.Errorf("with none: got %+v", got)
	}
	if got := Merge([]*Trial{cost(2, false), {}}).Cost; got != nil {
		t.Errorf("with a round that has no cost: got %+v", got)
	}
}

func TestStallsJoinAndKeepTheLongest(t *testing.T) {
	var g Generator
	for _, s := range []Span{{50, 10}, {10, 10}, {30, 10}, {70, 10}, {15, 20}, {52, 3}} {
		g.AddStall(s)
	}
	if want := []Span{{10, 30}, {50, 10}, {70, 10}}; !slices.Equal(g.Stalls, want) {
		t.Errorf("got %v, want %v", g.Stalls, want)
	}
	g.Stalls = nil
	for i := range 100 {
		g.AddStall(Span{float64(1000 * i), float64(i * 37 % 100)})
	}
	if len(g.Stalls) != maxStalls || slices.ContainsFunc(g.Stalls, func(s Span) bool { return s.DurationS < 100-maxStalls }) {
		t.Errorf("got %v", g.Stalls)
	}
}
