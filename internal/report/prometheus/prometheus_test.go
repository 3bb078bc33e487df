package prometheus

import (
	"bytes"
	"fmt"
	"math"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"pgregory.net/rapid"

	"rpclab/internal/testserver/seeded"
	"rpclab/result"
)

func trial(target string, latencies ...time.Duration) result.Trial {
	n := int64(len(latencies))
	t := result.Trial{Target: target, Role: result.RoleRun, DurationS: 2, StartedAt: time.Unix(1000, 0), ElapsedS: 2.5}
	t.Metrics = result.Metrics{RPS: float64(n) / 2, Requests: result.Requests{Sent: n, OK: n}, Statuses: map[string]int64{"OK": n}}
	for _, latency := range latencies {
		t.Histograms.Latency.Record(latency)
	}
	t.Summarize()
	return t
}

// full has every kind of value, with text in each place that a user or a server names.
func full(text string) *result.Result {
	t := trial(text, time.Millisecond, time.Millisecond, time.Millisecond, 4*time.Second)
	t.Statuses = map[string]int64{text: 4}
	t.Bytes = result.Bytes{Sent: 10, Received: 20}
	t.Load.Rate = 2
	t.Server = &result.Process{CPUUserS: 0.3, CPUSystemS: 0.1, RSSIdleBytes: 5, RSSPeakBytes: 9}
	t.Services = map[string]result.Process{text: {CPUUserS: 1}}
	t.Calls = map[string]result.Metrics{text: t.Metrics}
	t.Warnings = []result.Warning{{Code: result.SharedCores}}
	t.Stream = &result.Stream{Sent: 3}
	t.Histograms.RoundTrip.Record(time.Millisecond)
	gate := result.Gate{Gate: text, Candidate: text, Baseline: "old", Limit: 1.05, Ratio: new(1.2), Outcome: result.GateFailed}
	bill := result.Bill{Total: 7, Low: new(6.0), High: new(8.0), Compute: new(4.0), Items: map[string]float64{text: 3}}
	return &result.Result{
		Advice:   &result.Advice{Decision: result.Picked, Pick: text, Evidence: []result.Evidence{{Stack: text}}},
		Complete: true, Trials: []result.Trial{t}, Gates: []result.Gate{gate, gate},
		Thresholds: []result.Threshold{{Target: text, Threshold: text, Passed: true}},
		Comparisons: []result.Comparison{{Baseline: "old", Candidate: text, Metric: "p99", Ratio: 1.2, Low: new(1.1),
			High: new(math.Inf(1)), Verdict: result.Worse}},
		Capacity: []result.Capacity{{Target: text, RPSLow: new(900.0), Complete: true}},
		Pricing:  &result.Pricing{}, Costs: []result.Cost{{Target: text, Rate: 5, Cores: 2, Instances: 1, PerMillion: bill,
			PerMonth: bill}},
	}
}

func written(t *testing.T, r *result.Result) string {
	var text bytes.Buffer
	if err := Write(&text, r); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// samples parses a page, and returns its values by series.
func samples(t interface{ Fatalf(string, ...any) }, page string) map[string]float64 {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	if _, err := parser.TextToMetricFamilies(strings.NewReader(page)); err != nil {
		t.Fatalf("%v in\n%s", err, page)
	}
	all := map[string]float64{}
	for line := range strings.Lines(page) {
		if cut := strings.LastIndexByte(line, ' '); line[0] != '#' {
			series := strings.TrimPrefix(line[:cut], "rpclab_")
			if _, twice := all[series]; twice {
				t.Fatalf("%s is there twice", series)
			}
			all[series], _ = strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
		}
	}
	return all
}

func TestValuesAreInBaseUnits(t *testing.T) {
	got := samples(t, written(t, full("a")))
	const run = `{target="a",role="run"`
	for series, want := range map[string]float64{
		"requests_total" + run + `,outcome="ok"}`: 4, "throughput_requests_per_second" + run + "}": 2,
		"latency_seconds_sum" + run + "}": 4.003, "latency_seconds_bucket" + run + `,le="0.001048576"}`: 3,
		"latency_percentile_seconds" + run + `,percentile="99.9"}`: 4, "server_cpu_per_request_seconds" + run + `,service="server"}`: 0.1,
		"server_memory_peak_bytes" + run + `,service="server"}`: 9, "result_timestamp_seconds": 1002.5, "result_complete": 1,
		`advice_chosen{target="a",decision="pick"}`:                                  1,
		`gate_passed{target="a",baseline="old",gate="a"}`:                            0,
		`comparison_bound_ratio{target="a",baseline="old",metric="p99",bound="low"}`: 1.1,
		`capacity_requests_per_second{target="a",bound="low"}`:                       900, `cost_per_month{target="a"}`: 7,
		`cost_per_month_part{target="a",part="item",item="a"}`: 3,
	} {
		if value, ok := got[series]; !ok || math.Abs(value-want) > 1e-9 {
			t.Errorf("%s: got %v (%v), want %v", series, value, ok, want)
		}
	}
}

func TestAbsentValuesHaveNoSeries(t *testing.T) {
	benchmark := result.Trial{Target: "b", Role: result.RoleRun, Source: &result.Source{Tool: result.FromGoTest},
		Metrics: result.Metrics{Latency: &result.Latency{Mean: 2}}}
	for _, c := range []struct {
		r           *result.Result
		has, hasNot string
	}{
		{full("a"), `part="compute"`, `part="memory" Inf} NaN capacity_requests_per_second{target="a",bound="high"} "p99",bound="high"`},
		{&result.Result{Trials: []result.Trial{trial("a", 1)}}, "rpclab_latency_seconds",
			"rpclab_server rpclab_cost rpclab_gate rpclab_offered rpclab_network"},
		{&result.Result{Trials: []result.Trial{benchmark}}, `mean_seconds{target="b",role="run"} 0.002`,
			"percentile requests throughput timestamp"},
	} {
		page := written(t, c.r)
		if !strings.Contains(page, c.has) {
			t.Errorf("%s is missing", c.has)
		}
		for _, text := range strings.Fields(c.hasNot) {
			if strings.Contains(page, text) {
				t.Errorf("%s is there", text)
			}
		}
	}
}

const hostile = "a\"} 1\nrpclab_forged 1\n\\\x1b[2J\xff\u202e"

func TestTextStaysInItsLabel(t *testing.T) {
	r := full(hostile)
	long := strings.Repeat("é", 5000)
	r.Trials = append(r.Trials, trial("x\n", 1), trial(`x\n`, 1), trial(long+"1", 1), trial(long+"2", 1))
	page, targets := written(t, r), 0
	for series := range samples(t, page) {
		if strings.HasPrefix(series, "forged") || len(series) > 1000 || strings.ContainsFunc(series, func(r rune) bool {
			return !unicode.IsGraphic(r)
		}) {
			t.Errorf("%.200q", series)
		} else if strings.HasPrefix(series, "trials_total") {
			targets++
		}
	}
	if targets != 5 {
		t.Errorf("%d targets, want 5", targets)
	}
}

func TestCardinalityIsBounded(t *testing.T) {
	r := &result.Result{}
	for i := range maxSubjects + 7 {
		r.Trials = append(r.Trials, trial(fmt.Sprint(i), 1))
	}
	for i := range maxSeries + 3 {
		r.Trials[0].Statuses[fmt.Sprint(i)] = 1
		r.Thresholds = append(r.Thresholds, result.Threshold{Threshold: fmt.Sprint(i)})
	}
	page := written(t, r)
	got := samples(t, page)
	if n := strings.Count(page, `rpclab_replies_total{target="0"`); n != maxStatuses+1 || got["omitted_series"] != 10 ||
		got[`replies_total{target="0",role="run",status="(other)"}`] != maxSeries+4-maxStatuses {
		t.Errorf("%d statuses, and %v omitted", n, got["omitted_series"])
	}
}

func TestBucketsCountExactly(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		nearEdge := rapid.Custom(func(t *rapid.T) time.Duration {
			return edge(rapid.IntRange(0, 180).Draw(t, "edge")) + time.Duration(rapid.IntRange(-20000, 20000).Draw(t, "off"))
		})
		latencies := rapid.SliceOfN(nearEdge, 1, 50).Draw(t, "latencies")
		var p page
		p.histogram(nil, new(trial("a", latencies...).Histograms.Latency))
		for i, bucket := range p.families[0].Metric[0].Histogram.Bucket {
			var want uint64
			for _, latency := range latencies {
				if latency < edge(i) {
					want++
				}
			}
			if bucket.GetCumulativeCount() != want {
				t.Fatalf("%v: got %d, want %d", edge(i), bucket.GetCumulativeCount(), want)
			}
		}
	})
}

func TestLiveCountersNeverFallAndEndAsTheFile(t *testing.T) {
	r := &result.Result{}
	subject := Subject{Target: "a", Role: result.RoleRun}
	live := NewLive(r, []Subject{subject})
	var last map[string]float64
	scrape := func(ok float64) {
		t.Helper()
		response := httptest.NewRecorder()
		live.ServeHTTP(response, httptest.NewRequest("GET", "/metrics", nil))
		now := samples(t, response.Body.String())
		for series, before := range last {
			if (strings.Contains(series, "_total") || strings.HasPrefix(series, "latency_seconds")) && now[series] < before {
				t.Errorf("%s fell from %v to %v", series, before, now[series])
			}
		}
		if got, there := now[`requests_total{target="a",role="run",outcome="ok"}`]; got != ok || !there {
			t.Errorf("%v successes, want %v", got, ok)
		}
		last = now
	}
	scrape(0)
	for round := range 2 {
		part := trial("a", time.Millisecond)
		live.Follow(subject, func() (result.Requests, *result.Histogram) { return part.Requests, &part.Histograms.Latency })
		scrape(float64(3*round + 1))
		r.Trials = append(r.Trials, trial("a", time.Millisecond, time.Second, time.Microsecond))
		live.Update(r, false)
		scrape(float64(3*round + 3))
	}
	select {
	case <-live.Scraped():
		t.Error("a scrape before the end passed for the last")
	default:
	}
	live.Update(r, true)
	scrape(6)
	<-live.Scraped()
	for series, want := range samples(t, written(t, r)) {
		if got, there := last[series]; got != want || !there {
			t.Errorf("%s: %v live, and %v in the file", series, got, want)
		}
	}
}

func TestPromtoolAcceptsThePageAndTheExamples(t *testing.T) {
	if _, err := exec.LookPath("promtool"); testing.Short() || err != nil && os.Getenv("CI") != "true" {
		t.Skip("it runs promtool")
	}
	for _, args := range []string{"check metrics", "check config prometheus.yml", "check rules alerts.yml", "test rules alerts_test.yml"} {
		command := exec.CommandContext(t.Context(), "promtool", strings.Fields(args)...)
		command.Dir = "../../../examples/monitoring"
		command.Stdin = strings.NewReader(written(t, full(hostile)))
		if out, err := command.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
}

func TestTheManualNamesEveryMetric(t *testing.T) {
	manual, _ := os.ReadFile("../../../docs/prometheus.md")
	for line := range strings.Lines(written(t, full("a"))) {
		if rest, ok := strings.CutPrefix(line, "# TYPE rpclab_"); ok && !bytes.Contains(manual, []byte("`"+strings.Fields(rest)[0]+"`")) {
			t.Errorf("docs/prometheus.md lacks %s", rest)
		}
	}
}
