package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"rpclab/internal/compat/ghz"
	"rpclab/internal/testserver"
)

// ghzLine is a command in clear text, with a JSON report.
func ghzLine(host, method string, flags ...string) []string {
	return slices.Concat([]string{"ghz", "--insecure", "-O", "json", "--call", "test.Echo." + method}, flags, []string{host})
}

func (in *invocation) ghzReport() (r ghz.Report) {
	in.Helper()
	if err := json.Unmarshal([]byte(in.stdout.String()), &r); err != nil {
		in.Fatal(err)
	}
	return r
}

func (sh *shell) ghz(s *testserver.Server, method string, flags ...string) *invocation {
	sh.Helper()
	return sh.start(ghzLine(s.Address, method, flags...)...).exits(exitDone)
}

func messagesOf(s *testserver.Server) (all [][]string) {
	for _, call := range s.Seen() {
		all = append(all, call.Messages)
	}
	return all
}

func pause(length time.Duration) testserver.GRPC {
	return testserver.GRPC{Before: func(context.Context, testserver.Call) error { time.Sleep(length); return nil }}
}

func TestGhzDefaults(t *testing.T) {
	sh, s := newShell(t), testserver.GRPC{NoReflection: true}.Start(t)
	in := sh.start("ghz", "--insecure", "--proto", sh.write("api/echo.proto", testserver.Proto), "--call", "test.Echo/Unary", s.Address).exits(exitDone)
	wantText(t, in.stdout.String(), "  Count:\t200\n", "[OK]   200 responses")
	wantEqual(t, "calls and connections", []int64{s.Calls(), s.Connections()}, []int64{200, 1})
}

func TestGhzTemplatesAndMetadata(t *testing.T) {
	sh, s := newShell(t), testserver.GRPC{}.Start(t)
	sh.stdin = `[{"id": 9007199254740993}, {"text": "{{.MethodName}} {{add .RequestNumber 10}}"}]`
	r := sh.ghz(s, "Unary", "-n3", "-c=1", "-d", "@", "-e", "-t", "0", "--cpus", "1", "--disable-template-functions", "--authority", "shop.test",
		"-m", `{"Number": "{{.RequestNumber}}", "trace-bin": "aGk="}`).ghzReport()
	wantEqual(t, "messages", messagesOf(s), `[[{"id":"9007199254740993"}] [{"text":"Unary 11"}] [{"id":"9007199254740993"}]]`)
	last := s.Seen()[2]
	wantEqual(t, "metadata", []string{last.Header.Get("number"), last.Header.Get("trace-bin"), last.Header.Get("grpc-accept-encoding"), last.Authority}, "[2 hi gzip shop.test]")
	wantEqual(t, "the timeout", last.Timeout, time.Duration(0))
	wantEqual(t, "rows and the reason", fmt.Sprint(len(r.Details), r.EndReason), "3normal")

	sh.ghz(s, "Unary", "-n1", `-d={"text": "{{x}}"}`, "--disable-template-data")
	wantEqual(t, "without templates", s.Seen()[3].Messages, `[{"text":"{{x}}"}]`)
}

func TestGhzBinaryData(t *testing.T) {
	sh, s := newShell(t), testserver.GRPC{}.Start(t)
	sh.stdin = "\x12\x02{{"
	sh.ghz(s, "Unary", "-n1", "-b")
	sh.ghz(s, "Upload", "-n1", "-B", sh.write("two.bin", "\x02\x08\x07\x02\x08\x09"))
	wantEqual(t, "messages", messagesOf(s), `[[{"text":"{{"}] [{"id":"7"} {"id":"9"}]]`)
}

func TestGhzStreams(t *testing.T) {
	const three = `-d=[{"id":1},{"id":2},{"id":3}]`
	for name, c := range map[string]struct{ method, flags, sent, note string }{
		"an array is sent once":     {"Upload", three, "123", ""},
		"a count cuts it":           {"Chat", three + " --stream-call-count 2", "12", ""},
		"a count repeats it":        {"Upload", three + " --stream-call-count 5", "12312", ""},
		"a duration cuts it":        {"Chat", three + " --stream-interval 1h --stream-call-duration 1s", "1", ""},
		"a duration is only a cap":  {"Upload", three + " --stream-interval 1ms --stream-call-duration 1h", "123", "--stream-call-duration has no effect"},
		"a count within a duration": {"Chat", three + " --stream-call-count 4 --stream-call-duration 1h", "1231", ""},
		"one message is sent once":  {"Chat", `-d={"id":1} --stream-interval 1ms --stream-call-duration 1h`, "1", ""},
		"no messages":               {"Upload", "-d=[] --stream-call-count 2", "", "--stream-call-count has no effect"},
		"a unary method":            {"Unary", three + " --stream-call-count 2", "1", "--stream-call-count has no effect on a unary method"},
		"a server's, by count":      {"Download", `-d={"count":2000000000} --stream-call-count 3`, "2000000000", ""},
		"a server's, by duration":   {"Download", `-d={"count":2000000000} --stream-call-duration 500ms`, "2000000000", ""},
	} {
		t.Run(name, func(t *testing.T) {
			sh, s := newProcessShell(t), testserver.GRPC{}.Start(t)
			in := sh.ghz(s, c.method, strings.Fields("-n 1 "+c.flags)...)
			wantEqual(t, "statuses", in.ghzReport().Statuses, "map[OK:1]")
			digits := strings.FieldsFunc(fmt.Sprint(messagesOf(s)), func(r rune) bool { return r < '0' || r > '9' })
			wantEqual(t, "sent", strings.Join(digits, ""), c.sent)
			wantText(t, in.stderr.String(), c.note)
		})
	}
}

func TestGhzTimedStreamHasFreshMessages(t *testing.T) {
	sh, s := newProcessShell(t), testserver.GRPC{}.Start(t)
	sh.ghz(s, "Chat", "-n1", `-d={"text": "{{.UUID}}"}`, "--stream-dynamic-messages", "--stream-interval", "50ms", "--stream-call-duration", "1s")
	sent := s.Seen()[0].Messages
	wantAtLeast(t, "messages", len(sent), 2)
	wantEqual(t, "distinct messages", len(slices.Compact(slices.Sorted(slices.Values(sent)))), len(sent))
}

func TestGhzTimedRunFailsNoCall(t *testing.T) {
	sh, s := newShell(t), pause(200*time.Millisecond).Start(t)
	r := sh.ghz(s, "Unary", "-z", "300ms", "-c", "5").ghzReport()
	wantEqual(t, "statuses", r.Statuses, map[string]int64{"OK": s.Calls()})
	wantEqual(t, "the reason", r.EndReason, "timeout")
}

func TestGhzRateKeepsToTheConcurrency(t *testing.T) {
	var inFlight atomic.Int64
	sh := newShell(t)
	s := testserver.GRPC{Before: func(context.Context, testserver.Call) error {
		if n := inFlight.Add(1); n > 2 {
			t.Errorf("%d calls are in flight", n)
		}
		time.Sleep(10 * time.Millisecond)
		inFlight.Add(-1)
		return nil
	}}.Start(t)
	sh.ghz(s, "Unary", "-c", "2", "-n", "60", "--load-schedule", "step", "--load-start", "100", "--load-step", "400", "--load-step-duration", "100ms")
	wantEqual(t, "calls", s.Calls(), 60)
}

func TestGhzShowsUnsentCalls(t *testing.T) {
	stuck := testserver.GRPC{Options: []grpc.ServerOption{grpc.MaxConcurrentStreams(1)}, Before: pause(time.Second).Before}
	sh, s := newShell(t), stuck.Start(t)
	in := sh.ghz(s, "Unary", "-n", "5", "-t", "200ms")
	r := in.ghzReport()
	wantEqual(t, "the count and the sums", []int64{r.Count, sum(r.Statuses), sum(r.Errors)}, "[5 5 5]")
	wantAtLeast(t, "unsent", r.Statuses["Unsent"], 1)
	wantText(t, in.stderr.String(), "never sent")
}

func TestGhzFailuresExitZeroAndStayText(t *testing.T) {
	sh := newShell(t)
	s := testserver.GRPC{Before: func(_ context.Context, call testserver.Call) error {
		return status.Error(codes.PermissionDenied, "=cmd\x1b[2J "+call.Header.Get("authorization"))
	}}.Start(t)
	for _, format := range []string{"summary", "csv", "pretty"} {
		in := sh.ghz(s, "Unary", "-n", "4", "--skipFirst", "1", "-O", format, "-o", "out", "-m", `{"authorization": "Bearer hunter2"}`)
		out := in.stdout.String() + in.stderr.String() + sh.read("out")
		wantText(t, out, "4 of 4 calls failed", "rpc error: code = PermissionDenied desc = =cmd")
		if strings.Contains(out, "hunter2") || strings.Contains(out, "\x1b") || in.stdout.String() != "" {
			t.Errorf("%s: %q", format, out)
		}
	}
}

func TestGhzTLS(t *testing.T) {
	sh, certificates := newShell(t), testserver.NewCertificates(t)
	s := testserver.GRPC{TLS: certificates.Mutual}.Start(t)
	client := []string{"--no-insecure", "-n1", "--cert", certificates.ClientCert, "--key", certificates.ClientKey}
	sh.refused(exitNotMeasured, ghzLine(s.Address, "Unary"), "leave out --insecure")
	sh.refused(exitNotMeasured, ghzLine(s.Address, "Unary", client...), "--skipTLS")
	sh.ghz(s, "Unary", append(client, "--skipTLS")...)
	sh.ghz(s, "Unary", append(client, "--cacert", certificates.CACert, "--cname", testserver.Name)...)
	wantEqual(t, "the authority", s.Seen()[1].Authority, testserver.Name)
}

func TestGhzReflectMetadata(t *testing.T) {
	guard := grpc.StreamInterceptor(func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		if has := metadata.ValueFromIncomingContext(stream.Context(), "key") != nil; has != strings.Contains(info.FullMethod, "reflection") {
			return status.Error(codes.Unauthenticated, "")
		}
		return next(server, stream)
	})
	sh := newShell(t)
	s := testserver.GRPC{Options: []grpc.ServerOption{guard}}.Start(t)
	sh.refused(exitBadInput, ghzLine(s.Address, "Unary"), "--reflect-metadata")
	wantEqual(t, "statuses", sh.ghz(s, "Unary", "-n1", "--reflect-metadata", `{"key": "k"}`).ghzReport().Statuses, "map[OK:1]")
}

func TestGhzRoundRobin(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs 127.0.0.2")
	}
	sh, first := newShell(t), testserver.GRPC{}.Start(t)
	_, port, _ := net.SplitHostPort(first.Address)
	second := testserver.GRPC{Address: "127.0.0.2:" + port}.Start(t)
	sh.serveDNS(func() byte { return 2 })
	// At a rate each worker has calls of its own. Without one, the first to run could send them all.
	sh.start(ghzLine("dns:///shop.test:"+port, "Unary", "--lb-strategy", "round_robin", "--rps", "200", "-n", "20")...).exits(exitDone)
	wantAtLeast(t, "each address's calls", min(first.Calls(), second.Calls()), 1)
}

func TestGhzRefusesBeforeAnyLoad(t *testing.T) {
	sh, s := newShell(t), testserver.GRPC{}.Start(t)
	sh.refused(exitBadInput, ghzLine(s.Address, "Unary", "-o", "none/out.json"), "does not exist")
	sh.refused(exitBadInput, ghzLine(s.Address, "Unary", "-O", "prometheus"), "prometheus", "json")
	sh.refused(exitBadInput, ghzLine(s.Address, "Unary", "--qps", "5"), "--qps")
	wantEqual(t, "calls", s.Calls(), 0)
}

func TestGhzReportsWhenInterrupted(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent an interrupt")
	}
	sh, s := newProcessShell(t), testserver.GRPC{}.Start(t)
	in := sh.start(ghzLine(s.Address, "Unary", "-z", "2m", "-r", "50")...)
	eventually(t, "a call arrives", func() bool { return s.Calls() > 0 })
	if err := in.cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "the reason", in.exits(exitInterrupted).ghzReport().EndReason, "cancel")
}

func TestGhzAdvisesItsOwnFlagsAndQuotesTheUsersText(t *testing.T) {
	sh := newShell(t)
	const name = "api -Internal.proto"
	sh.write(name, `syntax = "proto3"; package test; import "lost.proto"; service Echo { rpc Unary(Lost) returns (Lost); }`)
	sh.refused(exitBadInput, ghzLine("127.0.0.1:1", "Unary", "--proto", name), name, "give the root with -i")

	slow := overGRPC.serve(sh, behaviour{handle: func(context.Context, testserver.Call) error {
		time.Sleep(20 * time.Millisecond)
		return nil
	}})
	in := sh.start(ghzLine(slow.Address, "Unary", "-c", "1", "--rps", "1000", "-n", "10")...).exits(exitDone)
	wantText(t, in.stderr.String(), "Raise --concurrency or give --async")
}
