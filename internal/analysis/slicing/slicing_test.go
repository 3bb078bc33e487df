package slicing

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"rpclab/result"
)

const ms = time.Millisecond

// server serves 20,000 req/s on one core, but for what each switch costs, and uses the idle share of its CPU between slices.
func server(name, runtime, protocol string, switchCost time.Duration, idle float64) *Target {
	sample := func(length time.Duration, slices int) Sample {
		s := Sample{Elapsed: length * time.Duration(slices)}
		s.CPUInSlices = s.Elapsed
		s.CPU = time.Duration(float64(s.Elapsed) / (1 - idle))
		s.Requests.OK = int64(20000 * s.Elapsed.Seconds() / (1 + switchCost.Seconds()/length.Seconds()))
		s.Requests.Sent = s.Requests.OK
		s.Latency.Record(ms)
		return s
	}
	t := &Target{Name: name, Runtime: runtime, Protocol: protocol}
	for range FirstCycles {
		t.Cycles = append(t.Cycles, &Cycle{Long: sample(LongSlice, 1), Short: sample(ShortSlice, ShortSlices)})
	}
	return t
}

func TestASlicesLengthFollowsWhatASwitchCosts(t *testing.T) {
	free := server("a", "Go", "http", 0, 0)
	dear := server("b", "Go", "http", 3*ms, 0)
	for name, c := range map[string]struct {
		set              Set
		minimum, maximum time.Duration
	}{
		"no cost":          {Set{Targets: []*Target{free, free}}, 20 * ms, 20 * ms},
		"the same cost":    {Set{Targets: []*Target{dear, dear}}, 24 * ms, 31 * ms},
		"a judged value":   {Set{Targets: []*Target{dear, dear}, Absolute: true}, 96 * ms, 124 * ms},
		"unlike costs":     {Set{Targets: []*Target{free, dear}}, 190 * ms, 245 * ms},
		"two protocols":    {Set{Targets: []*Target{free, server("b", "Go", "grpc", 0, 0)}}, 50 * ms, 50 * ms},
		"work after slice": {Set{Targets: []*Target{free, server("b", "Go", "http", 0, 0.05)}}, 79 * ms, 81 * ms},
	} {
		c.set.Window = time.Second
		if length, why := c.set.Choose(); length < c.minimum || length > c.maximum {
			t.Errorf("%s: got %v, %q", name, length, why)
		}
	}
}

func TestWhatNoLengthCouldServe(t *testing.T) {
	failing := server("b", "Go", "http", 0, 0)
	failing.Cycles[0].Long.Requests.Add(result.Requests{Sent: 500, Failed: 500})
	rare := server("b", "Go", "http", 0, 0)
	rare.Rate = 100
	for want, b := range map[string]*Target{
		"b works while it has no load": server("b", "Go", "http", 0, 0.2),
		"a switch costs a and b":       server("b", "JVM", "http", 6*ms, 0),
		"calls to b fail":              failing,
		"the rate is too low":          rare,
	} {
		set := Set{Targets: []*Target{server("a", "Go", "http", 0, 0), b}, Window: time.Second}
		if _, why := set.Choose(); !strings.HasPrefix(why, want) {
			t.Errorf("got %q, want %q", why, want)
		}
	}
}

func TestNoiseSeldomPassesForADifferenceBetweenLikeTargets(t *testing.T) {
	const warmups, noise = 400, 0.15
	random := rand.New(rand.NewPCG(1, 2))
	refused := 0
	for range warmups {
		set := Set{Window: 400 * ms}
		for range 6 {
			target := server("a", "Go", "http", 2*ms, 0)
			for _, c := range target.Cycles {
				for _, calls := range []*result.Requests{&c.Long.Requests, &c.Short.Requests} {
					calls.OK = int64(float64(calls.OK) * math.Exp(noise*random.NormFloat64()))
					calls.Sent = calls.OK
				}
			}
			set.Targets = append(set.Targets, target)
		}
		if _, why := set.Choose(); why != "" {
			refused++
		}
	}
	if refused > warmups/20 {
		t.Errorf("%d of %d warm-ups refused slices", refused, warmups)
	}
}

func TestTheRoundsShowWhatTheWarmupMissed(t *testing.T) {
	trial := func(betweenS float64, slowest time.Duration) *result.Trial {
		t := &result.Trial{Slices: &result.Slices{LengthMS: 50, CPUBetweenS: &betweenS}, Server: &result.Process{CPUUserS: 1}}
		t.Load.Model = result.OpenLoop
		t.Histograms.Latency.Record(slowest)
		return t
	}
	healthy, paused := trial(0.01, 5*ms), trial(0.01, 200*ms)
	for want, trials := range map[string][]*result.Trial{
		"":                             {healthy, paused, healthy},
		"a works while it has no load": {healthy, trial(0.2, 5*ms)},
		"a pauses for longer than a slice, which would cut short the queue that builds": {paused, healthy, paused},
	} {
		if why := Bent("a", trials); why != want {
			t.Errorf("got %q, want %q", why, want)
		}
	}
}
