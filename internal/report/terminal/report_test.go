package terminal

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"

	"rpclab/result"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name string, report func(io.Writer) error) {
	t.Helper()
	var got bytes.Buffer
	if err := report(&got); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(got.String()) {
		if uniseg.StringWidth(line) > 100 || strings.Contains(line, "NaN") || strings.Contains(line, "Inf") {
			t.Errorf("%s has the line %q", name, line)
		}
	}
	path := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(path, got.Bytes(), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got.String() != strings.ReplaceAll(string(want), "\r\n", "\n") {
		t.Errorf("%s: got\n%s\nwant\n%s", name, &got, want)
	}
}

// spread records n log-normal samples around a median.
func spread(h *result.Histogram, n int64, median time.Duration) {
	for i := range n {
		z := math.Sqrt2 * math.Erfinv((2*float64(i)+1)/float64(n)-1)
		h.Record(time.Duration(float64(median) * math.Exp(0.4*z)))
	}
}

// healthy returns a closed loop of 3 s in which every call succeeded.
func healthy(target string, ok int64, median time.Duration) result.Trial {
	t := result.Trial{
		Target: target, Role: result.RoleRun, URL: "grpc://localhost:50051/shop.Orders/Get", Protocol: "gRPC over TLS 1.3",
		Load:      result.Load{Model: result.ClosedLoop, Concurrency: 64, Connections: 4, DurationS: 3, WarmupS: 0.5},
		DurationS: 3, ElapsedS: 3.002,
		Metrics: result.Metrics{
			RPS: float64(ok) / 3, Requests: result.Requests{Sent: ok, OK: ok}, Statuses: map[string]int64{"OK": ok},
		},
		Connections: result.Connections{Opened: 4, Reuse: new(1 - 4/float64(ok))},
		Addresses:   map[string]result.Address{"127.0.0.1:50051": {Connections: 4, Requests: ok}},
		Bytes:       result.Bytes{Sent: 42 * ok, Received: 1100 * ok},
		Server:      &result.Process{CPUUserS: 2.4, CPUSystemS: 0.5, RSSIdleBytes: 14_200_000, RSSPeakBytes: 23_900_000, CPUs: []int{2, 3}},
		Generator:   result.Generator{CPUTimeS: 0.63, CPUs: []int{0}},
	}
	spread(&t.Histograms.Latency, ok, median)
	spread(&t.Histograms.Service, ok, median)
	return t
}

func alone(t result.Trial) *result.Result {
	return &result.Result{Complete: true, Trials: []result.Trial{t}}
}

func saturated(busy string) result.Warning {
	return result.Warning{Code: result.GeneratorSaturated, Message: "The generator was busy " + busy +
		" of the time, so the server may be able to do more. Give the generator more cores, or send a smaller request."}
}

func TestTrial(t *testing.T) {
	for name, change := range map[string]func(*result.Trial){
		"healthy": func(*result.Trial) {},
		"frozen": func(t *result.Trial) {
			*t = healthy(t.URL, 3000, 300*time.Microsecond)
			t.Load = result.Load{Model: result.OpenLoop, Rate: 1000, Arrival: "even", Connections: 4, DurationS: 4}
			t.DurationS = 4
			t.ElapsedS = 4
			t.RPS = 997.25
			t.Server = nil
			for i := range 1000 {
				t.Histograms.Latency.Record(time.Duration(i+1) * time.Millisecond)
			}
			spread(&t.Histograms.Service, 989, 2*time.Millisecond)
			t.Requests = result.Requests{Sent: 3989, OK: 3989, Unsent: 11, Resent: 3}
			t.Statuses["OK"], t.Connections.StreamLimit = 3989, 8
			t.Generator = result.Generator{CPUTimeS: 0.2, Waited: 957, WaitS: 470, Lateness: &result.Latency{P50: 0.061, P99: 0.9996, Max: 3.2}}
		},
		"mixed": func(t *result.Trial) {
			*t = healthy("orders", 250, 300*time.Millisecond)
			t.URL = "http://shop.test/orders"
			t.Protocol = "HTTP/1.1"
			t.Interrupted = true
			t.DurationS = 1.234
			t.Load = result.Load{Model: result.ClosedLoop, Concurrency: 1, DurationS: 10, Requests: 5000}
			t.Addresses = map[string]result.Address{"[::1]:80": {Connections: 1, Requests: 51},
				"127.0.0.1:80": {Connections: 3, Requests: 1200}}
			t.Requests.Sent, t.Requests.Failed, t.Connections.Failed = 1251, 1001, 2
			t.Statuses = map[string]int64{"200": 250, "429": 1000, "500": 1}
			t.Errors = map[string]int64{"429 Too Many Requests": 1000, "500: \x1b[2Jpanic\n" + strings.Repeat("混雑", 30): 1}
			spread(&t.Histograms.Failure, 1001, 150*time.Microsecond)
			t.Warnings = []result.Warning{saturated("99%")}
		},
		"unauthenticated": func(t *result.Trial) {
			t.Metrics = result.Metrics{Requests: result.Requests{Sent: 20_000, Failed: 20_000},
				Statuses: map[string]int64{"UNAUTHENTICATED": 20_000}}
			t.Errors = map[string]int64{"UNAUTHENTICATED: no token": 20_000}
			spread(&t.Histograms.Failure, 20_000, 150*time.Microsecond)
		},
		"nothing": func(t *result.Trial) {
			*t = result.Trial{Target: t.Target, Role: t.Role, Protocol: t.Protocol, Load: t.Load, Interrupted: true, DurationS: 0.0001,
				Server: &result.Process{}}
		},
	} {
		trial := healthy("grpc-protobuf", 183_612, time.Millisecond)
		change(&trial)
		golden(t, "trial-"+name, func(w io.Writer) error { return Report(w, alone(trial)) })
	}
}

func TestComparison(t *testing.T) {
	for name, change := range map[string]func(*result.Result){
		"healthy": func(*result.Result) {},
		"troubled": func(r *result.Result) {
			for i := range r.Trials {
				r.Trials[i].Warnings = []result.Warning{{Code: result.SharedCores, Message: "The server and the generator share one core."}}
			}
			r.Trials[1].Warnings = append(r.Trials[1].Warnings, saturated("97%"))
			r.Trials[3].Warnings = append(r.Trials[3].Warnings, saturated("99%"))
			for _, t := range []*result.Trial{&r.Trials[0], &r.Trials[2]} {
				t.Requests.Sent, t.Requests.Failed = t.Requests.Sent+600, 600
				t.Errors = map[string]int64{"503 Service Unavailable": 600}
				t.Server = nil
			}
			r.Trials[4].Server = nil
		},
		"interrupted": func(r *result.Result) {
			r.Targets = []string{"grpc-protobuf", "http-json", "never-ran"}
			r.Complete, r.Trials = false, []result.Trial{r.Trials[1], healthy("grpc-protobuf", 30, time.Second),
				healthy("http-json", 500, time.Millisecond)}
			r.Trials[1].Interrupted, r.Trials[2].Interrupted = true, true
		},
		"urls": func(r *result.Result) {
			r.Targets, r.Trials = nil, r.Trials[:2]
			for i, url := range []string{"http://127.0.0.1:8080/orders", "grpc://127.0.0.1:50051/shop.Orders/Get"} {
				t := &r.Trials[i]
				t.Target = url
				t.Server = nil
				t.Generator.CPUs = nil
				t.Load = result.Load{Model: result.OpenLoop, Rate: 10_000, Arrival: "poisson", Connections: 4, DurationS: 3}
			}
			r.Trials[1].Metrics = result.Metrics{Requests: result.Requests{Sent: 29_000, Failed: 29_000, Unsent: 1000}}
		},
		"empty": func(r *result.Result) { r.Complete, r.Trials = false, nil },
	} {
		r := &result.Result{Complete: true, Host: result.Host{Cores: 4}, Targets: []string{"grpc-protobuf", "http-json"}}
		// The last round is slow and small, so that neither a mean nor a mean of percentiles fits.
		for _, round := range []struct {
			ok     int64
			median time.Duration
		}{{30_000, time.Millisecond}, {33_000, time.Millisecond}, {300, time.Second}} {
			rest := healthy("http-json", round.ok, 2*round.median)
			rest.Load.Connections = 0
			r.Trials = append(r.Trials, rest, healthy("grpc-protobuf", 2*round.ok, round.median))
		}
		change(r)
		golden(t, "comparison-"+name, func(w io.Writer) error { return Report(w, r) })

		var file bytes.Buffer
		var stored result.Result
		if err := r.Encode(&file); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(file.Bytes(), &stored); err != nil {
			t.Fatal(err)
		}
		golden(t, "comparison-"+name, func(w io.Writer) error { return Report(w, &stored) })
	}
}
