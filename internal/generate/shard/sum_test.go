package shard

import (
	"testing"
	"time"

	"rpclab/internal/generate"
	"rpclab/result"
)

func TestTheShardsProgressIsTheirSum(t *testing.T) {
	live := newListener(2)
	var latencies [2]result.Histogram
	// hear has a shard end that many more calls.
	hear := func(shard, calls int, each time.Duration) {
		for range calls {
			latencies[shard].Record(each)
		}
		u := response{Progress: generate.Progress{RPS: 10, Done: 0.5}, Latency: &result.Histogram{}}
		u.Progress.Requests.OK = latencies[shard].Count()
		u.Latency.Add(&latencies[shard])
		live.hear(shard, u)
	}
	hear(0, 90, 100)
	hear(1, 10, 120)
	if p := live.progress(); p.Requests.OK != 100 || p.RPS != 20 || p.Done != 0.5 || p.P50 != 100 || p.P99 != 120 {
		t.Errorf("at first: %+v", p)
	}
	hear(1, 5, 110)
	if p := live.progress(); p.Requests.OK != 105 || p.P50 != 110 {
		t.Errorf("later: %+v", p)
	}
	if _, latency := live.totals(); latency.Count() != 105 {
		t.Errorf("%d latencies in all", latency.Count())
	}
}
