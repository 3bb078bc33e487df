package html

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"

	"rpclab/internal/report/digest"
	"rpclab/internal/report/html/pagetest"
	"rpclab/result"
)

func written(t *testing.T, r *result.Result) string {
	t.Helper()
	var page strings.Builder
	if err := Write(&page, r); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

// words returns the text between two tags, without markup.
func words(page, from, to string) string {
	_, page, _ = strings.Cut(page, from)
	page, _, _ = strings.Cut(page, to)
	return strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, " ")), " ")
}

func holds(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in: %.3000s", want, text)
		}
	}
}

// everything has data for every section, and text in every place that a user or a server can write to.
func everything(text string) *result.Result {
	r := pagetest.Study(2, 2, 6, 2*time.Second)
	r.Trials[0].Insights[result.TheServer].Profiles = pagetest.Run(time.Second).Trials[0].Insights[result.TheServer].Profiles
	encoded, _ := json.Marshal(text)
	inner := string(encoded[1 : len(encoded)-1])
	var stored strings.Builder
	_ = r.Encode(&stored)
	r = &result.Result{}
	_ = json.Unmarshal([]byte(strings.NewReplacer("target-2", "b"+inner, "2KB", "2"+inner).Replace(stored.String())), r)
	other, point := "b"+text, result.Point{"size": "1KB"}
	r.Scenario["question"] = "Which? " + text
	r.Command = append(r.Command, "-d", text)
	r.Host.CPU = text
	r.Tool.Version = text
	r.Complete = false
	r.Warnings = []result.Warning{{Code: result.HostsDiffer, Message: text}}
	r.Thresholds = []result.Threshold{{Target: other, Threshold: "p99<1ms", Value: new(4.0), Unit: "ms", Note: text}}
	r.Pricing = &result.Pricing{CPUPerHour: 0.04, Examples: []string{"cpu"}, Utilization: 0.6}
	t := &r.Trials[0]
	t.Errors[text], t.Events[0].Action = 3, text
	t.Explanation.Findings = []result.Finding{{Kind: result.Leak, Evidence: text}}
	t.Explanation.Parts[0].Name = text
	t.Explanation.Spikes[0].Causes = []result.Cause{{Evidence: text}}
	in := t.Insights[result.TheServer]
	in.Series[text] = in.Series["storage_reads_total"]
	in.Profiles.CPU.Flame.Children[0].Name = "f(" + text
	for i, target := range r.Targets {
		n := float64(i + 1)
		bill := result.Bill{Total: 410 * n, Compute: new(400 * n), Items: map[string]float64{text: 10 * n}, Partial: i == 1}
		r.Costs = append(r.Costs, result.Cost{Target: target, Rate: 5000, PerMillion: result.Bill{Total: 3 * n}, PerMonth: bill,
			Extrapolated: i == 1, Notes: []string{text}})
		r.Capacity = append(r.Capacity, result.Capacity{Target: target, Settings: point, RPSLow: new(100 * n), RPSHigh: new(110 * n),
			Thresholds: []string{"p99<9ms"}, Evidence: text})
		r.Overloads = append(r.Overloads, result.Overload{Target: target, Settings: point,
			Calls: result.Outcomes{Due: 10, Prompt: 4, Rejected: 6}})
		points := []result.CurvePoint{{Level: 1, RPS: 90, P50MS: n, P99MS: 2 * n}, {Level: 8, RPS: 500 / n, P50MS: 2 * n, P99MS: 9 * n},
			{Level: 64}}
		r.Curves = append(r.Curves, result.Curve{Target: target, Key: "concurrency", Points: points, Knee: &points[1]})
	}
	for _, outcome := range []string{"met", "missed"} {
		search := r.Trials[4]
		search.Role = result.RoleSearch
		search.Search = &result.Search{Outcome: outcome}
		search.Load = result.Load{Model: result.OpenLoop, Rate: 100}
		r.Trials = append(r.Trials, search)
	}
	return r
}

// imported has only what a Go benchmark gives, and only the percentiles of a ghz report.
func imported() *result.Result {
	return &result.Result{Complete: true, Trials: []result.Trial{
		{Target: "Encode", Source: &result.Source{Tool: result.FromGoTest}, Benchmark: &result.Benchmark{}, Role: result.RoleRun,
			Round: 1, Metrics: result.Metrics{Latency: &result.Latency{Mean: 0.002}}},
		{Target: "ghz", Source: &result.Source{Tool: result.FromGhz}, Role: result.RoleRun, Round: 1,
			Metrics: result.Metrics{Requests: result.Requests{Sent: 5000, OK: 5000}, Latency: &result.Latency{Mean: 2, P50: 1, P99: 8}}},
	}}
}

func TestTheFirstScreenHasTheDecision(t *testing.T) {
	r := everything("")
	holds(t, words(written(t, r), "<header>", "</header>"),
		"Which?", r.Conclusion, "6 rounds of each", "with 95% intervals", "FAIL p99&lt;1ms",
		"target-1 410 3.00", "b † ≥820", "At 5,000 req/s", "Example prices: cpu 0.0400 a core-hour",
		"Incomplete", "Extrapolated", "hosts-differ")
	holds(t, words(written(t, r), `<section id="caveats">`, "</section>"), "leak", "connection reset")

	r.Advice = &result.Advice{Evidence: []result.Evidence{{Stack: "b"}}}
	if first := digest.Of(r).Overview().Cost.Table.Rows[0]; !strings.HasPrefix(first[0].Text, "b") {
		t.Errorf("the cost begins with %v, and not with the pick", first)
	}

	single := pagetest.Run(10 * time.Second)
	single.Trials[0].Generator.Busy = 1
	single.Trials[0].Warnings = []result.Warning{{Code: result.GeneratorSaturated, Message: "busy"}}
	holds(t, words(written(t, single), "<header>", "</header>"), "How does orders perform?", "req/s ≥", "p99", "One trial of", "Not priced",
		"Generator-limited")
}

func TestTheDecidingIntervalIsTheOneThatTheConclusionRestsOn(t *testing.T) {
	r := pagetest.Study(3, 1, 6, time.Second)
	r.Conclusion = "low-cost has the lowest CPU per request, and throughput is a name."
	r.DecidedBy = []string{"cpu_per_request"}
	if b := deciding(r); !strings.HasPrefix(b.Hint, "CPU per request against target-1") || b.Rows[0].Label != "target-2" ||
		b.Rows[0].Range == nil {
		t.Errorf("got %+v", b)
	}
	against := result.Comparison{Baseline: "target-2", Candidate: "target-3", Metric: "rps", Ratio: 0.5, Verdict: result.Worse}
	r.Advice = &result.Advice{Evidence: []result.Evidence{{Meets: true}, {Meets: true, Against: &against}, {Against: &r.Comparisons[0]}}}
	if b := deciding(r); b.Hint != "target-3 against target-2" || len(b.Rows) != 1 || b.Rows[0].Range != nil {
		t.Errorf("with advice got %+v", b)
	}
	for _, b := range ranking(r).Bars[:3] {
		if got := list.Map(b.Rows, func(row bar) string { return row.Label }); !slices.Equal(got, r.Targets) {
			t.Errorf("%s ranks %v, but each target is slower than the last", b.Title, got)
		}
	}
}

func TestAbsentValuesAreNotDrawn(t *testing.T) {
	var decks []string
	for _, s := range compose(imported()).Sections {
		if s.Bars != nil {
			t.Errorf("%s has bars", s.Title)
		}
		for _, v := range maybe.OrZero(s.Deck).Views {
			decks = append(decks, string(v.JSON))
		}
	}
	if len(decks) != 1 || strings.Contains(decks[0], "Encode") || !strings.Contains(decks[0], `"x":[0.30103,2],"y":[1,8]`) {
		t.Errorf("want only ghz's two percentiles, got %v", decks)
	}
	holds(t, string(curves(everything("")).Deck.Views[0].JSON), `"y":[1,2,null],"shape":"both","knee":1`)
	fromNone := result.Comparison{Metric: "allocs_per_op", Ratio: 1e9, CandidateValue: 2, Verdict: result.Worse}
	if row := intervals([]result.Comparison{fromNone}, 0.03, metricTitle).Rows[0]; row.Dot != nil || row.Detail != "0 to 2" {
		t.Errorf("a change from 0 has no ratio, got %+v", row)
	}
	holds(t, words(written(t, &result.Result{}), "<header>", "</header>"), "What was measured?")
}

func TestJoinedStepsKeepRatesAndPeaks(t *testing.T) {
	trial := &result.Trial{DurationS: 10, ElapsedS: 10.001, Server: &result.Process{}}
	for i := range 101 {
		level := 1.0
		if i == 33 {
			level = 900
		}
		var h result.Histogram
		if i < 50 || i >= 70 {
			h.Record(time.Duration(level) * time.Millisecond)
		}
		trial.Series.Record(time.Duration(i)*result.FirstInterval, result.Requests{OK: 7}, &h)
		trial.Server.TimeSeries.Count("cpu", float64(i)/10, float64(i)/20)
		trial.Server.TimeSeries.Gauge("rss", float64(i)/10, level)
	}
	for _, limit := range []int{maxSteps, 32, minSteps} {
		s := stepsOf(trial, limit)
		rates, slowest := s.rate(successes), s.quantile(1)
		if len(rates) > limit || slices.ContainsFunc(rates[:len(rates)-1], func(rate float64) bool {
			return !(math.Abs(rate-70) < 1e-6)
		}) || finite(rates[len(rates)-1]) {
			t.Errorf("%d steps: want 70 a second, and none for the last sliver, got %v", limit, rates)
		}
		if !slices.Contains(slowest, 900) || finite(slowest[int(6/s.widthS)]) || slices.ContainsFunc(s.quantile(0.99), finite) {
			t.Errorf("%d steps: want the peak, a gap where nothing was timed, and no p99, got %v", limit, slowest)
		}
		if h := s.heat(20); len(h.Columns[int(3.35/s.widthS)]) != 20 || len(h.Columns[0]) != 1 || h.Columns[int(6/s.widthS)] != "" {
			t.Errorf("%d steps: heat map %q", limit, h.Columns)
		}
		cpu := seriesLine("", trial.Server.TimeSeries["cpu"], limit)
		rss := seriesLine("", trial.Server.TimeSeries["rss"], limit)
		if len(cpu.Y) > limit || math.Abs(slices.Min(cpu.Y)-0.5)+math.Abs(slices.Max(cpu.Y)-0.5) > 1e-6 || slices.Max(rss.Y) != 900 {
			t.Errorf("%d steps: CPU %v, memory %v", limit, cpu.Y, rss.Y)
		}
	}
}

func TestAPrunedFlameGraphKeepsItsWidestFrames(t *testing.T) {
	root := &result.Frame{Name: "all", Value: 1, Children: []result.Frame{
		{Name: "thin", Value: 0.25}, {Name: "net/http.(*conn).serve", Value: 0.75,
			Children: []result.Frame{{Name: "a/b.F[x/y.T]", Value: 0.75}}},
	}}
	got, _ := json.Marshal(prune(root, 3))
	if want := `{"n":"all","v":1000,"c":[{"n":"http.(*conn).serve","v":750,"c":[{"n":"b.F[x/y.T]","v":750}]}]}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestManyProfilesAreFolded(t *testing.T) {
	page := written(t, pagetest.Profile(pagetest.Study(8, 1, 1, time.Second), time.Second))
	holds(t, words(page, "more parts</summary>", "</section>"), "The profile of target-8")
	holds(t, page, "<option selected>target-1, profiled<")
}

func TestAHugeResultMakesABoundedPageThatSaysSo(t *testing.T) {
	t.Parallel()
	r := pagetest.Run(30 * time.Second)
	one := r.Trials[0]
	one.Series.Intervals = one.Series.Intervals[:20]
	one.Insights[result.TheServer].Profiles = nil
	for i := range 600 {
		r.Warnings = append(r.Warnings, result.Warning{Message: strings.Repeat("<", 500+i)})
	}
	r.Trials = slices.Repeat([]result.Trial{one}, 1200)
	page := written(t, r)
	if len(page) > 5e6 {
		t.Errorf("the page has %d bytes", len(page))
	}
	holds(t, words(page, "<header>", "<footer>"), "the picker leaves out", "this page leaves out")
}
