package metric

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"rpclab/result"
)

func TestEveryRowIsCompleteAndItsNamesAreItsOwn(t *testing.T) {
	owners := map[[2]any]string{}
	for m := range All() {
		if m.Label == "" || m.Help == "" && !m.Has(ReportOnly) || m.measure == nil || m.Shown != 0 && m.Heading == "" {
			t.Errorf("%s lacks a label, a help, a measure or a heading", m.Name)
		}
		if m.Prometheus.Name != "" && m.Prometheus.Help == "" {
			t.Errorf("%s has a Prometheus family with no help", m.Name)
		}
		if m.Has(ReportOnly) && (m.Compared != 0 || m.Headline != 0) {
			t.Errorf("%s would get a verdict that no report could read", m.Name)
		}
		if ref, err := Parse(m.Name); (err == nil && ref.Metric == m) == m.Has(ReportOnly) {
			t.Errorf("%s: parsing its name gives %v", m.Name, err)
		}
		names := map[string]any{"name": m.Name, "CSV column": m.CSV, "benchstat unit": m.Benchstat, "headline": m.Headline}
		if m.Prometheus.Name != "" {
			names["Prometheus series"] = [2]any{m.Prometheus.Name, m.Quantile}
		}
		for kind, name := range names {
			if other := owners[[2]any{kind, name}]; other != "" && name != "" && name != 0 {
				t.Errorf("%s has the %s of %s", m.Name, kind, other)
			}
			owners[[2]any{kind, name}] = m.Name
		}
	}
}

// lossy returns a second of 100 calls of 1 ms, and two that timed out after a second.
func lossy() *result.Trial {
	t := &result.Trial{DurationS: 1, ElapsedS: 1}
	t.RPS = 100
	t.Requests = result.Requests{Sent: 102, OK: 100, Failed: 2}
	for range 100 {
		t.Histograms.Latency.Record(time.Millisecond)
	}
	t.Histograms.Latency.Record(time.Second)
	t.Histograms.Latency.Record(time.Second)
	t.Metrics.Summarize()
	t.Calls = map[string]result.Metrics{"read": t.Metrics}
	t.Server = &result.Process{CPUUserS: 0.5, RSSIdleBytes: 1e6, RSSPeakBytes: 3e6}
	t.Services = map[string]result.Process{"db": {CPUUserS: 0.1, RSSPeakBytes: 1e6}}
	return t
}

func TestEveryRowReadsAnyTrialWithoutChangingIt(t *testing.T) {
	stream := lossy()
	stream.Stream = &result.Stream{}
	for kind, trial := range map[string]*result.Trial{
		"empty":     {},
		"calls":     lossy(),
		"stream":    stream,
		"held":      {Held: &result.Held{Asked: 1, Failed: 1}},
		"benchmark": {Source: &result.Source{Tool: result.FromGoTest}, Benchmark: &result.Benchmark{}},
	} {
		before, _ := json.Marshal(trial)
		for m := range All() {
			for _, owner := range []string{"", "read", "db", "nobody"} {
				ref := m.Of(owner)
				for _, r := range []Reading{ref.Read(trial), ref.Observe(trial)} {
					if r.OK && (math.IsNaN(r.Value) || math.IsInf(r.Value, 0)) {
						t.Errorf("%s: %s is %v", kind, ref, r.Value)
					}
				}
				if r := ref.Read(trial); !r.OK && r.Notes == nil && !m.Has(ReportOnly) {
					t.Errorf("%s: %s has no value, and a failed check would not say why", kind, ref)
				}
			}
		}
		if after, _ := json.Marshal(trial); string(after) != string(before) {
			t.Errorf("%s: the trial changed", kind)
		}
	}
}

func near(r Reading, want float64) bool { return r.OK && math.Abs(r.Value/want-1) < 0.01 }

func TestAReportShowsThePercentileThatACheckRefuses(t *testing.T) {
	if r := P99.Read(lossy()); r.OK {
		t.Errorf("a check got %+v", r)
	}
	if r := P99.Of("read").Observe(lossy()); !near(r, 1000) || !r.Few {
		t.Errorf("a report got %+v", r)
	}
}

func TestOverRoundsARowIsPooledOrAMedian(t *testing.T) {
	rounds := []*result.Trial{lossy(), lossy(), lossy()}
	rounds[2].Server = &result.Process{CPUUserS: 50, RSSIdleBytes: 2e6, RSSPeakBytes: 9e6}
	merged := result.Merge(rounds)
	for ref, want := range map[Ref]float64{CPUPerRequest: 5, CPUPerRequest.Of("db"): 1, CPU: 50, IdleMemory: 1e6, PeakMemory: 9e6} {
		if r := ref.Overall(rounds, merged); !near(r, want) {
			t.Errorf("%s is %+v, want %v", ref, r, want)
		}
	}
}

func TestImportsWithoutHistogramsGiveTheMedianOfWhatTheyState(t *testing.T) {
	var rounds []*result.Trial
	for _, ms := range []float64{1, 2, 9} {
		trial := &result.Trial{Source: &result.Source{Tool: result.FromGhz}}
		trial.Latency = &result.Latency{P99: ms, Max: 10 * ms}
		rounds = append(rounds, trial)
	}
	for ref, want := range map[Ref]float64{P99: 2, row("max"): 90} {
		if r := ref.Overall(rounds, result.Merge(rounds)); !near(r, want) {
			t.Errorf("%s is %+v, want %v", ref, r, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"p99", "v1.Get all.P99.9", "db.cpu", "gap_p0", "a\n.rps", "..5", "service_p50"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ref, err := Parse(text)
		name := ref.String() // even with an error
		if err != nil {
			return
		}
		if again, err := Parse(name); err != nil || again.String() != name {
			t.Errorf("%q is stored as %q, which reads as %q, %v", text, name, again, err)
		}
		ref.Read(lossy())
	})
}

func TestABacklogCountsAgainstALimitOnCPUButShowsAsOneCore(t *testing.T) {
	trial := &result.Trial{DurationS: 1, ElapsedS: 2, Server: &result.Process{CPUUserS: 2}}
	trial.Requests = result.Requests{Sent: 400, OK: 400}
	trial.RPS = 200
	if judged, shown := CPU.Read(trial).Value, CPU.Observe(trial).Value; judged != 200 || shown != 100 {
		t.Errorf("a check judges %v%% and a report shows %v%%, want 200 and 100", judged, shown)
	}
	if cores, _ := CoresAtThroughput.Value(trial); math.Abs(cores-1) > 1e-9 {
		t.Errorf("its throughput takes %v cores, want 1", cores)
	}
}
