package grpc

import (
	"context"
	"maps"
	"math"
	"strings"
	"testing"

	"connectrpc.com/connect"

	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/protocoltest"
	"rpclab/result"
)

func timedServer(t *testing.T, header, trailer string) (host string) {
	url, _ := serve(t, nil, connect.NewUnaryHandler("/test.Numbers/Same", func(_ context.Context, r *connect.Request[number]) (*connect.Response[number], error) {
		response := connect.NewResponse(r.Msg)
		response.Header().Set("Server-Timing", header)
		response.Trailer().Set("Server-Timing", trailer)
		return response, nil
	}))
	return strings.TrimPrefix(url, "http://")
}

func TestServerTimingAndTheNetworkReachTheResultInEachDialect(t *testing.T) {
	keys := "proto: " + protocoltest.File(t, "numbers.proto", numbersProto) + "\nrequests: 10\nconcurrency: 1\nconnections: 1\nwarmup: 20ms"
	host := timedServer(t, "decode;dur=1, db;dur=2", "db;dur=3")
	for way, d := range map[string]driver.Driver{
		"grpc 2": Driver, "grpc-web+http 1.1": WebDriver, "grpc-web+http 2": WebDriver, "connect+http 1.1": ConnectDriver, "connect+http 2": ConnectDriver,
	} {
		t.Run(way, func(t *testing.T) {
			scheme, version, _ := strings.Cut(way, " ")
			trial := protocoltest.Harness{T: t, Driver: d}.Run(statuses{"OK": 10}, scheme+"://"+host+"/test.Numbers/Same", keys, "http: "+version)
			near := func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }
			if got := trial.Timing; got == nil || got.Calls != 10 || !near(got.ServiceS, 10*trial.Histograms.Service.Mean().Seconds()) ||
				!maps.EqualFunc(got.PartsS, map[string]float64{"decode": 0.01, "db": 0.05}, near) {
				t.Errorf("got %+v", got)
			}
			var frames map[string]int64
			if version == "2" {
				frames = map[string]int64{"SETTINGS": 1, "GOAWAY": 0, "RST_STREAM": 0}
			}
			// The one connection was opened, and first answered, before the window.
			n := trial.Network
			if !maps.Equal(n.Frames, frames) || n.Connect == nil || n.FirstByte == nil || n.TLS != nil || n.TimeSeries[result.SeriesConnects] != nil {
				t.Errorf("got %+v", n)
			}
			if n.RTTMS != nil && (n.Retransmits == nil || *n.MinRTTMS <= 0 || *n.MinRTTMS > *n.RTTMS || *n.MinRTTMS > trial.Histograms.Latency.Max().Seconds()*1000) {
				t.Errorf("a round trip of %v ms, and %v at least", *n.RTTMS, *n.MinRTTMS)
			}
		})
	}
}

func TestServerTimingKeepsNoCredentialAndInventsNoDuration(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	keys := "proto: " + protocoltest.File(t, "numbers.proto", numbersProto) + "\nrequests: 2"
	if trial := b.Run(statuses{"OK": 2}, "grpc://"+timedServer(t, "miss", "db")+"/test.Numbers/Same", keys); trial.Timing != nil {
		t.Errorf("got %+v", trial.Timing)
	}
	const token = "k3y-0f-the-sh0p-1234"
	trial := b.Run(statuses{"OK": 2}, "grpc://"+timedServer(t, token+";dur=1", "db")+"/test.Numbers/Same", keys, "header: ['Authorization: Bearer "+token+"']")
	if _, kept := trial.Timing.PartsS[token]; kept || len(trial.Timing.PartsS) != 1 {
		t.Errorf("got %+v", trial.Timing)
	}
}
