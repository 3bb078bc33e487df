package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"rpclab/internal/testserver"
)

func TestServerSeesTheDeadline(t *testing.T) {
	sh := newShell(t)
	server := overGRPC.serve(sh, taking(200*time.Millisecond))
	// The second call is due at once, but waits for the first.
	sh.run(server.with("-n", "2", "-r", "1000", "--max-in-flight", "1", "-t", "5m")...)
	for i, maximum := range []time.Duration{5 * time.Minute, 5*time.Minute - 190*time.Millisecond} {
		if got := server.Seen()[i].Timeout; got > maximum || got < maximum-patience {
			t.Errorf("call %d had %v left, want just under %v", i+1, got, maximum)
		}
	}
}

func TestBinaryMetadataPaddedOrNot(t *testing.T) {
	sh := newShell(t)
	server := overGRPC.serve(sh, behaviour{})
	sh.run(server.with("-n", "1", "-H", "padded-bin: AP8=", "-H", "bare-bin: AP8", "-H", "drawn-bin: {{randomBytes 4}}")...)
	header := server.Seen()[0].Header
	wantEqual(t, "padded", header.Get("padded-bin"), "\x00\xff")
	wantEqual(t, "bare", header.Get("bare-bin"), "\x00\xff")
	wantEqual(t, "bytes drawn", len(header.Get("drawn-bin")), 4)
}

func TestGzipBothWays(t *testing.T) {
	sh := newShell(t)
	server := overGRPC.serve(sh, behaviour{})
	text := strings.Repeat("z", 50_000)
	for _, id := range []string{"1", "{{randomInt 1 2}}"} {
		trial := sh.run(server.with("--gzip", "-n", "3", "-d", `{"id":`+id+`,"text":"`+text+`"}`, "--expect-field", "id=1")...)
		wantSuccesses(t, trial.Requests, 3)
		wantEqual(t, "message", lastBody(server.Server), `{"id":"1","text":"`+text+`"}`)
		if trial.Bytes.Sent > 10_000 || trial.Bytes.Received > 10_000 {
			t.Errorf("not compressed: %+v", trial.Bytes)
		}
	}
}

func TestKeepalivePingsReachTheServer(t *testing.T) {
	sh := newProcessShell(t)
	// This server allows no such pings, and its complaint is the proof that they came.
	strict := grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Hour})
	server := testserver.GRPC{Options: []grpc.ServerOption{strict}, After: staySilent}.Start(t)
	in := sh.start("run", server.URL+testserver.Download, "-n", "1", "--hold", "1h", "--keepalive", "20ms").exits(exitFailed)
	wantText(t, in.stdout.String(), "too_many_pings")
}

func TestSmallWindowsStillCarryLargeResponses(t *testing.T) {
	sh := newShell(t)
	server := overGRPC.serve(sh, behaviour{})
	load := server.with("-n", "2", "-t", "1m", "-d", `{"text": "{{randomString 200000}}"}`)
	roomy := sh.run(load...)
	tight := sh.run(append(load, "--stream-window", "1KB", "--connection-window", "64KiB")...)
	wantSuccesses(t, tight.Requests, 2)
	wantAtLeast(t, "bytes spent on window updates", tight.Bytes.Sent-roomy.Bytes.Sent, 2000)
}

// pythonLike refuses to look up a method as a symbol.
type pythonLike struct{ grpc.ServerStream }

func (s pythonLike) RecvMsg(m any) error {
	err := s.ServerStream.RecvMsg(m)
	if request, ok := m.(*reflectionpb.ServerReflectionRequest); ok && strings.HasPrefix(request.GetFileContainingSymbol(), "test.Echo.") {
		return status.Error(codes.NotFound, "not found")
	}
	return err
}

func intercepting(interceptor grpc.StreamServerInterceptor) testserver.GRPC {
	return testserver.GRPC{Options: []grpc.ServerOption{grpc.StreamInterceptor(interceptor)}}
}

func TestReflectionThatKnowsNoMethodAsASymbol(t *testing.T) {
	sh := newShell(t)
	server := intercepting(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		return next(service, pythonLike{stream})
	}).Start(t)
	wantSuccesses(t, sh.run(server.URL+testserver.Unary, "-n", "1").Requests, 1)
}

func TestHeadersReachReflection(t *testing.T) {
	sh := newProcessShell(t)
	server := intercepting(func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		if info.FullMethod != testserver.Unary && metadata.ValueFromIncomingContext(stream.Context(), "ticket") == nil {
			return status.Error(codes.Unauthenticated, "")
		}
		return next(service, stream)
	}).Start(t)
	url := server.URL + testserver.Unary
	sh.refused(exitBadInput, []string{"run", url}, "UNAUTHENTICATED", "-H")
	wantSuccesses(t, sh.run(url, "-n", "1", "-H", "ticket: 1").Requests, 1)
	sh.start("call", url, "--reflect-header", "ticket: 1").exits(exitDone)
	wantEqual(t, "a header for reflection, on the call", server.Seen()[1].Header.Get("ticket"), "")
}

// staySilent keeps a stream open until the client ends it.
func staySilent(ctx context.Context, _ testserver.Call) error {
	<-ctx.Done()
	return nil
}
