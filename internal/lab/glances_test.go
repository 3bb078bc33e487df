package lab

import (
	"testing"
	"time"

	"rpclab/result"
)

func TestTheShardsProgressIsTheirSum(t *testing.T) {
	var live glances
	var latencies [2]result.Histogram
	// hear has a shard end that many more calls.
	hear := func(shard, calls int, each time.Duration) {
		for range calls {
			latencies[shard].Record(each)
		}
		g := glance{Progress: Progress{RPS: 10, Done: 0.5, Requests: result.Requests{OK: latencies[shard].Count()}}, Latency: &result.Histogram{}}
		g.Latency.Merge(&latencies[shard])
		live.hear(shard, g)
	}
	hear(0, 90, 100)
	hear(1, 10, 120)
	if p := live.sum(Progress{}); p.Requests.OK != 100 || p.RPS != 20 || p.Done != 0.5 || p.P50 != 100 || p.P99 != 120 {
		t.Errorf("at first: %+v", p)
	}
	hear(1, 5, 110)
	if p := live.sum(Progress{}); p.Requests.OK != 105 || p.P50 != 110 {
		t.Errorf("later: %+v", p)
	}
	if _, latency := live.totals(); latency.Count() != 105 {
		t.Errorf("%d latencies in all", latency.Count())
	}
}
