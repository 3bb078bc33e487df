package main

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"rpclab/internal/testserver"
)

func newEnvoyShell(t *testing.T) *shell {
	sh := newProcessShell(t)
	sh.needProxy("envoy")
	return sh
}

// grpc-go speaks no gRPC-Web, so only the filter lets these calls succeed.
func TestEnvoyTurnsGRPCWebIntoGRPC(t *testing.T) {
	for _, flags := range []string{"--set tls=ecdsa --codec text", "--set call=server-stream --http 2 --replicas 2"} {
		t.Run(flags, func(t *testing.T) {
			trial := newEnvoyShell(t).run(strings.Fields("grpc-protobuf --via envoy --set envoy-grpc-web=true -c 2 -n 4 " + flags)...)
			wantSuccesses(t, trial.Requests, 4)
			wantText(t, trial.Protocol, "gRPC-Web")
		})
	}
	t.Run("a server of one's own", func(t *testing.T) {
		server := testserver.GRPC{}.Start(t)
		url := strings.Replace(server.URL, "grpc://", "grpc-web+http://", 1) + testserver.Unary
		wantSuccesses(t, newEnvoyShell(t).run(url, "--via", "envoy", "--set", "envoy-grpc-web=true", "-n", "4").Requests, 4)
		wantEqual(t, "calls at the server", len(bodies(server)), 4)
	})
}

// Eight calls begin at once, and each takes half a second.
func TestEnvoysCircuitBreakersRejectCalls(t *testing.T) {
	for target, want := range map[string]struct {
		rejections int64
		status     string
	}{
		"grpc-protobuf --set envoy-max-requests=3":                                   {5, "UNAVAILABLE"},
		"http-json --set envoy-max-connections=1 --set envoy-max-pending-requests=1": {6, "503"},
	} {
		t.Run(want.status, func(t *testing.T) {
			trial := newEnvoyShell(t).run(strings.Fields(target + " --via envoy --set delay=500ms -c 8 -n 8 --threshold errors<100%")...)
			wantAtLeast(t, "successes", trial.Requests.OK, 1)
			wantAtLeast(t, "rejections", trial.Statuses[want.status], want.rejections)
		})
	}
}

// With Envoy's own limits, a server that answers only once all the calls are in would never answer.
func TestEnvoyPassesMoreCallsAtOnceThanItsDefaultsAllow(t *testing.T) {
	const calls = 1100
	sh := newEnvoyShell(t)
	allIn := make(chan struct{})
	server := overHTTP1.serve(sh, behaviour{handle: func(ctx context.Context, call testserver.Call) error {
		if call.Number == calls {
			close(allIn)
		}
		select {
		case <-allIn:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}})
	trial := sh.run(server.with("--via", "envoy", "-c", fmt.Sprint(calls), "-n", fmt.Sprint(calls), "-t", "30s")...)
	wantSuccesses(t, trial.Requests, calls)
}

// By default Envoy takes 250 early resets for an attack.
func TestEnvoyKeepsAConnectionWhoseCallsAreCancelled(t *testing.T) {
	trial := newEnvoyShell(t).run(strings.Fields("grpc-protobuf --via envoy --set delay=5s --cancel-after 20ms -c 100 -n 700 --connections 1")...)
	wantSuccesses(t, trial.Requests, 700)
	wantEqual(t, "connections", trial.Connections.Opened, 1)
}

func TestEnvoysSettingsAreChecked(t *testing.T) {
	sh := newShell(t)
	for args, words := range map[string]string{
		"http-json --set envoy-max-requests=5":                           "needs via envoy",
		"http-json --via relay --set envoy-max-requests=5":               "needs via envoy",
		"http-json --via envoy --set relay-delay=1ms":                    "needs via relay",
		"http-json --via envoy --set envoy-max-requests=0":               "from 1 to",
		"http-json --via envoy --set envoy-requests=5":                   "it has envoy-grpc-web",
		"http-json --via envoy --set max-requests=5":                     "envoy has envoy-grpc-web",
		"http-json --via envoy --set envoy-grpc-web=true":                "needs a gRPC stack",
		"grpc-protobuf --via envoy --set envoy-grpc-web=on":              "true or false",
		"grpc://127.0.0.1:1/a.B/C --via envoy --set envoy-grpc-web=true": "as grpc-web+http://",
	} {
		sh.refused(exitBadInput, append([]string{"run"}, strings.Fields(args)...), words)
	}
}
