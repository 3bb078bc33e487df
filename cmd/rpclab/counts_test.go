package main

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"rpclab/internal/testserver"
	"rpclab/result"
)

func TestCountsEqualTheServers(t *testing.T) {
	overEach(t, newProcessShell, allTransports, func(sh *shell, tr transport) {
		server := tr.serve(sh, behaviour{})
		trial := sh.run(server.with("-c", "8", "-z", "200ms", "-d", `{"id":7}`)...)
		wantSuccesses(sh.T, trial.Requests, server.Calls())
		wantEqual(sh.T, "statuses", trial.Statuses, map[string]int64{tr.status("OK", "200"): server.Calls()})
		wantEqual(sh.T, "protocol", trial.Protocol, tr)
		wantEqual(sh.T, "window", trial.DurationS, 0.2)
		wantEqual(sh.T, "calls to the address", trial.Addresses[server.Address].Requests, server.Calls())
	})
}

func TestFailuresAreCountedWithTheirText(t *testing.T) {
	overEach(t, newShell, allTransports, func(sh *shell, tr transport) {
		server := tr.serve(sh, behaviour{handle: func(_ context.Context, call testserver.Call) error {
			return []error{nil, nil, status.Error(codes.NotFound, "no café"), status.Error(codes.Unavailable, "100% full")}[call.Number%4]
		}})
		in := sh.start(server.command("run", "-c", "8", "-n", "200")...).exits(exitDone)
		trial := in.trial()
		wantEqual(sh.T, "calls at the server", server.Calls(), 200)
		wantEqual(sh.T, "statuses", trial.Statuses, map[string]int{
			tr.status("OK", "200"): 100, tr.status("NOT_FOUND", "404"): 50, tr.status("UNAVAILABLE", "503"): 50,
		})
		missing := tr.status("NOT_FOUND", "404 Not Found") + ": no café"
		full := tr.status("UNAVAILABLE", "503 Service Unavailable") + ": 100% full"
		wantEqual(sh.T, "errors", trial.Errors, map[string]int{missing: 50, full: 50})
		wantEqual(sh.T, "samples", len(trial.Samples), 2)
		wantText(sh.T, in.stdout.String(), "50 × "+missing, "50 × "+full)
	})
}

func TestNoCallIsLostToGoAway(t *testing.T) {
	overEach(t, newProcessShell, []transport{overGRPC, overTLS[0]}, func(sh *shell, tr transport) {
		flags := []string{"--proto", sh.write("echo.proto", testserver.Proto), "-r", "1000", "-z", "1s"}
		config := testserver.GRPC{Options: []grpc.ServerOption{grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionAge: 50 * time.Millisecond})}}
		if tr.secure {
			certificates := testserver.NewCertificates(sh)
			config.TLS = certificates.Server
			flags = append(flags, "--cacert", certificates.CACert)
		}
		server := config.Start(sh)
		trial := sh.run(append(flags, server.URL+testserver.Unary)...)
		wantSuccesses(sh.T, trial.Requests, 1000)
		wantEqual(sh.T, "calls at the server", server.Calls(), 1000)
		wantAtLeast(sh.T, "connections", trial.Connections.Opened, 5)
	})
}

func TestServerThatClosesEachConnectionAfter500Calls(t *testing.T) {
	type carried struct{}
	overEach(t, newShell, []transport{overHTTP1, overHTTP2}, func(sh *shell, tr transport) {
		server := testserver.HTTP{
			Configure: func(s *http.Server) {
				s.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
					return context.WithValue(ctx, carried{}, new(atomic.Int64))
				}
			},
			Handle: func(w http.ResponseWriter, r *http.Request, _ testserver.Call) {
				if r.Context().Value(carried{}).(*atomic.Int64).Add(1) == 500 {
					w.Header().Set("Connection", "close") // on HTTP/2, a GOAWAY
				}
			},
		}.Start(sh)
		trial := sh.run(server.URL, "--http", strings.TrimPrefix(tr.name, "HTTP/"), "-c", "8", "--connections", "2", "-n", "2500")
		wantSuccesses(sh.T, trial.Requests, 2500)
		wantEqual(sh.T, "calls at the server", server.Calls(), 2500)
		wantAtLeast(sh.T, "connections", trial.Connections.Opened, 5)
	})
}

func TestStreamLimitAndTheWaitAreShown(t *testing.T) {
	overEach(t, newProcessShell, []transport{overGRPC, overHTTP2, overTLS[0], overTLS[2]}, func(sh *shell, tr transport) {
		limited := taking(10 * time.Millisecond)
		limited.streamLimit = 3
		server := tr.serve(sh, limited)
		in := sh.start(server.command("run", "-c", "30", "--connections", "2", "-n", "90")...).exits(exitDone)
		trial := in.trial()
		wantSuccesses(sh.T, trial.Requests, 90)
		wantEqual(sh.T, "calls at the server", server.Calls(), 90)
		wantEqual(sh.T, "stream limit", trial.Connections.StreamLimit, 3)
		wantAtLeast(sh.T, "calls that waited", trial.Generator.Waited, 24)
		wantWarning(sh.T, trial, result.StreamLimit, "3 calls", "6 in all")
		wantWarning(sh.T, trial, result.GeneratorSaturated, "for a free stream")
		wantText(sh.T, in.stdout.String(), "stream limit is 3", "waited", "at least")
		wantText(sh.T, in.stderr.String(), "stream-limit")
	})
}

func TestFreezeShowsInOpenLoopP90(t *testing.T) {
	overEach(t, newProcessShell, clearText, func(sh *shell, tr transport) {
		var frozen sync.Mutex
		server := tr.serve(sh, behaviour{handle: func(_ context.Context, call testserver.Call) error {
			frozen.Lock()
			defer frozen.Unlock()
			if call.Number == 10 {
				time.Sleep(time.Second)
			}
			return nil
		}})
		// So few may be in flight that nearly all of the wait is before the send.
		trial := sh.run(server.with("-r", "200", "-z", "1500ms", "--max-in-flight", "4")...)
		wantSuccesses(sh.T, trial.Requests, 300)
		wantAtLeast(sh.T, "p90", trial.Latency.P90, 600)
		wantAtLeast(sh.T, "p90 of latency over that of service time", trial.Latency.P90/trial.Service.P90, 2)
		wantWarning(sh.T, trial, result.GeneratorSaturated, "--max-in-flight")
	})
}

func TestFewerCallsThanConcurrency(t *testing.T) {
	overEach(t, newShell, clearText, func(sh *shell, tr transport) {
		server := tr.serve(sh, behaviour{})
		wantSuccesses(sh.T, sh.run(server.with("-n", "7", "-c", "20")...).Requests, 7)
		wantEqual(sh.T, "calls at the server", server.Calls(), 7)
	})
}

func TestRateTimesDurationCallsReachASlowHandler(t *testing.T) {
	sh := newProcessShell(t)
	server := overGRPC.serve(sh, taking(100*time.Millisecond))
	wantSuccesses(t, sh.run(server.with("-r", "40", "-z", "5s")...).Requests, 200)
	wantEqual(t, "calls at the server", server.Calls(), 200)
}

func TestPoissonArrivalsFollowTheSeed(t *testing.T) {
	sh := newProcessShell(t)
	server := overHTTP2.serve(sh, behaviour{})
	due := func(seed string) int64 {
		return sh.run(server.with("-r", "2000", "-z", "150ms", "--arrival", "poisson", "--seed", seed)...).Requests.Due()
	}
	if first, again, other := due("1"), due("1"), due("2"); first != again || first == other {
		t.Errorf("seeds 1, 1 and 2 made %d, %d and %d calls due", first, again, other)
	}
}

func TestPercentilesLieBetweenMinAndMax(t *testing.T) {
	sh := newShell(t)
	l := sh.run(overHTTP1.serve(sh, taking(300*time.Millisecond)).with("-n", "20")...).Latency
	if figures := []float64{300, l.Min, l.P50, l.P90, l.P95, l.P99, l.P999, l.Max}; !slices.IsSorted(figures) {
		t.Errorf("out of order: %v", figures)
	}
}

func TestQuickFailuresStayOutOfTheLatency(t *testing.T) {
	overEach(t, newShell, clearText, func(sh *shell, tr transport) {
		server := tr.serve(sh, behaviour{handle: func(_ context.Context, call testserver.Call) error {
			if call.Number%4 != 0 {
				return status.Error(codes.ResourceExhausted, "slow down")
			}
			time.Sleep(50 * time.Millisecond)
			return nil
		}})
		trial := sh.run(server.with("-n", "100", "--threshold", "errors<100%")...)
		wantEqual(sh.T, "statuses", trial.Statuses, map[string]int{tr.status("OK", "200"): 25, tr.status("RESOURCE_EXHAUSTED", "429"): 75})
		wantAtLeast(sh.T, "least latency", trial.Latency.Min, 50)
		wantEqual(sh.T, "quick failures", trial.Histograms.Failure.Count(), 75)
	})
}

func TestEveryCallUnauthenticated(t *testing.T) {
	overEach(t, newShell, clearText, func(sh *shell, tr transport) {
		server := tr.serve(sh, behaviour{handle: func(context.Context, testserver.Call) error { return status.Error(codes.Unauthenticated, "who?") }})
		in := sh.start(server.command("run", "-n", "30")...).exits(exitFailed)
		trial, printed := in.trial(), in.stdout.String()
		wantEqual(sh.T, "statuses", trial.Statuses, map[string]int{tr.status("UNAUTHENTICATED", "401"): 30})
		if strings.Contains(printed, "Throughput") || strings.Contains(printed, "NaN") || trial.Latency != nil || trial.RPS != 0 {
			sh.Error("there are figures for successes")
		}
	})
}

func TestCallsThatTimeOutStayInTheLatency(t *testing.T) {
	overEach(t, newProcessShell, clearText, func(sh *shell, tr transport) {
		server := tr.serve(sh, behaviour{handle: func(context.Context, testserver.Call) error { <-sh.Context().Done(); return nil }})
		trial := sh.start(server.command("run", "-n", "5", "-t", "300ms", "--connect-timeout", "1m")...).exits(exitFailed).trial()
		wantEqual(sh.T, "statuses", trial.Statuses, map[string]int{tr.status("DEADLINE_EXCEEDED", "timeout"): 5})
		wantAtLeast(sh.T, "least latency", trial.Latency.Min, 300)
	})
}

func TestWarmUpIsOutsideTheMetrics(t *testing.T) {
	overEach(t, newProcessShell, clearText, func(sh *shell, tr transport) {
		server := tr.serve(sh, behaviour{handle: func(_ context.Context, call testserver.Call) error {
			if call.Number <= 20 {
				return status.Error(codes.Unavailable, "cold")
			}
			return nil
		}})
		trial := sh.run(server.with("-r", "100", "--warmup", "200ms", "-n", "10")...)
		wantSuccesses(sh.T, trial.Requests, 10)
		wantEqual(sh.T, "warm-up calls", trial.WarmupRequests, 20)
		wantEqual(sh.T, "errors", len(trial.Errors), 0)
		wantEqual(sh.T, "calls at the server", server.Calls(), 30)
	})
}

func TestMessagesOfManyMegabytes(t *testing.T) {
	overEach(t, newProcessShell, allTransports, func(sh *shell, tr transport) {
		const size = 3 << 20
		server := tr.serve(sh, behaviour{})
		data := sh.write("large.json", `{"text":"%s"}`, strings.Repeat("x", size)+"end")
		trial := sh.run(server.with("-D", data, "-n", "2", "-t", "1m", "--connections", "1", "--expect-text", "xend")...)
		wantSuccesses(sh.T, trial.Requests, 2)
		wantEqual(sh.T, "bodies", bodies(server.Server), []string{sh.read(data), sh.read(data)})
		wantAtLeast(sh.T, "bytes sent", trial.Bytes.Sent, 2*size)
		wantAtLeast(sh.T, "bytes received", trial.Bytes.Received, 2*size)
	})
}
