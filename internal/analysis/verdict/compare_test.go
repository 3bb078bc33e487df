package verdict

import (
	"math"
	"slices"
	"testing"
	"time"

	"rpclab/result"
)

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		candidate server
		margin    float64
		metric    string
		want      result.Verdict
	}{
		{server{rps: 1.1}, 0.03, "rps", result.Better},
		{server{rps: 0.9}, 0.03, "rps", result.Worse},
		{server{cpu: 1.1}, 0.03, "cpu_per_request", result.Worse},
		{server{latency: 0.9}, 0.03, "p99", result.Better},
		{server{cpu: 1.02}, 0.03, "cpu_per_request", result.Equivalent}, // real, but too small to matter
		{server{cpu: 1.02}, 0.01, "cpu_per_request", result.Worse},
		{server{cpu: 0.9}, 0.2, "cpu_per_request", result.Equivalent},
		{server{cpu: 1.02, noise: noisy}, 0.03, "cpu_per_request", result.Inconclusive},
	} {
		r := versus(server{}, c.candidate)
		Compare(r, Rules{Margin: c.margin})
		if got := wantVerdict(t, r, c.metric, c.want, ""); *got.Low > got.Ratio || *got.High < got.Ratio || got.Rounds != 10 || r.Margin != c.margin {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestUnderSixRoundsThereIsNoInterval(t *testing.T) {
	a, b := server{name: "a"}, server{name: "b", rps: 2, noise: quiet}
	for _, rounds := range []int{1, 5} {
		c := wantVerdict(t, compared(t, measured(rounds, a, b)), "rps", result.Inconclusive, "under 6 rounds")
		if c.Low != nil || c.High != nil || c.RoundsNeeded != 6 || math.Abs(c.Ratio-2) > 0.01 || c.BaselineValue != 1000 {
			t.Errorf("got %+v", c)
		}
	}
	wantVerdict(t, compared(t, measured(6, a, b)), "rps", result.Better, "")
}

func TestTheRoundsNeededSettleIt(t *testing.T) {
	for cpu, want := range map[float64]result.Verdict{1.07: result.Worse, 1: result.Equivalent} {
		a, b := server{name: "a"}, server{name: "b", cpu: cpu, noise: noisy}
		needed := wantVerdict(t, compared(t, measured(6, a, b)), "cpu_per_request", result.Inconclusive, "").RoundsNeeded
		if c := wantVerdict(t, compared(t, measured(needed, a, b)), "cpu_per_request", want, ""); needed > 200 || c.RoundsNeeded != 0 {
			t.Errorf("%d rounds were needed, and then %d", needed, c.RoundsNeeded)
		}
	}
}

func TestTrialsArePairedByRound(t *testing.T) {
	drift := []float64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
	r := versus(server{noise: drift}, server{cpu: 1.1, noise: drift})
	r.Trials[2].Interrupted, r.Trials[15].Role = true, result.RoleProfile
	r.Trials = append(r.Trials, r.Trials[0])
	slices.Reverse(r.Trials[10:20])
	if c := wantVerdict(t, compared(t, r), "cpu_per_request", result.Worse, ""); c.Rounds != 8 || *c.High-*c.Low > 1e-9 {
		t.Errorf("got %+v", c)
	}
}

func TestThroughputThatTheGeneratorLimitedIsOnlyALowerBound(t *testing.T) {
	for _, c := range []struct {
		baseline, candidate server
		want                result.Verdict
		gate                result.Outcome
	}{
		{server{saturated: true}, server{saturated: true}, result.Inconclusive, result.GateInconclusive},
		{server{saturated: true}, server{rps: 2}, result.Inconclusive, result.GateInconclusive},
		{server{saturated: true}, server{rps: 0.5}, result.Worse, result.GateFailed},
		{server{}, server{rps: 0.5, saturated: true}, result.Inconclusive, result.GateInconclusive},
		{server{}, server{rps: 2, saturated: true}, result.Better, result.GatePassed},
	} {
		r := compared(t, versus(c.baseline, c.candidate), "rps>-5%")
		if wantVerdict(t, r, "rps", c.want, "the generator was the limit").RoundsNeeded != 0 {
			t.Error("more rounds would not help")
		}
		wantVerdict(t, r, "cpu_per_request", result.Equivalent, "")
		wantOutcomes(t, r, c.gate)
	}
}

func TestFailuresDoNotFlatter(t *testing.T) {
	for _, fails := range []float64{0.6, 1} {
		r := versus(server{}, server{fails: fails, cpu: 0.5, latency: 0.5, saturated: true})
		compared(t, r, "rps>-5%", "p50<+5%", "mean<+5%", "cpu_per_request<+5%")
		wantVerdict(t, r, "rps", result.Worse, "")
		wantVerdict(t, r, "p50", result.Worse, "counts as the timeout")
		wantOutcomes(t, r, result.GateFailed, result.GateFailed, result.GateFailed, result.GateFailed)
	}
	wantVerdict(t, compared(t, versus(server{}, server{fails: 0.6, cpu: 0.5})), "cpu_per_request", result.Worse, "b failed 60.0% of its calls")
	wantVerdict(t, compared(t, versus(server{}, server{fails: 0.2, cpu: 0.5})), "cpu_per_request", result.Inconclusive, "b failed 20.0% of its calls")
	wantVerdict(t, compared(t, versus(server{}, server{fails: 0.5, cpu: 2})), "cpu_per_request", result.Worse, "")
}

func TestTwoServersThatFailAreNotEquivalent(t *testing.T) {
	r := compared(t, versus(server{fails: 1}, server{fails: 1}))
	wantVerdict(t, r, "rps", result.Inconclusive, "no call of a succeeded")
	wantVerdict(t, r, "p99", result.Inconclusive, "timeout")
}

func TestAFailedCallWeighsInTheMeanAsOneTimeout(t *testing.T) {
	r := compared(t, versus(server{}, server{fails: 0.01}), "mean<+5%")
	if got, want := *r.Gates[0].Ratio, 0.99+0.01*10_000; math.Abs(got-want) > 0.01 {
		t.Errorf("got %v, want %v", got, want)
	}
}

// echoing turns a trial's calls into the messages of one stream.
func echoing(t *result.Trial) {
	t.Stream = &result.Stream{Sent: t.Requests.Sent, Received: t.Requests.Sent, ReceivedPerS: t.RPS}
	t.Requests = result.Requests{Sent: 1, OK: 1}
	t.RPS = 1
	t.Histograms = result.Histograms{RoundTrip: t.Histograms.Latency}
	t.Histograms.Latency.Record(time.Second)
}

func TestStreamsAreComparedByTheirMessages(t *testing.T) {
	r := compared(t, each(versus(server{}, server{rps: 2}), "b", echoing))
	wantVerdict(t, r, "rps", result.Better, "each message of b")
	wantVerdict(t, r, "p99", result.Equivalent, "each message of b")

	compared(t, each(r, "a", echoing))
	wantVerdict(t, r, "messages_per_s", result.Better, "")
	wantVerdict(t, r, "round_trip_p99", result.Equivalent, "")

	// The rounds in which its streams broke cannot just be left out.
	r.Trials[12].Requests = result.Requests{Sent: 1, Failed: 1}
	r.Trials[12].Histograms = result.Histograms{}
	wantVerdict(t, compared(t, r), "round_trip_p99", result.Inconclusive, "left out")
}

func TestLatencyIsTakenAtTheCommonRate(t *testing.T) {
	r := versus(server{}, server{latency: 0.5, cpu: 2})
	r.Trials = append(r.Trials, versus(server{rate: 500}, server{rate: 500, latency: 2}).Trials...)
	wantOutcomes(t, compared(t, r, "p99<+5%", "cpu_per_request<+5%"), result.GateFailed, result.GateFailed)
	wantVerdict(t, r, "p99", result.Worse, "")
	for _, c := range r.Comparisons {
		if c.Metric == "p99" && c.Role != result.RoleLatency || c.Metric == "rps" && c.Role != result.RoleSaturation {
			t.Errorf("got %+v", c)
		}
	}
	wantVerdict(t, compared(t, versus(server{}, server{})), "p99", result.Equivalent, "closed loop")
}

func TestLatencyNeedsTheSameLoad(t *testing.T) {
	for name, change := range map[string]func(*result.Trial){
		"rate":         func(t *result.Trial) { t.Load.Rate = 600 },
		"arrivals":     func(t *result.Trial) { t.Load.Arrival = "poisson" },
		"message rate": func(t *result.Trial) { t.Load.MessageRate = 10 },
		"stages":       func(t *result.Trial) { t.Stages[0].From = 0 },
		"groups":       func(t *result.Trial) { t.Groups = make([]result.Group, 2) },
	} {
		r := versus(server{rate: 500}, server{rate: 500})
		for i := range r.Trials {
			r.Trials[i].Stages = []result.Stage{{DurationS: 1, From: 500, To: 500}}
		}
		wantVerdict(t, compared(t, r), "p99", result.Equivalent, "")
		compared(t, each(r, "b", change), "p99<+5%")
		if first(r, "p99") != nil || r.Gates[0].Passed {
			t.Errorf("latency was compared though they differ in %s", name)
		}
		wantVerdict(t, r, "cpu_per_request", result.Equivalent, "different loads")
	}
}

func TestCancelledCallsHaveOnlyTheServersMetric(t *testing.T) {
	r := compared(t, each(versus(server{}, server{}), "b", func(t *result.Trial) { t.Load.CancelAfterS = 1 }))
	wantVerdict(t, r, "cpu_per_request", result.Equivalent, "")
	if first(r, "rps") != nil || first(r, "p99") != nil {
		t.Errorf("got %+v", r.Comparisons)
	}
}

func TestMemoryOfStacksIsTheirGrowth(t *testing.T) {
	r := each(versus(server{}, server{}), "a", func(t *result.Trial) { t.Stack, t.Server.RSSIdleBytes = "x", 19e6 })
	wantVerdict(t, compared(t, r), "rss", result.Equivalent, "")
	each(r, "b", func(t *result.Trial) { t.Stack, t.Server.RSSIdleBytes = "y", 18e6 })
	wantVerdict(t, compared(t, r), "rss", result.Worse, "growth above idle")
	each(r, "b", func(t *result.Trial) { t.Proxy = &result.Proxy{Replicas: make([]result.Replica, 2)} }) // whose idle memory is their price
	wantVerdict(t, compared(t, r), "rss", result.Equivalent, "")
}

var small, large = result.Point{"size": "1KB"}, result.Point{"size": "9KB"}

func swept(servers ...server) *result.Result {
	r := measured(6, servers...)
	r.Sweep = []result.Axis{{Key: "size", Values: []string{"1KB", "9KB"}}}
	return r
}

func TestASweepOfOneTargetHasItsFirstPointForBaseline(t *testing.T) {
	r := compared(t, swept(server{name: "a", point: small}, server{name: "a", point: large, rps: 0.5}), "rps>-5%")
	c := wantVerdict(t, r, "rps", result.Worse, "")
	if baseline, candidate := c.Sides(); baseline.String() != "a size=1KB" || candidate.String() != "a size=9KB" || r.Gates[0].BaselineSettings["size"] != "1KB" {
		t.Errorf("got %+v and %+v", c, r.Gates)
	}
}

func TestConclusions(t *testing.T) {
	a := server{name: "a"}
	b := server{name: "b", rps: 2, noise: quiet}
	c := server{name: "c", rps: 4, noise: quiet}
	unwatched := func(t *result.Trial) { t.Server = nil }
	limited := func(name string, cpu float64) server { return server{name: name, cpu: cpu, saturated: true} }
	for want, r := range map[string]*result.Result{
		"": measured(6, a),
		"Nothing can be compared: no metric was measured for both sides under the same kind of load.":                                                     versus(a, server{rate: 5}),
		"There is no verdict: under 6 rounds no 95% interval exists, so any difference may be noise.":                                                     measured(5, a, b),
		"Against a, b is better in throughput (2.00×), worse in CPU per request (1.50×), and equivalent in p99 latency.":                                  versus(a, server{rps: 2, cpu: 1.5}),
		"Against a, b is better in throughput (2.00×); these rounds do not settle p99 latency and CPU per request.":                                       measured(6, a, server{name: "b", rps: 1.99, noise: noisy}),
		"Against a, b is equivalent in p99 latency and CPU per request; these rounds do not settle throughput (the generator was the limit).":             versus(limited("a", 1), limited("b", 1)),
		"These rounds cannot tell b from a in throughput, p99 latency and CPU per request.":                                                               versus(a, server{noise: noisy}),
		"c has the highest throughput, 2.00× that of the runner-up, b; a comes last, at 0.25× the leader's.":                                              measured(6, a, b, c),
		"c and b tie for the highest throughput; a comes last, at 0.50× the leader's.":                                                                    measured(6, a, b, server{name: "c", rps: 2.01}),
		"c and b had the highest throughput, and these rounds cannot tell them apart; a comes last, at 0.49× the leader's.":                               measured(6, a, b, server{name: "c", rps: 2.04, noise: noisy}),
		"b has the lowest CPU per request, 0.50× that of the runner-up, a; c comes last, at 4.00× the leader's.":                                          measured(6, limited("a", 1), limited("b", 0.5), limited("c", 2)),
		"c and b had the highest throughput, and these rounds cannot tell them apart (the generator was the limit); a comes last, at 0.25× the leader's.": each(measured(6, a, server{name: "b", rps: 2, saturated: true}, c), "a", unwatched),
		"b has the highest throughput, 2.00× that of the runner-up, a; 1 more could not be compared in it.":                                               measured(6, a, b, server{name: "c", rate: 5}),
		"Against a, the throughput of b is better in 1 and worse in 1 of 2 comparisons.": swept(
			server{name: "a", point: small}, server{name: "b", point: small, rps: 2}, server{name: "a", point: large, rps: 3}, server{name: "b", point: large, rps: 2}),
	} {
		if got := compared(t, r).Conclusion; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
