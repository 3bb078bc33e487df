package digest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"rpclab/internal/base/list"

	"rpclab/internal/analysis/verdict"
	"rpclab/result"
)

// runtimes has three servers. The one with the most throughput does not have the least CPU per request.
func runtimes(generatorBound bool) *result.Result {
	r := &result.Result{Complete: true, Targets: []string{"slow", "fastest", "cheapest"}}
	for i, name := range r.Targets {
		rps := []float64{1000, 9000, 8000}[i]
		cpu := []float64{900e-6, 100e-6, 70e-6}[i]
		for round := 1; round <= 7; round++ {
			t := result.Trial{Target: name, Stack: name, StackRuntime: "Toy 1", Role: result.RoleSaturation, Round: round, DurationS: 1,
				ElapsedS: 1}
			t.Load = result.Load{Model: result.ClosedLoop, Concurrency: 50, WarmupS: 7}
			t.RPS = rps + float64(round)
			t.Requests = result.Requests{Sent: int64(rps), OK: int64(rps)}
			t.RPSVariation = new(0.04)
			t.Connections.Reuse = new(1.0)
			for range int(rps) {
				t.Histograms.Latency.Record(time.Millisecond)
			}
			t.Server = &result.Process{CPUUserS: rps * cpu / 2, CPUSystemS: rps * cpu / 2, RSSIdleBytes: 10e6, RSSPeakBytes: 20e6}
			t.Insights = map[string]*result.Insight{result.TheServer: {Runtime: &result.Runtime{GCPauseS: new(0.02)}}}
			if generatorBound && i > 0 {
				t.Warnings = []result.Warning{{Code: result.GeneratorSaturated}}
			}
			if round == 7 {
				t.Role = result.RoleProfile
				t.Round = 1
				t.Profiled = []string{"syscalls"}
				t.Insights[result.TheServer].Syscalls = map[string]int64{"write": 2 * int64(rps), "read": int64(rps)}
			}
			r.Trials = append(r.Trials, t)
		}
	}
	verdict.Compare(r, verdict.Rules{Margin: verdict.DefaultMargin})
	return r
}

func sideBySideOf(t *testing.T, d *Digest) Table {
	i := slices.IndexFunc(d.Sections, func(s Section) bool { return s.Title == "Side by side" })
	if i < 0 {
		t.Fatal("there is no such section")
	}
	return d.Sections[i].Tables[0]
}

func TestRuntimesStandSideBySide(t *testing.T) {
	d := Of(runtimes(false))
	table := sideBySideOf(t, d)
	const headings = "[target req/s variation p99 conn. reuse CPU /req user CPU/req memory peak syscalls /req GC pauses warm up]"
	if got := fmt.Sprint(list.Map(table.Headings, func(h Heading) string { return h.Text })); got != headings {
		t.Errorf("got %s", got)
	}
	if got := strings.Join(list.Map(table.Rows[0], Cell.String),
		"|"); got != "slow|1,000|4.00%|1.00 ms|100%|900 µs|450 µs|20.0 MB|3.00|2.00%|7 s" {
		t.Errorf("got %s", got)
	}
	if text := fmt.Sprint(d.Sections); strings.Contains(text, "The profile of") ||
		!strings.Contains(text, "slow: 3.00 per request: write 2.00") {
		t.Errorf("the system calls are not in a line for each target: %s", text)
	}
	if !strings.HasPrefix(d.Conclusion, "fastest has the highest throughput") {
		t.Errorf("got %s", d.Conclusion)
	}
}

func TestServersThatOutrunTheGeneratorAreRankedByCPU(t *testing.T) {
	d := Of(runtimes(true))
	var got []string
	for _, row := range sideBySideOf(t, d).Rows {
		got = append(got, fmt.Sprint(row[0], row[1]))
	}
	if want := []string{"cheapest ≥8,000", "fastest ≥9,000", "slow 1,000"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if !strings.Contains(fmt.Sprint(d.About(Results)[0].Notes), "≥ At least") ||
		!strings.HasPrefix(d.Conclusion, "cheapest has the lowest CPU per request") {
		t.Errorf("got %q and %s", d.About(Results)[0].Notes, d.Conclusion)
	}
}

func TestMemoryOfAnotherRuntimeIsItsWholeRSS(t *testing.T) {
	r := runtimes(false)
	i := slices.IndexFunc(r.Comparisons, func(c result.Comparison) bool { return c.Metric == "rss" })
	if i < 0 || r.Comparisons[i].CandidateValue != 20e6 {
		t.Errorf("got %+v", r.Comparisons)
	}
}

func TestASearchAloneNamesItsStacksCaveatAndItsProxy(t *testing.T) {
	r := &result.Result{Complete: true, Targets: []string{"a"}, Capacity: []result.Capacity{{Target: "a"}}, Trials: []result.Trial{{
		Target: "a", Role: result.RoleSearch, Stack: "toy", StackCaveat: "it is not the real one", Proxy: &result.Proxy{Name: "nginx"},
	}}}
	own, _ := ownAndCommon(r)
	if got := fmt.Sprint(conditions(r, own)); !strings.Contains(got, "toy: it is not the real one") ||
		!strings.Contains(got, "{Proxy [nginx] ") {
		t.Error(got)
	}
}
