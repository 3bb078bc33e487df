package advice

import (
	"testing"

	"rpclab/internal/analysis/cost"
	"rpclab/result"
)

func TestCostRanksStacksThatArePricedUnderDifferentLoads(t *testing.T) {
	r := measure(6, server{name: grpc, rps: 8000, rate: 3000, cpu: each(40)}, server{name: rest, rps: 2000, rate: 1000, cpu: each(300)})
	for i := range r.Trials {
		trial := &r.Trials[i]
		trial.Server.RSSPeakBytes = 1e7
		trial.Bytes.Received = trial.Requests.OK * map[string]int64{grpc: 9000, rest: 1000}[trial.Target]
		if trial.Target == rest { // busy enough to be counted by CPU, which gives 2 instances of 1,800 a second
			trial.Server.CPUUserS *= 1.1
			trial.ElapsedS, trial.Server.RunQueueWaitS = 1, new(0.5)
		}
	}
	cost.Apply(r, result.Pricing{CPUPerHour: 0.04, EgressPerGB: 0.1, AtRate: 3000})
	a := Advise(result.Needs{PeakRate: 3000}, three(), []*result.Result{r})
	if outcome(a) != "pick http-json, then grpc-protobuf" {
		t.Errorf("got %s: %s", outcome(a), a.Answer)
	}
	wantText(t, a, "its cost at 3,000 req/s")
	wantText(t, a, "the numbers differ for some stacks")
}
