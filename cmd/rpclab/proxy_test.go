package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"rpclab/internal/deploy/proxy"
	"rpclab/internal/deploy/relay"
	"rpclab/internal/testserver"
	"rpclab/result"
)

// needProxy also gives rpclab a temporary folder of the test's own, which must be empty at its end.
func (sh *shell) needProxy(name string) {
	if name == relay.Name {
		return
	}
	if _, err := exec.LookPath(name); err != nil && os.Getenv("CI") == "true" {
		sh.Fatal(err)
	} else if err != nil {
		sh.Skip(err)
	}
	temporary := filepath.Join(sh.dir, `odd "name; {a}`)
	if err := os.Mkdir(temporary, 0o700); err != nil {
		sh.Fatal(err)
	}
	sh.env = append(sh.env, "TMPDIR="+temporary)
	sh.Cleanup(func() {
		left, _ := os.ReadDir(temporary)
		wantEqual(sh.T, "temporary files", len(left), 0)
		wantEqual(sh.T, "processes left", processesIn(temporary), []string{})
	})
}

// processesIn lists, on Linux, the processes that work in a folder under dir.
func processesIn(dir string) []string {
	all, _ := filepath.Glob("/proc/[0-9]*")
	return slices.DeleteFunc(all, func(process string) bool {
		cwd, _ := os.Readlink(process + "/cwd")
		return !strings.HasPrefix(cwd, dir+"/")
	})
}

// listeners returns the addresses on which those processes listen, as /proc writes them.
func listeners(processes []string) (addresses []string) {
	sockets := map[string]bool{}
	for _, process := range processes {
		files, _ := filepath.Glob(process + "/fd/*")
		for _, file := range files {
			socket, _ := os.Readlink(file)
			sockets[socket] = true
		}
	}
	for _, name := range []string{"tcp", "tcp6", "udp", "udp6"} {
		table, _ := os.ReadFile("/proc/net/" + name)
		for line := range strings.Lines(string(table)) {
			if f := strings.Fields(line); strings.HasSuffix(f[2], ":0000") && sockets["socket:["+f[9]+"]"] {
				addresses = append(addresses, f[1])
			}
		}
	}
	return addresses
}

// viaEach runs a test for each proxy and each case.
func viaEach[T any](t *testing.T, cases []T, test func(sh *shell, via string, c T)) {
	for _, p := range proxy.Programs {
		for _, c := range cases {
			t.Run(p.Name+" "+strings.ReplaceAll(fmt.Sprint(c), "/", ""), func(t *testing.T) {
				sh := newProcessShell(t)
				sh.needProxy(p.Name)
				test(sh, p.Name, c)
			})
		}
	}
}

func TestProxyCarriesEveryCall(t *testing.T) {
	viaEach(t, allTransports, func(sh *shell, via string, tr transport) {
		listening := make(chan []string, 1)
		server := tr.serve(sh, behaviour{mutual: true, handle: func(_ context.Context, call testserver.Call) error {
			if call.Number == 1 {
				listening <- listeners(processesIn(sh.dir + `/odd "name; {a}`))
			}
			return nil
		}})
		const calls = 1100 // nginx closes a connection after 1,000 by default
		flags := []string{"--via", via, "-c", "4", "--connections", "1", "-n", fmt.Sprint(calls), "-d", `{"id":7}`, "-H", "x_user: 7", "--authority", testserver.Name + ":81"}
		if tr.secure {
			flags = append(flags, "--cert", server.certificates.ClientCert, "--key", server.certificates.ClientKey)
		}
		trial := sh.run(server.with(flags...)...)
		wantSuccesses(sh.T, trial.Requests, calls)
		wantEqual(sh.T, "calls at the server", server.Calls(), calls)
		wantEqual(sh.T, "protocol", trial.Protocol, tr)
		wantEqual(sh.T, "connections", trial.Connections.Opened, 1)
		wantEqual(sh.T, "calls that passed the proxy by", trial.Addresses[server.Address].Requests, 0)
		wantAtLeast(sh.T, "calls for each of the server's connections", calls/server.Connections(), 20)
		wantEqual(sh.T, "host", server.Seen()[0].Authority, testserver.Name+":81")
		wantEqual(sh.T, "header", server.Seen()[0].Header.Get("x_user"), "7")
		if runtime.GOOS != "linux" {
			return
		}
		wantAtLeast(sh.T, "the proxy's memory", trial.Services[via].RSSPeakBytes, 1)
		addresses := <-listening
		wantAtLeast(sh.T, "listeners", len(addresses), 1)
		wantEqual(sh.T, "listeners beyond loopback", slices.DeleteFunc(addresses, func(a string) bool { return strings.HasPrefix(a, "0100007F:") }), []string{})
	})
}

func TestProxyCarriesLargeBodies(t *testing.T) {
	viaEach(t, []transport{overTLS[1]}, func(sh *shell, via string, tr transport) {
		server := tr.serve(sh, taking(0))
		body := strings.Repeat("a", 3<<20) + "z"
		trial := sh.run(server.with("--via", via, "-n", "2", "-D", sh.write("body", body), "--expect-text", "az")...)
		wantSuccesses(sh.T, trial.Requests, 2)
		wantAtLeast(sh.T, "bytes received", trial.Bytes.Received, 6<<20)
	})
}

func TestCallThroughAProxy(t *testing.T) {
	viaEach(t, []transport{overGRPC}, func(sh *shell, via string, tr transport) {
		in := sh.start(tr.serve(sh, behaviour{}).command("call", "--via", via, "-d", `{"id":4711}`)...).exits(exitDone)
		wantText(sh.T, in.stdout.String(), "4711")
	})
}

func TestProxyCarriesStreamsAndOtherProtocols(t *testing.T) {
	viaEach(t, []string{"grpc-protobuf --set call=bidi-stream --messages 5 --max-unanswered 1 --size 100KB --replicas 2", "connect", "websocket-json"},
		func(sh *shell, via, target string) {
			trial := sh.run(append(strings.Fields(target), "--via", via, "-c", "2", "-n", "4")...)
			wantSuccesses(sh.T, trial.Requests, 4)
			if trial.Proxy.Replicas != nil {
				wantEqual(sh.T, "messages", trial.Stream.Received, 20)
				wantEqual(sh.T, "streams by copy", okByReplica(sh.T, trial), []int{2, 2})
			}
		})
}

// okByReplica also checks that the copies add up to the whole.
func okByReplica(t *testing.T, trial *result.Trial) (counts []int64) {
	t.Helper()
	var ok int64
	var cpuS float64
	for _, c := range trial.Proxy.Replicas {
		counts, ok = append(counts, c.OK), ok+c.OK
		if runtime.GOOS == "linux" {
			cpuS += c.Process.CPUUserS
		}
	}
	wantEqual(t, "successes of all copies", ok, trial.Requests.OK)
	if runtime.GOOS == "linux" {
		wantEqual(t, "CPU of all copies", cpuS, trial.Server.CPUUserS)
	}
	return counts
}

const startedFixture = `
start: ["${env.SELF}", fixture, --port, "${port}"]
url: http://127.0.0.1:${port}/
`

func TestBalances(t *testing.T) {
	viaEach(t, proxy.Balances, func(sh *shell, via, balance string) {
		args := []string{"run", sh.write("s.yaml", startedFixture), "--via", via, "--replicas", "2", "--balance", balance, "-c", "1", "-n", "40"}
		if via == "traefik" && balance == proxy.LeastConnections {
			sh.refused(exitBadInput, args, "traefik cannot balance by least-connections")
			return
		}
		if balance == proxy.Weighted {
			args = append(args, "--weights", "3,1")
		}
		in := sh.start(args...).exits(exitDone)
		wantSuccesses(sh.T, in.trial().Requests, 40)
		wantEqual(sh.T, "timing", in.trial().Timing, nil)
		switch counts := okByReplica(sh.T, in.trial()); balance {
		case proxy.RoundRobin:
			wantEqual(sh.T, "calls", counts, []int{20, 20})
		case proxy.Weighted:
			wantEqual(sh.T, "calls", counts, []int{30, 10})
			wantText(sh.T, in.stdout.String(), "server-1", "75.0%")
		case proxy.AddressHash:
			wantEqual(sh.T, "the busiest copy's calls", slices.Max(counts), 40)
			wantText(sh.T, strings.Join(strings.Fields(in.stdout.String()), " "), "one generator has one address")
		}
	})
}

func TestLeastConnectionsShunsAStuckReplica(t *testing.T) {
	viaEach(t, []string{proxy.LeastConnections}, func(sh *shell, via, balance string) {
		if via == "traefik" {
			return // TestBalances has its refusal
		}
		file := sh.write("s.yaml", startedFixture+"events: [{at: 0s, kill: server-1, signal: STOP}, {at: 900ms, kill: server-1, signal: CONT}]")
		counts := okByReplica(sh.T, sh.run(file, "--via", via, "--replicas", "2", "--balance", balance, "-c", "4", "--think", "10ms", "-z", "1s"))
		wantAtLeast(sh.T, "the other copy's calls", counts[1], counts[0]+3) // in turns, they would be within 1
	})
}

func TestKilledReplicaKeepsItsMetrics(t *testing.T) {
	viaEach(t, []string{"--replicas=2", "--backup"}, func(sh *shell, via, flag string) {
		args := []string{"run", sh.write("s.yaml", startedFixture+"replicas: 1\nevents: [{at: 500ms, kill: server-1}]"), "--via", via, flag, "-r", "100", "-z", "1500ms"}
		if via == "traefik" && flag == "--backup" {
			sh.refused(exitBadInput, args, "traefik cannot keep a backup")
			return
		}
		in := sh.start(args...).exits(exitDone)
		trial := in.trial()
		counts, replicas := okByReplica(sh.T, trial), trial.Proxy.Replicas
		wantEqual(sh.T, "killed", []bool{replicas[0].Killed, replicas[1].Killed}, []bool{true, false})
		wantEqual(sh.T, "the other's failures", replicas[1].Failed, 0)
		wantAtLeast(sh.T, "the killed copy's calls", counts[0], 1)
		wantAtLeast(sh.T, "the other's calls", counts[1], 30)
		wantText(sh.T, in.stdout.String(), "server-1 (killed)")
		if flag == "--backup" {
			wantEqual(sh.T, "name", replicas[1].Name, "backup")
		}
	})
}

func TestFailuresAreCountedByReplica(t *testing.T) {
	viaEach(t, []string{"grpc-protobuf"}, func(sh *shell, via, stack string) {
		trial := sh.run(stack, "--via", via, "--replicas", "2", "--set", "slots=1", "--set", "queue=0", "--set", "delay=100ms", "-c", "8", "-n", "40",
			"--threshold", "errors<100%")
		okByReplica(sh.T, trial)
		wantAtLeast(sh.T, "rejections", trial.Statuses["RESOURCE_EXHAUSTED"], 1)
		wantEqual(sh.T, "failures", trial.Proxy.Replicas[0].Failed+trial.Proxy.Replicas[1].Failed, trial.Requests.Failed)
	})
}

func TestBackupIdlesWhileAReplicaIsUp(t *testing.T) {
	for _, via := range []string{"nginx", "haproxy", "envoy"} {
		t.Run(via, func(t *testing.T) {
			sh := newProcessShell(t)
			sh.needProxy(via)
			trial := sh.run(sh.write("s.yaml", startedFixture), "--via", via, "--replicas", "1", "--backup", "-n", "40")
			wantEqual(t, "calls", okByReplica(t, trial), []int{40, 0})
		})
	}
}

func TestOwnProxyExample(t *testing.T) {
	sh := newProcessShell(t)
	sh.needProxy("haproxy")
	file := inCheckout("examples/own-proxy/own-proxy.yaml")
	r := sh.start("compare", file, "--rounds", "1", "-r", "200", "-z", "200ms", "--warmup", "0").exits(exitDone).result()
	direct := r.Whole(result.Variant{Target: "direct"}, result.Compared...)[0]
	through := r.Whole(result.Variant{Target: "gateway"}, result.Compared...)[0]
	wantSuccesses(t, through.Requests, 40)
	wantEqual(t, "proxy", through.Proxy.Name, "gateway")
	wantAtLeast(t, "bytes that compression saved", direct.Bytes.Received-through.Bytes.Received, 1)
	if runtime.GOOS == "linux" && !slices.ContainsFunc(r.Comparisons, func(c result.Comparison) bool { return c.Metric == "total_rss" }) {
		t.Error("total_rss is not compared")
	}
	manual, _ := os.ReadFile(inCheckout("docs/proxies.md"))
	example, _ := os.ReadFile(file)
	_, keys, _ := strings.Cut(string(example), "\n")
	wantText(t, string(manual), keys)
}

func TestProxyRefusals(t *testing.T) {
	sh := newProcessShell(t)
	sh.env = append(sh.env, "PATH="+sh.dir)
	sh.write("kill.yaml", "{stack: http-json, via: nginx, replicas: 2, events: [{at: 1s, kill: server}]}")
	sh.write("fixed.yaml", "{start: [app], url: 'http://127.0.0.1:1', via: nginx, replicas: 2}")
	sh.write("deaf.yaml", "{stack: http-json, via: own, services: {own: {start: [app, '${config}'], config: 'to ${port}'}}}")
	sh.write("bare.yaml", "{stack: http-json, services: {own: {start: [app, '${config}']}}}")
	sh.write("early.yaml", "{stack: http-json, services: {own: {start: [app], build: [app, '${config}'], config: text}}}")
	sh.refused(exitBadInput, []string{"run", "early.yaml"}, "before its configuration is written")
	for args, words := range map[string]string{
		"http-json --via ngnix":                            "nginx",
		"thrift-binary --via nginx":                        "nginx before thrift://",
		"netrpc-http --via haproxy":                        "haproxy before netrpc+http://",
		"http3-json --via traefik":                         "QUIC",
		"websocket-json --via nginx --replicas 2":          "WebSocket",
		"http-json --replicas 2":                           "need a proxy",
		"http-json --via nginx --backup":                   "needs replicas",
		"http-json --via nginx --replicas 3 --weights 1,2": "2 for 3",
		"http://127.0.0.1:1 --via nginx --replicas 2":      "only a server that it starts",
		"kill.yaml": "such as server-1", "fixed.yaml": "a port of its own", "deaf.yaml": "${port.own}", "bare.yaml": "has a config",
	} {
		sh.refused(exitBadInput, append([]string{"run"}, strings.Fields(args)...), words)
	}
	sh.refused(exitNotMeasured, []string{"run", "http-json", "--via", "nginx"}, "apt install nginx")
	sh.refused(exitNotMeasured, []string{"run", "http-json", "--via", "envoy"}, "envoy is not on PATH", "github.com/envoyproxy/envoy")
	in := sh.start("compare", "proxies", "--size", "1KB", "--rounds", "1", "-n", "5", "--warmup", "0").exits(exitDone)
	wantEqual(t, "targets", in.result().Targets, []string{"direct"})
	wantText(t, in.result().Omitted["traefik"], "conda-forge traefik")
}

func TestDryRunShowsTheProxy(t *testing.T) {
	sh := newShell(t)
	sh.needProxy("nginx")
	in := sh.start("compare", "scale-out", "--dry-run").exits(exitDone)
	wantText(t, in.stdout.String(), "start server-4", "start nginx", "nginx, round-robin", "KILL server-4")
}
