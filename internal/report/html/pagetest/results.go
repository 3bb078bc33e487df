package pagetest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"rpclab/internal/analysis/verdict"
	"rpclab/result"
)

// Run makes up a single trial of that length, with every probe and a profile.
func Run(length time.Duration) *result.Result {
	random := rand.New(rand.NewPCG(1, 2))
	r := blank("orders")
	t := trial(random, "orders", length, 1)
	t.Insights[result.TheServer].Profiles = profiles(random)
	r.Trials = []result.Trial{t}
	return r
}

// Study makes up a comparison of targets at each point of a sweep. Each of its trials has every probe.
func Study(targets, points, rounds int, length time.Duration) *result.Result {
	random := rand.New(rand.NewPCG(3, 4))
	r := blank()
	for i := range targets {
		r.Targets = append(r.Targets, "target-"+strconv.Itoa(i+1))
	}
	if points > 1 {
		r.Sweep = []result.Axis{{Key: "size"}}
		for i := range points {
			r.Sweep[0].Values = append(r.Sweep[0].Values, strconv.Itoa(i+1)+"KB")
		}
	}
	for round := range rounds {
		for i, v := range r.Variants() {
			t := trial(random, v.Target, length, 1+0.3*float64(i%targets)+0.1*float64(i/targets))
			t.Round = round + 1
			t.Settings = v.Point
			r.Trials = append(r.Trials, t)
		}
	}
	verdict.Compare(r, verdict.Rules{Margin: verdict.DefaultMargin})
	return r
}

// Profile adds a profiled trial, with a flame graph, for each variant.
func Profile(r *result.Result, length time.Duration) *result.Result {
	random := rand.New(rand.NewPCG(5, 6))
	for _, v := range r.Variants() {
		t := trial(random, v.Target, length, 1)
		t.Role = result.RoleProfile
		t.Settings = v.Point
		t.Insights[result.TheServer].Profiles = profiles(random)
		r.Trials = append(r.Trials, t)
	}
	return r
}

func blank(targets ...string) *result.Result {
	return &result.Result{
		Format: result.Format, Tool: result.Tool{Name: "rpclab"}, Host: result.Host{OS: "linux", Arch: "amd64", Cores: 8},
		Scenario: map[string]any{"seed": 7.0}, Command: []string{"rpclab", "run", "made-up.yaml"}, Complete: true, Targets: targets,
	}
}

// trial fills every bounded series to its bound, if it is long enough. Its latency and CPU grow with slowness.
func trial(random *rand.Rand, target string, length time.Duration, slowness float64) result.Trial {
	s := length.Seconds()
	t := result.Trial{
		Target: target, Role: result.RoleRun, Round: 1, StartedAt: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), DurationS: s, ElapsedS: s,
		Load:   result.Load{Model: result.ClosedLoop, Concurrency: 50, DurationS: s},
		Server: &result.Process{RSSIdleBytes: 20e6, RSSPeakBytes: 60e6},
		Events: []result.Event{{AtS: s / 4, Action: "HUP server"}},
		Explanation: &result.Explanation{
			Spikes: []result.Spike{{Span: result.Span{AtS: s / 2, DurationS: s / 100}, PeakMS: 90, UsualMS: 4}}, SpikeCount: 1,
		},
	}
	in := &result.Insight{Runtime: &result.Runtime{}}
	var cycles, paused, reads float64
	step := max(length/2000, 100*time.Millisecond)
	for at := time.Duration(0); at < length; at += step {
		var h result.Histogram
		scale := slowness * float64(time.Millisecond)
		if at >= length/2 && at < length/2+length/100 {
			scale *= 20
		}
		for range int((40 + 20*random.Float64()) / slowness) {
			h.Record(time.Duration(scale * math.Exp(0.6*random.NormFloat64())))
		}
		calls := result.Requests{OK: h.Count(), Failed: int64(random.IntN(40) / 39)}
		calls.Sent = calls.OK + calls.Failed
		t.Series.Record(at, calls, &h)
		t.Requests.Add(calls)
		t.Histograms.Latency.Add(&h)

		busy := step.Seconds() * (0.3 + 0.2*random.Float64())
		t.Server.TimeSeries.Count(result.SeriesCPU, at.Seconds(), t.Server.CPUUserS)
		t.Server.TimeSeries.Gauge(result.SeriesRSS, at.Seconds(), 50e6+10e6*random.Float64())
		in.Runtime.TimeSeries.Count(result.SeriesGCCycles, at.Seconds(), math.Floor(cycles))
		in.Runtime.TimeSeries.Count(result.SeriesGCPause, at.Seconds(), paused)
		in.Runtime.TimeSeries.Gauge(result.SeriesHeap, at.Seconds(), 10e6+20e6*random.Float64())
		in.Runtime.TimeSeries.Gauge(result.SeriesHeapLive, at.Seconds(), 8e6+1e6*random.Float64())
		in.Series.Gauge(`queue_length{queue="mail"}`, at.Seconds(), float64(random.IntN(100)))
		in.Series.Count("storage_reads_total", at.Seconds(), reads)
		t.Server.CPUUserS += busy
		cycles += 40 * busy * slowness
		paused += busy / 100
		reads += float64(calls.OK)
	}
	in.Runtime.GCCycles, in.Runtime.GCPauseS = new(int64(cycles)), &paused
	t.Insights = map[string]*result.Insight{result.TheServer: in}
	t.RPS = float64(t.Requests.OK) / s
	t.Errors = map[string]int64{"connection reset": t.Requests.Failed}
	t.Summarize()
	t.Explanation.Parts = []result.LatencyPart{{Name: "handler", MS: 0.7 * t.Latency.Mean}, {Name: "unexplained", MS: 0.3 * t.Latency.Mean}}
	return t
}

// profiles has a flame graph of about 2,000 frames.
func profiles(random *rand.Rand) *result.Profiles {
	var grow func(depth int, value float64) result.Frame
	grow = func(depth int, value float64) result.Frame {
		f := result.Frame{
			Name:  fmt.Sprintf("example.com/orders/store.(*Table%d).lookUpByKey", random.IntN(1000)),
			Value: value, Kind: result.CPUKinds[random.IntN(len(result.CPUKinds))],
		}
		if share := 0.2 + 0.5*random.Float64(); depth < 10 {
			f.Children = []result.Frame{grow(depth+1, share*value), grow(depth+1, (0.95-share)*value)}
		}
		return f
	}
	return &result.Profiles{CPU: &result.CPUProfile{
		Ranking: result.Ranking{Total: 10}, Samples: 1000, Kinds: map[string]float64{"handler": 10}, Flame: new(grow(0, 10)),
	}}
}
