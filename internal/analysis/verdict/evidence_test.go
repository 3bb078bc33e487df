package verdict

import (
	"math"
	"strings"
	"testing"
	"time"

	"rpclab/result"
)

func TestTheCPUOfOneBriefCallHasNoVerdict(t *testing.T) {
	for cpu, want := range map[float64]result.Verdict{0.01: result.Inconclusive, 10: result.Worse} {
		r := versus(server{cpu: cpu}, server{cpu: 2 * cpu})
		for i := range r.Trials {
			r.Trials[i].Requests = result.Requests{Sent: 1, OK: 1}
		}
		wantVerdict(t, compared(t, r), "cpu_per_request", want, "")
	}
}

func TestAProxyCountsAStreamsMessagesAgainstCalls(t *testing.T) {
	r := versus(server{}, server{})
	for i := range r.Trials {
		r.Trials[i].Proxy = &result.Proxy{Name: "relay"}
		r.Trials[i].Services = map[string]result.Process{"relay": {CPUUserS: 1}}
	}
	each(r, "b", func(trial *result.Trial) {
		trial.Requests = result.Requests{Sent: 2, OK: 2}
		trial.Stream = &result.Stream{Sent: 100, Received: 100, ReceivedPerS: 1000}
		for range 100 {
			trial.Histograms.RoundTrip.Record(time.Millisecond)
		}
	})
	if c := wantVerdict(t, compared(t, r), "relay.cpu_per_request", result.Equivalent, "count as a call"); math.Abs(c.CandidateValue-10) > 1e-6 {
		t.Errorf("got %v ms, want 10", c.CandidateValue)
	}
}

func TestAmongTargetsThatKeepConnectingTheTimeToConnectIsRanked(t *testing.T) {
	r := measured(10, server{name: "a"}, server{name: "b", rps: 2, noise: quiet}, server{name: "c", rps: 4, noise: quiet})
	for target, took := range map[string]time.Duration{"a": 2 * time.Millisecond, "b": time.Millisecond, "c": 4 * time.Millisecond} {
		each(r, target, func(trial *result.Trial) {
			trial.Connections = result.Connections{Opened: 100, Reuse: new(0.0)}
			trial.Network = &result.Network{}
			trial.Network.ConnectTimes.Record(took)
		})
	}
	if got := compared(t, r).Conclusion; !strings.Contains(got, ". b has the lowest time to connect") {
		t.Error(got)
	}
}
