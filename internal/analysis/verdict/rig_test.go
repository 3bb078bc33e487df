package verdict

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"rpclab/internal/metric"
	"rpclab/result"
)

// server describes the trials of a variant. Its metrics are multiples of 1,000 calls a second, a
// latency of 1 ms and 100 µs of CPU a call, where 0 stands for 1.
type server struct {
	name              string
	point             result.Point
	rps, latency, cpu float64
	rate              float64 // 0 for a closed loop
	fails             float64 // a share of the calls, at once
	saturated         bool
	// noise multiplies the times, and divides the throughput, round by round.
	noise []float64
}

var (
	quiet = []float64{1.001, 0.999, 1.002, 0.998, 1.003, 0.997}
	noisy = []float64{1.1, 0.9, 1.05, 0.95, 1.15, 0.85}
)

func (s server) trial(round int) result.Trial {
	noise := 1.0
	if s.noise != nil {
		noise = s.noise[(round-1)%len(s.noise)]
	}

	t := result.Trial{Target: s.name, Settings: s.point, Role: result.RoleSaturation, Round: round, DurationS: 1}
	t.Load = result.Load{Model: result.ClosedLoop, Concurrency: 50, TimeoutS: 10}
	t.RPS = 1000 * cmp.Or(s.rps, 1) / noise * (1 - s.fails)
	if s.rate > 0 {
		t.Role = result.RoleLatency
		t.Load = result.Load{Model: result.OpenLoop, Rate: s.rate, TimeoutS: 10}
		t.RPS = s.rate * (1 - s.fails)
	}
	const sent = 100
	t.Requests = result.Requests{Sent: sent, OK: sent - int64(sent*s.fails), Failed: int64(sent * s.fails)}
	for range t.Requests.OK {
		t.Histograms.Latency.Record(time.Duration(1e6 * cmp.Or(s.latency, 1) * noise))
	}
	t.Server = &result.Process{CPUUserS: sent * 100e-6 * cmp.Or(s.cpu, 1) * noise, RSSPeakBytes: 20e6}
	if s.saturated {
		t.Warnings = []result.Warning{{Code: result.GeneratorSaturated}}
	}
	return t
}

func measured(rounds int, servers ...server) *result.Result {
	r := &result.Result{Complete: true}
	for _, s := range servers {
		if !slices.Contains(r.Targets, s.name) {
			r.Targets = append(r.Targets, s.name)
		}
		for round := 1; round <= rounds; round++ {
			r.Trials = append(r.Trials, s.trial(round))
		}
	}
	return r
}

func rules(t *testing.T, gates ...string) Rules {
	t.Helper()
	all := Rules{Margin: DefaultMargin}
	for _, text := range gates {
		gate, err := ParseGate(text)
		if err != nil {
			t.Fatal(err)
		}
		all.Gates = append(all.Gates, gate)
	}
	return all
}

func compared(t *testing.T, r *result.Result, gates ...string) *result.Result {
	t.Helper()
	Compare(r, rules(t, gates...))
	return r
}

// versus is ten rounds of a steady baseline, a, and a candidate, b.
func versus(a, b server) *result.Result {
	a.name, b.name = "a", "b"
	if b.noise == nil {
		b.noise = quiet
	}
	return measured(10, a, b)
}

// each changes the trials of one target.
func each(r *result.Result, target string, change func(*result.Trial)) *result.Result {
	for i := range r.Trials {
		if r.Trials[i].Target == target {
			change(&r.Trials[i])
		}
	}
	return r
}

// wantVerdict checks the first comparison of a metric, and returns it.
func wantVerdict(t *testing.T, r *result.Result, metric string, want result.Verdict, note string) result.Comparison {
	t.Helper()
	found := first(r, metric)
	if found == nil {
		t.Fatalf("%s was not compared", metric)
	}
	if c := found[0]; c.Verdict != want || !strings.Contains(c.Note, note) {
		t.Errorf("%s is %s at %v (%s), want %s (%s)", metric, c.Verdict, c.Ratio, c.Note, want, note)
	}
	return found[0]
}

func wantOutcomes(t *testing.T, r *result.Result, want ...result.Outcome) {
	t.Helper()
	if !slices.EqualFunc(r.Gates, want, func(g result.Gate, o result.Outcome) bool { return g.Outcome == o }) {
		t.Fatalf("the gates are %+v, want %v", r.Gates, want)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

func first(r *result.Result, name string) []result.Comparison {
	m, _ := metric.Parse(name)
	return firstOf(r.Comparisons, m)
}
