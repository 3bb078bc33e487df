package load_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	nethttp "net/http"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"rpclab/internal/testserver"
	"rpclab/load"
	"rpclab/load/grpc"
	"rpclab/load/http"
	"rpclab/result"
)

func get(url string) load.Client { return http.New(http.Options{URL: url}) }

func mustRun(t *testing.T, config load.Config) *result.Trial {
	t.Helper()
	trial, err := load.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return trial
}

func TestARequestArrivesAsItWasGiven(t *testing.T) {
	server := testserver.HTTP{}.Start(t)
	client := http.New(http.Options{
		URL: server.URL + "/a b/{{counter}}?q={x}", Method: "put", Header: map[string]string{"X-Tenant": "{{counter}}"},
		Body: `{"id": 7}`, Version: "2", ExpectField: []string{"id=7"},
	})
	trial := mustRun(t, load.Config{Client: client, Requests: 1})
	got := server.Seen()[0]
	seen := fmt.Sprint(got.Method, " ", got.Path, " ", got.Header["X-Tenant"], got.Messages)
	if seen != `PUT /a%20b/0?q={x} [0] [{"id": 7}]` {
		t.Errorf("the server saw %s", seen)
	}
	if trial.Requests.OK != 1 || trial.Protocol != "HTTP/2" || !trial.Whole() {
		t.Errorf("got %+v over %s", trial.Requests, trial.Protocol)
	}
	mustRun(t, load.Config{Client: http.New(http.Options{URL: server.URL, Body: "{{counter}}", Literal: true}), Requests: 1})
	if body := server.Seen()[1].Messages[0]; body != "{{counter}}" {
		t.Errorf("a literal body arrived as %q", body)
	}
}

func TestTheCountsAreTheServers(t *testing.T) {
	certificates := testserver.NewCertificates(t)
	server := testserver.GRPC{TLS: certificates.Mutual, NoReflection: true}.Start(t)
	schema := filepath.Join(t.TempDir(), "echo.proto")
	if err := os.WriteFile(schema, []byte(testserver.Proto), 0o600); err != nil {
		t.Fatal(err)
	}
	trial := mustRun(t, load.Config{
		Client: grpc.New(grpc.Options{URL: server.URL + testserver.Unary, Data: `{"id": 7}`, Proto: []string{schema}}),
		TLS:    load.TLS{CACert: certificates.CACert, Cert: certificates.ClientCert, Key: certificates.ClientKey},
		Rate:   1000, Warmup: 20 * time.Millisecond, Duration: 50 * time.Millisecond, Connections: 2,
	})
	got := []int64{trial.WarmupRequests, trial.Requests.OK, server.Calls(), trial.Connections.Opened, server.Connections()}
	if !reflect.DeepEqual(got, []int64{20, 50, 70, 2, 2}) {
		t.Errorf("warm-up calls, successes, the server's calls, connections and the server's: %v; errors: %v", got, trial.Errors)
	}
}

func TestAWrongConfigIsRefusedBeforeAnyLoad(t *testing.T) {
	server := testserver.HTTP{}.Start(t)
	client := get(server.URL)
	rpc := strings.Replace(server.URL, "http", "grpc", 1) + testserver.Unary
	for want, config := range map[string]load.Config{
		"Client is missing":             {},
		"both a Rate and a Concurrency": {Client: client, Rate: 1, Concurrency: 1},
		"Rate is -1":                    {Client: client, Rate: -1},
		"Rate is NaN":                   {Client: client, Rate: math.NaN()},
		"Rate is +Inf":                  {Client: client, Rate: math.Inf(1)},
		"Concurrency is 2000000":        {Client: client, Concurrency: 2e6},
		"Duration is 10ns":              {Client: client, Duration: 10},
		"Timeout is -1s":                {Client: client, Timeout: -time.Second},
		"Requests is -1":                {Client: client, Requests: -1},
		"no effect without a Rate":      {Client: client, Poisson: true},
		"use https://":                  {Client: client, TLS: load.TLS{SkipVerify: true}},
		"Key needs its Cert":            {Client: client, TLS: load.TLS{Key: "key.pem"}},
		"URL is missing":                {Client: get("")},
		"has no scheme":                 {Client: get(server.Address)},
		"unknown scheme":                {Client: get(rpc)},
		"Options.Method":                {Client: http.New(http.Options{URL: server.URL, Method: "GET /"})},
		"Options.Version":               {Client: http.New(http.Options{URL: server.URL, Version: "4"})},
		"HTTP/3 always has TLS":         {Client: http.New(http.Options{URL: server.URL, Version: "3"})},
		"not a header's name":           {Client: http.New(http.Options{URL: server.URL, Header: map[string]string{"a: b": ""}})},
		"a line break":                  {Client: http.New(http.Options{URL: server.URL, Header: map[string]string{"a": "b\nc"}})},
		"nonesuch":                      {Client: http.New(http.Options{URL: server.URL, Body: "{{nonesuch}}"})},
		"both Proto and Protoset":       {Client: grpc.New(grpc.Options{URL: rpc, Proto: []string{"a"}, Protoset: []string{"b"}})},
		"no-such.proto":                 {Client: grpc.New(grpc.Options{URL: rpc, Proto: []string{"no-such.proto"}})},
	} {
		if trial, err := load.Run(t.Context(), config); trial != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if server.Connections() > 0 {
		t.Errorf("the server got %d connections", server.Connections())
	}
}

func TestALoadThatCannotSucceedHasNoTrial(t *testing.T) {
	secure := testserver.HTTP{TLS: testserver.NewCertificates(t).Server}.Start(t)
	rpc := testserver.GRPC{}.Start(t)
	for want, client := range map[string]load.Client{
		"TLS":  get("http://" + secure.Address),
		"Nope": grpc.New(grpc.Options{URL: rpc.URL + "/test.Echo/Nope"}),
	} {
		trial, err := load.Run(t.Context(), load.Config{Client: client, Concurrency: 1, Duration: 30 * time.Second})
		if trial != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want no trial and %q", err, want)
		}
	}
}

func TestCredentialsAreMasked(t *testing.T) {
	const password, token, key, field = "hunter2-hunter2", "sesame-0123456789", "k3y-0123456789abc", "b0dy-0123456789abc"
	server := testserver.HTTP{Handle: func(w nethttp.ResponseWriter, r *nethttp.Request, call testserver.Call) {
		_, given, _ := r.BasicAuth()
		w.WriteHeader(nethttp.StatusForbidden)
		fmt.Fprintln(w, "refused", given, r.Header.Get("X-Custom"), r.URL.Query().Get("key"), call.Messages)
	}}.Start(t)
	trial := mustRun(t, load.Config{Requests: 2, Client: http.New(http.Options{
		URL:    "http://ada:" + password + "@" + server.Address + "/?key=" + key,
		Header: map[string]string{"X-Custom": token}, Body: `{"password": "` + field + `"}`,
	})})
	stored, _ := json.Marshal(trial)
	if !strings.Contains(string(stored), "refused") {
		t.Fatalf("the response is not in the trial: %v", trial.Samples)
	}
	for _, credential := range []string{password, token, key, field} {
		if strings.Contains(string(stored), credential) {
			t.Errorf("the trial holds %s", credential)
		}
	}
}

func TestAnInterruptedRunKeepsWhatWasMeasured(t *testing.T) {
	enough := errors.New("enough")
	ctx, stop := context.WithCancelCause(t.Context())
	server := testserver.HTTP{Handle: func(_ nethttp.ResponseWriter, _ *nethttp.Request, call testserver.Call) {
		if call.Number == 5 {
			stop(enough)
		}
	}}.Start(t)
	config := load.Config{Client: get(server.URL), Concurrency: 1, Duration: 30 * time.Second}
	trial, err := load.Run(ctx, config)
	if !errors.Is(err, enough) || trial == nil || !trial.Interrupted || trial.Requests.Sent != server.Calls() {
		t.Fatalf("got %v and %+v", err, trial)
	}
	if trial, err := load.Run(ctx, config); trial != nil || !errors.Is(err, enough) {
		t.Errorf("with a context that has ended: %v", err)
	}
}

func TestCallsThatWaitForTheGeneratorEarnAWarning(t *testing.T) {
	server := testserver.HTTP{Handle: func(nethttp.ResponseWriter, *nethttp.Request, testserver.Call) {
		time.Sleep(5 * time.Millisecond)
	}}.Start(t)
	trial := mustRun(t, load.Config{Client: get(server.URL), Concurrency: 8, Connections: 1, Requests: 16})
	if !trial.Warned(result.GeneratorSaturated) {
		t.Errorf("got %v", trial.Warnings)
	}
}

// footprint is what a run could leave behind in the process.
type footprint struct{ goroutines, files, procs int }

func measureFootprint() footprint {
	files, _ := os.ReadDir("/proc/self/fd") // none on other systems
	return footprint{runtime.NumGoroutine(), len(files), runtime.GOMAXPROCS(0)}
}

func TestRunsGoAtOnceAndLeaveNothingBehind(t *testing.T) {
	procs := runtime.GOMAXPROCS(0)
	var arrived sync.WaitGroup
	arrived.Add(2)
	// Neither load gets past its first call until the other has begun.
	meet := func(call testserver.Call) {
		if call.Number == 1 {
			arrived.Done()
			arrived.Wait()
		}
		if now := runtime.GOMAXPROCS(0); now != procs && call.Number == 1 {
			t.Errorf("GOMAXPROCS is %d during the load, and was %d", now, procs)
		}
	}
	web := testserver.HTTP{Handle: func(_ nethttp.ResponseWriter, _ *nethttp.Request, call testserver.Call) { meet(call) }}.Start(t)
	rpc := testserver.GRPC{Before: func(_ context.Context, call testserver.Call) error { meet(call); return nil }}.Start(t)
	before := measureFootprint()

	var running sync.WaitGroup
	checked := grpc.Options{URL: rpc.URL + testserver.Unary, Data: `{"id": 7}`, ExpectField: []string{"id=7"}}
	for _, client := range []load.Client{get(web.URL), grpc.New(checked)} {
		running.Go(func() {
			trial, err := load.Run(context.Background(), load.Config{Client: client, Requests: 200})
			if err != nil || trial.Requests.OK != 200 {
				t.Errorf("got %+v and %v", trial, err)
			}
		})
	}
	running.Wait()
	if _, err := load.Run(context.Background(), load.Config{Client: grpc.New(grpc.Options{URL: rpc.URL + "/test.Echo/Nope"})}); err == nil {
		t.Error("a method that the server lacks was taken")
	}

	// The servers' own ends of the connections take a moment to close.
	left := func(now footprint) bool {
		return now.goroutines > before.goroutines || now.files > before.files || now.procs != before.procs
	}
	for deadline := time.Now().Add(10 * time.Second); left(measureFootprint()); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1)
			t.Fatalf("%+v before, and %+v after", before, measureFootprint())
		}
	}
}
