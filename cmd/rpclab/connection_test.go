package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"rpclab/internal/testserver"
	"rpclab/result"
)

// needsLoopback skips a test on a machine that lacks the address.
func needsLoopback(t *testing.T, host string) {
	listener, err := net.Listen("tcp", host+":0")
	if err != nil {
		t.Skip(err)
	}
	listener.Close()
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

func TestLocalhostOnOnlyOneFamily(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "[::1]"} {
		t.Run(host, func(t *testing.T) {
			needsLoopback(t, host)
			overEach(t, newShell, clearText, func(sh *shell, tr transport) {
				server := tr.serve(sh, behaviour{address: host + ":0"})
				server.target[0] = strings.Replace(server.target[0], host, "localhost", 1)
				in := sh.start(server.command("run", "-n", "9")...).exits(exitDone)
				wantSuccesses(sh.T, in.trial().Requests, 9)
				wantEqual(sh.T, "warned of a failed connection", in.trial().Warned(result.ConnectFailed), false)
				wantText(sh.T, in.stdout.String(), server.Address)
			})
		})
	}
}

func TestHostHeaderAndAuthority(t *testing.T) {
	overEach(t, newProcessShell, allTransports, func(sh *shell, tr transport) {
		server := tr.serve(sh, behaviour{})
		for i, flags := range [][]string{{"-H", "Host: " + testserver.Name}, {"--authority", testserver.Name}} {
			sh.run(append(server.with("-n", "1"), flags...)...)
			wantEqual(sh.T, flags[0], server.Seen()[i].Authority, testserver.Name)
		}
	})
}

func TestLoadIsSpreadOverAddresses(t *testing.T) {
	overEach(t, newProcessShell, clearText, func(sh *shell, tr transport) {
		one, other := tr.serve(sh, behaviour{}), tr.serve(sh, behaviour{})
		trial := sh.run(one.with("--address", one.Address+","+other.Address, "-r", "500", "-n", "100")...)
		for _, server := range []served{one, other} {
			wantEqual(sh.T, "calls to "+server.Address, trial.Addresses[server.Address].Requests, server.Calls())
			wantAtLeast(sh.T, "calls to "+server.Address, server.Calls(), 10)
		}
	})
}

func TestLightLoadReachesEveryAddress(t *testing.T) {
	overEach(t, newProcessShell, clearText, func(sh *shell, tr transport) {
		one, other := tr.serve(sh, behaviour{}), tr.serve(sh, behaviour{})
		for _, load := range [][]string{{"-r", "50"}, {"-c", "1"}, {"--stages", "1h:concurrency=1"}} {
			trial := sh.run(one.with(append(load, "--address", one.Address+","+other.Address, "-n", "10")...)...)
			for _, server := range []served{one, other} {
				wantAtLeast(sh.T, fmt.Sprint("calls to each address with ", load), trial.Addresses[server.Address].Requests, 2)
			}
		}
	})
}

func TestAddressThatIsDownIsWarnedOf(t *testing.T) {
	sh := newShell(t)
	server, down := overGRPC.serve(sh, behaviour{}), unusedAddress(t)
	trial := sh.run(server.with("--address", down+","+server.Address, "-n", "20")...)
	wantSuccesses(t, trial.Requests, 20)
	wantWarning(t, trial, result.ConnectFailed, down)
}

func TestNameThatGainsAnAddress(t *testing.T) {
	needsLoopback(t, "127.0.0.2")
	overEach(t, newProcessShell, clearText, func(sh *shell, tr transport) {
		first := tr.serve(sh, behaviour{})
		second := tr.serve(sh, behaviour{address: "127.0.0.2:" + portOf(first.Address)})
		var added atomic.Int32
		sh.serveDNS(func() byte { return 1 + byte(added.Load()) })
		first.target[0] = strings.Replace(first.target[0], "127.0.0.1", testserver.Name, 1)
		sh.start(first.command("run", "-r", "200", "-z", "1h", "--resolve-every", "50ms")...)
		eventually(sh.T, "the load has begun", func() bool { return first.Calls() > 10 })
		added.Store(1)
		eventually(sh.T, "the new address has load", func() bool { return second.Calls() > 10 })
	})
}

func TestUnixSocket(t *testing.T) {
	overEach(t, newShell, allTransports, func(sh *shell, tr transport) {
		dir, err := os.MkdirTemp("", "") // the test's own is too long for a socket
		if err != nil {
			sh.Fatal(err)
		}
		defer os.RemoveAll(dir)
		server := tr.serve(sh, behaviour{address: "unix:" + filepath.Join(dir, "s")})
		wantSuccesses(sh.T, sh.run(server.with("--address", server.Address, "-n", "20", "-c", "4")...).Requests, 20)
		wantEqual(sh.T, "calls at the server", server.Calls(), 20)
	})
}

func TestPlanForetellsTheConnections(t *testing.T) {
	overEach(t, newShell, clearText, func(sh *shell, tr transport) {
		load := tr.serve(sh, behaviour{}).command("run", "-c", "9", "-n", "20")
		line := fmt.Sprintf("Connections %d ", sh.start(load...).exits(exitDone).trial().Connections.Opened)
		printed := sh.start(append(load, "--dry-run")...).exits(exitDone).stdout.String()
		wantText(sh.T, strings.Join(strings.Fields(printed), " "), line)
	})
}

func TestConnectionReuse(t *testing.T) {
	overEach(t, newShell, clearText, func(sh *shell, tr transport) {
		for limit, reuse := range map[string]float64{"0": 0.95, "5": 0.8, "1": 0} {
			trial := sh.run(tr.serve(sh, behaviour{}).with("-c", "1", "-n", "20", "--max-connection-calls", limit)...)
			wantSuccesses(sh.T, trial.Requests, 20)
			wantEqual(sh.T, "reuse with a limit of "+limit, *trial.Connections.Reuse, reuse)
		}
	})
}

func TestConnectionsAreReplacedAtTheirAge(t *testing.T) {
	overEach(t, newProcessShell, clearText, func(sh *shell, tr transport) {
		server := tr.serve(sh, behaviour{})
		trial := sh.run(server.with("-c", "1", "--think", "20ms", "-n", "15", "--max-connection-age", "50ms")...)
		wantSuccesses(sh.T, trial.Requests, 15)
		wantAtLeast(sh.T, "connections", trial.Connections.Opened, 3)
	})
}

func TestMutualTLS(t *testing.T) {
	overEach(t, newShell, overTLS, func(sh *shell, tr transport) {
		server := tr.serve(sh, behaviour{mutual: true})
		trial := sh.run(server.with("--cert", server.certificates.ClientCert, "--key", server.certificates.ClientKey, "-n", "5")...)
		wantSuccesses(sh.T, trial.Requests, 5)
	})
}

func TestSkipVerify(t *testing.T) {
	sh := newShell(t)
	wantSuccesses(t, sh.run(overTLS[0].serve(sh, behaviour{}).target[0], "--skip-verify", "-n", "1").Requests, 1)
}

func TestTLSSessionsResumeOnlyIfAsked(t *testing.T) {
	overEach(t, newProcessShell, overTLS, func(sh *shell, tr transport) {
		load := tr.serve(sh, behaviour{}).with("-c", "1", "-n", "6", "--max-connection-calls", "1")
		wantEqual(sh.T, "resumed by default", sh.run(load...).Connections.Resumed, 0)
		wantAtLeast(sh.T, "resumed", sh.run(append(load, "--resume-tls")...).Connections.Resumed, 3)
	})
}
