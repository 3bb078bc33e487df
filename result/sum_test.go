package result

import (
	"testing"
	"time"
)

// mix is a trial of a unary call and a stream.
func mix(windowS, rps float64, latency time.Duration, peak uint64) *Trial {
	get := Metrics{RPS: rps, Requests: Requests{Sent: 2, OK: 1, Failed: 1}, Statuses: map[string]int64{"OK": 1}}
	get.Histograms.Latency.Record(latency)
	watch := Metrics{Requests: Requests{Sent: 1, OK: 1}, Stream: &Stream{Received: 7, ReceivedPerS: 2 * rps}}
	watch.Histograms.Latency.Record(time.Hour)
	t := &Trial{
		DurationS: windowS, Calls: map[string]Metrics{"get": get, "watch": watch}, Errors: map[string]int64{"busy": 1},
		Connections: Connections{Reuse: new(1 / windowS)},
		Server:      &Process{CPUUserS: 1, CPUSystemS: 0.5, RSSPeakBytes: peak},
	}
	t.Metrics.Add(&get)
	t.Metrics.Add(&watch)
	return t
}

func TestMergeWeighsRatesAndAddsTheRest(t *testing.T) {
	short := mix(1, 100, time.Second, 9)
	long := mix(4, 200, time.Millisecond, 5)
	short.Services = map[string]Process{"redis": {CPUUserS: 1}, "lost": {CPUUserS: 1}}
	long.Services = map[string]Process{"redis": {CPUUserS: 2}}
	before := encoded(t, &Result{Trials: []Trial{*short, *long}})

	all := Merge([]*Trial{short, long})
	for name, c := range map[string][2]float64{
		"rps":           {all.RPS, 180},
		"a call's rps":  {all.Calls["get"].RPS, 180},
		"a call's max":  {all.Calls["get"].Latency.Max, 1000},
		"message rate":  {all.Calls["watch"].Stream.ReceivedPerS, 360},
		"messages":      {float64(all.Stream.Received), 14},
		"due":           {float64(all.Requests.Due()), 6},
		"statuses":      {float64(all.Statuses["OK"]), 2},
		"errors":        {float64(all.Errors["busy"]), 2},
		"reuse":         {*all.Connections.Reuse, 0.625},
		"CPU":           {all.Server.CPUS(), 3},
		"peak":          {float64(all.Server.RSSPeakBytes), 9},
		"service's CPU": {all.Process("redis").CPUS(), 3},
		"unary max":     {all.Unary().Latency.Max, 1000},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
	if all.Process("lost") != nil {
		t.Error("a service that one trial did not watch has figures")
	}
	if encoded(t, &Result{Trials: []Trial{*short, *long}}) != before {
		t.Error("the trials changed")
	}
}

func TestPartsHoldEveryCallOnce(t *testing.T) {
	trial := mix(1, 1, 1, 1)
	if parts := trial.Parts(); len(parts) != 2 || parts[0].Name != "get" {
		t.Errorf("got %+v", parts)
	}
	delete(trial.Calls, "get")
	if parts := trial.Parts(); len(parts) != 1 || parts[0].Requests != trial.Requests {
		t.Errorf("with a call that has no name: got %+v", parts)
	}
}
