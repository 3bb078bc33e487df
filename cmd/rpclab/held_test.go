package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"rpclab/internal/testserver"
	"rpclab/result"
)

func wantAllHeld(t *testing.T, trial *result.Trial, n int64) {
	t.Helper()
	if h := trial.Held; h == nil || h.Asked != n || h.Opened != n || h.AtEnd != n || h.Standing != n || h.SetupTimes.Count() != n || trial.Connections.Opened != n {
		t.Fatalf("want %d held, got %+v", n, h)
	}
}

func TestIdleConnectionsAreHeld(t *testing.T) {
	overEach(t, newProcessShell, []transport{overGRPC, overHTTP1, overTLS[0], overTLS[1]}, func(sh *shell, tr transport) {
		s := tr.serve(sh, behaviour{})
		in := sh.start(s.command("run", "--hold-connections", "20", "--connect-rate", "200", "-z", "200ms", "--threshold", "held>=100%", "--threshold", "dropped<=0",
			"--threshold", "setup_p99<1m", "-o", resultFile, "-o", "r.html", "-o", "r.xml", "-o", "r.csv", "-o", "r.prom", "-o", "r.bench")...).exits(exitDone)
		trial := in.trial()
		wantAllHeld(sh.T, trial, 20)
		wantEqual(sh.T, "the server's connections", s.Connections(), 20)
		wantEqual(sh.T, "the server's calls", s.Calls(), trial.Held.Requests)
		wantEqual(sh.T, "calls due", trial.Requests.Due(), 0)
		wantAtLeast(sh.T, "the set-up's length", trial.Held.SetupS, 0.1)
		wantEqual(sh.T, "the memory of a server that is not watched", trial.Held.Server, "<nil>")
		wantText(sh.T, in.stdout.String(), "idle connections", "held at the end", "not watched", "Set-up time")
		wantText(sh.T, sh.read("r.html"), "held at the end", "memory for the sockets")
		wantText(sh.T, sh.read("r.xml"), "some connection is held", `failures="0"`)
		sh.start("report", resultFile).exits(exitDone)
	})
}

func TestHeldWebSocketsAnswerPingsAndTrickle(t *testing.T) {
	for _, newServer := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		t.Run("", func(t *testing.T) {
			sh := newProcessShell(t)
			var pongs, used atomic.Int64
			s := newServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				conn, err := websocket.Accept(w, r, nil)
				if err != nil {
					return
				}
				defer conn.CloseNow() //nolint:errcheck // the client may have closed it
				ctx := context.Background()
				go func() {
					if conn.Ping(ctx) == nil {
						pongs.Add(1)
					}
				}()
				for first := true; ; first = false {
					kind, message, err := conn.Read(ctx)
					if err != nil {
						return
					}
					if first {
						used.Add(1)
					}
					_ = conn.Write(ctx, kind, message)
				}
			}))
			defer s.Close()
			args := []string{"ws" + strings.TrimPrefix(s.URL, "http"), "--hold-connections", "10"}
			if s.TLS != nil {
				args = append(args, "--skip-verify")
			}
			wantAllHeld(t, sh.run(append(args, "-z", "1s")...), 10)
			eventually(t, "each ping has its pong", func() bool { return pongs.Load() == 10 })
			trial := sh.run(append(args, "-r", "200", "-n", "20", "-d", "hi")...)
			wantAllHeld(t, trial, 10)
			wantSuccesses(t, trial.Requests, 20)
			wantEqual(t, "connections that carried a message", used.Load(), 10)
		})
	}
}

func TestAServerThatDropsIdleConnections(t *testing.T) {
	sh := newProcessShell(t)
	s := testserver.GRPC{Options: []grpc.ServerOption{grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: 100 * time.Millisecond})}}.Start(sh)
	in := sh.start("run", s.URL, "--hold-connections", "5", "-z", "2s").exits(exitFailed)
	wantEqual(t, "drops", in.trial().Held.Drops, map[string]int64{"the server sent GOAWAY": 5})
	wantEqual(t, "the server's connections", s.Connections(), 5)
	wantWarning(t, in.trial(), result.ConnectionsDropped, "5 of 5")
	wantText(t, in.stderr.String(), "no connection to")
}

func TestHeldConnectionsDivideAmongShards(t *testing.T) {
	sh := newProcessShell(t)
	s := overGRPC.serve(sh, behaviour{})
	for i := range 2 {
		sh.start(s.command("run", "--hold-connections", "11", "-z", "100ms", "--threshold", "held>=100%", "--shard", strconv.Itoa(i)+"/2", "-o", strconv.Itoa(i)+".json")...).exits(exitDone)
	}
	merged := sh.start("report", "--merge", "0.json", "1.json", "-o", resultFile).exits(exitDone).result()
	wantAllHeld(t, &merged.Trials[0], 11)
	wantEqual(t, "the server's connections", s.Connections(), 11)
	wantEqual(t, "the pace", merged.Trials[0].Load.ConnectRate, 1000)
	wantEqual(t, "the threshold", merged.Thresholds[0].Passed, true)
}

func TestMemoryPerConnectionIsOverAllProcesses(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can watch a server")
	}
	sh := newProcessShell(t)
	trial := sh.run("grpc-protobuf", "--set", "processes=2", "--processes", "2", "--hold-connections", "400", "-r", "100", "-n", "10", "--threshold", "rss_per_connection>1KB")
	wantAllHeld(t, trial, 400)
	wantSuccesses(t, trial.Requests, 10)
	wantAtLeast(t, "the server's files", trial.Server.OpenFiles, 400)
	m := trial.Held.Server
	wantEqual(t, "the figure", *m.PerConnectionBytes, float64(m.HeldBytes-m.BeforeBytes)/400)
	wantAtLeast(t, "the generator's memory", trial.Held.Generator.HeldBytes, 1)

	// One process is watched, and another holds the connections.
	bystander := sh.start("serve", "http-json", "--listen", "127.0.0.1:0")
	eventually(t, "it serves", func() bool { return strings.Contains(bystander.stdout.String(), "://") })
	defer bystander.cmd.Process.Signal(os.Interrupt) //nolint:errcheck // it is killed in any case
	trial = sh.run(overGRPC.serve(sh, behaviour{}).with("--hold-connections", "200", "-z", "100ms", "--pid", strconv.Itoa(bystander.cmd.Process.Pid))...)
	wantEqual(t, "a bystander's memory", trial.Held.Server, "<nil>")
	wantWarning(t, trial, result.ProbeUnavailable, "did not serve the load")
}

func TestWhatCannotBeHeldIsRefused(t *testing.T) {
	sh := newProcessShell(t)
	address := unusedAddress(t)
	for args, words := range map[string]string{
		"run redis://@ --hold-connections 5":                             "gRPC, HTTP and WebSocket",
		"run http://@ --http 2 --hold-connections 5":                     "not for http:// on HTTP/2",
		"run http://@ --connect-rate 5":                                  "it needs hold-connections",
		"run http://@ --hold-connections 5 -c 5":                         "give a rate",
		"run http://@ --hold-connections 5 -n 5":                         "idle without a rate",
		"run http://@ --hold-connections 5 --max-connection-age 1s":      "never replaced",
		"run http://@ --hold-connections 5 --threshold p99<1s":           "there is no call",
		"run http://@ --threshold held>1%":                               "give --hold-connections",
		"run http://@ --hold-connections 1 --shard 0/2":                  "too few for 2 shards",
		"run ws://@ --hold-connections 5 -r 1 -d hi --messages 2":        "a stream ends its connection",
		"run http://@ --source-address 127.0.0.1:80":                     "without a port",
		"run http://@ --hold-connections 5 --stages 1s:concurrency=1..2": "come at a rate",
	} {
		sh.refused(exitBadInput, strings.Fields(strings.Replace(args, "@", address, 1)), words)
	}
	sh.refused(exitNotMeasured, []string{"run", "grpc://" + address, "--hold-connections", "1000", "--connect-rate", "1"}, "connection refused")
}

func TestProcessesOfAnotherRuntimeShareTheHeldConnections(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can share a port, and watch a server")
	}
	for _, name := range []string{"java-http", "rust-axum"} {
		t.Run(name, func(t *testing.T) {
			needStack(t, name, nil)
			trial := newProcessShell(t).run(name, "--set", "call=echo", "--set", "processes=2", "--processes", "2",
				"--hold-connections", "200", "--connect-timeout", "1m", "-z", "100ms")
			wantAllHeld(t, trial, 200)
			wantAtLeast(t, "the server's files", trial.Server.OpenFiles, 200)
			wantAtLeast(t, "the server's memory", trial.Held.Server.HeldBytes, 1)
		})
	}
}
