package main

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"rpclab/internal/protocol/protocoltest"
	"rpclab/internal/testserver"
)

// echoing starts a stack, and returns the arguments of a call whose response has "hello".
func (sh *shell) echoing(name string) []string {
	needStack(sh.T, name, nil)
	in := sh.start("serve", name, "--listen", "127.0.0.1:0")
	eventually(sh.T, "it serves", func() bool {
		return strings.Contains(in.stderr.String(), "Try: ") || strings.Contains(in.stdout.String(), "/echo\n") && strings.HasPrefix(name, "thrift")
	})
	if strings.HasPrefix(name, "thrift") {
		idl := inCheckout("internal/catalog/api/stack.json")
		args := []string{strings.Fields(in.stdout.String())[1], "--thrift", idl, "-d", `{"request": {"message": "hello"}}`}
		if name == "thrift-http-json" {
			args = append(args, "--codec", "json")
		}
		return args
	}
	_, line, _ := strings.Cut(in.stderr.String(), "Try: rpclab call ")
	line, _, _ = strings.Cut(line, "\n")
	args, err := shellquote.Split(line)
	if err != nil {
		sh.Fatal(err)
	}
	if strings.Contains(in.stderr.String(), "--proto") {
		proto := inCheckout("internal/catalog/api/stack.proto")
		args = append(args, "--proto", proto)
	}
	return args
}

func TestEveryProtocolCountsASpoiledResponseAsOneFailure(t *testing.T) {
	for _, name := range []string{
		"grpc-protobuf", "grpc-web", "connect", "http-json", "http2-json", "graphql", "thrift-binary", "thrift-http-json",
		"netrpc", "netrpc-http", "websocket-json", "mqtt-json", "redis",
	} {
		t.Run(name, func(t *testing.T) {
			sh := newProcessShell(t)
			var call []string
			if name == "redis" {
				call = []string{"redis://" + protocoltest.Program(t, "redis-server", func(port string) []string {
					return []string{"--bind", "127.0.0.1", "--port", port, "--save", ""}
				}), "-d", "ECHO hello"}
			} else {
				call = sh.echoing(name)
			}
			server := strings.Split(call[0], "/")[2]
			args := func(s *testserver.Saboteur, timeout string) []string {
				s.Server, s.Marker = server, "hello"
				return slices.Concat([]string{"run"}, call, []string{"--address", s.Start(t), "-c", "1", "-n", "5", "-t", timeout, "--connect-timeout", "1m"})
			}
			wantSuccesses(t, sh.start(args(&testserver.Saboteur{Dribble: true}, "1m")...).exits(exitDone).trial().Requests, 5)

			for what, fault := range testserver.Faults {
				s := &testserver.Saboteur{Fault: fault, Nth: 3}
				if what != "silence" {
					got := sh.start(args(s, "1m")...).exits(exitDone).trial().Requests
					wantEqual(t, what+": successes, failures and whole responses", []int64{got.OK, got.Failed, s.Whole()}, []int{4, 1, 4})
					continue
				}
				// On a busy machine a sound call may time out too, and a shared connection stays silent.
				in := sh.start(args(s, "300ms")...)
				in.wait()
				if got := in.trial().Requests; got.OK > s.Whole() || got.OK == 5 || got.Due() != 5 {
					t.Errorf("silence: %+v, of %d whole responses", got, s.Whole())
				}
			}
		})
	}
}

func TestQUICOutlastsSpoiledDatagramsAndCountsSilence(t *testing.T) {
	for name, start := range map[string]func(*testing.T) (*quicServer, []string){
		"HTTP/3": func(t *testing.T) (*quicServer, []string) {
			s := startHTTP3(t, nil, func(_ int64, w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
			return s, s.http3("/")
		},
		"WebTransport": func(t *testing.T) (*quicServer, []string) {
			s := startWebTransport(t)
			return s, []string{"webtransport://" + s.address + "/lines", "--cacert", s.caCert}
		},
	} {
		t.Run(name, func(t *testing.T) {
			sh := newProcessShell(t)
			server, call := start(t)
			run := func(timeout string, spoil func([]byte) [][]byte) *invocation {
				return sh.start(slices.Concat([]string{"run"}, call, []string{
					"--address", testserver.SpoilDatagrams(t, server.address, spoil), "-d", "hello", "--expect-text", "hello",
					"-c", "1", "--connections", "1", "-n", "12", "-t", timeout, "--connect-timeout", "1m",
				})...)
			}
			count := 0
			trial := run("1m", func(datagram []byte) [][]byte {
				garbled := bytes.Clone(datagram)
				garbled[len(garbled)-1]++
				count++
				return [][][]byte{{datagram, datagram}, {garbled, datagram}, {datagram[:len(datagram)/2], datagram}, {datagram}, nil}[count%5]
			}).exits(exitDone).trial()
			wantSuccesses(t, trial.Requests, 12)
			wantEqual(t, "the server's count", server.calls.Swap(0), 12)

			in := run("300ms", func(datagram []byte) [][]byte {
				if server.calls.Load() > 9 {
					return nil
				}
				return [][]byte{datagram}
			})
			in.wait()
			// On a busy machine a sound call may time out too.
			if got := in.trial(); got.Requests.OK > 9 || got.Requests.Due() != 12 || got.Statuses["timeout"] != got.Requests.Failed {
				t.Errorf("silence: %+v, as %v", got.Requests, got.Statuses)
			}
		})
	}
}
