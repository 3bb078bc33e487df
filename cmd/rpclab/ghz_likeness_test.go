package main

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"rpclab/internal/testserver"
)

func untilCancelled(ctx context.Context, _ testserver.Call) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestGhzTakesLooseJSONAndOffersGzip(t *testing.T) {
	sh, s := newShell(t), testserver.GRPC{}.Start(t)
	data := `{"id": "007", "text": ["a", "b"]}`
	sh.ghz(s, "Unary", "-n1", "-d", data, "--disable-template-data")
	sh.ghz(s, "Unary", "-n1", "-d", `{"text": "{{.WorkerID}}"}`, "--name", "nightly")
	wantEqual(t, "the message", s.Seen()[0].Messages, `[{"id":"7","text":"b"}]`)
	wantEqual(t, "the offer", s.Seen()[0].Header.Get("grpc-accept-encoding"), "gzip")
	wantText(t, s.Seen()[1].Messages[0], `"nightly:g0c`)
	sh.refused(exitBadInput, []string{"call", s.URL + testserver.Unary, "-d", data}, "field id")
}

func TestGhzRendersAStreamOnceUnlessDynamic(t *testing.T) {
	sh, s := newShell(t), testserver.GRPC{}.Start(t)
	flags := []string{"-n1", "-d", `[{"text": "{{.UUID}}"}, {"text": "{{.UUID}}"}]`, "--stream-call-count", "5"}
	sh.ghz(s, "Upload", flags...)
	sh.ghz(s, "Upload", append(flags, "--stream-dynamic-messages")...)
	for i, want := range []int{1, 5} {
		wantEqual(t, "distinct messages", len(slices.Compact(slices.Sorted(slices.Values(s.Seen()[i].Messages)))), want)
	}
}

func TestGhzEndsASubscriptionAsASuccess(t *testing.T) {
	sh, s := newShell(t), testserver.GRPC{After: untilCancelled}.Start(t)
	r := sh.ghz(s, "Chat", "-n1", `-d={"id": 1}`, "--stream-call-duration", "300ms").ghzReport()
	wantEqual(t, "statuses", r.Statuses, "map[OK:1]")
	wantEqual(t, "messages", s.Seen()[0].Messages, `[{"id":"1"}]`)
}

func TestGhzCancelsWhatOutlastsATimedRun(t *testing.T) {
	for mode, want := range map[string]map[string]int64{"close": {"Canceled": 2}, "ignore": {}} {
		t.Run(mode, func(t *testing.T) {
			sh := newProcessShell(t)
			s := testserver.GRPC{Before: untilCancelled}.Start(t)
			in := sh.ghz(s, "Unary", "-z", "500ms", "-c", "2", "-t", "0", "--duration-stop", mode)
			r := in.ghzReport()
			wantEqual(t, "statuses", r.Statuses, want)
			wantEqual(t, "the count, rows and errors", []int64{r.Count, int64(len(r.Details)), sum(r.Errors)}, []int64{sum(want), sum(want), 0})
			wantText(t, in.stderr.String(), "2 of 2 calls were cancelled")
		})
	}
}

func TestGhzSendsNoBacklogAfterATimedRun(t *testing.T) {
	sh, s := newProcessShell(t), pause(1500*time.Millisecond).Start(t)
	r := sh.ghz(s, "Unary", "-z", "500ms", "-c", "1", "-r", "100", "--duration-stop", "wait").ghzReport()
	wantEqual(t, "statuses", r.Statuses, "map[OK:1]")
	wantEqual(t, "calls", s.Calls(), 1)
}

func TestGhzTLSWithoutALPN(t *testing.T) {
	sh := newShell(t)
	config := testserver.NewCertificates(t).Server.Clone()
	config.NextProtos = nil
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	healthpb.RegisterHealthServer(server, health.NewServer())
	reflection.Register(server)
	go func() { _ = server.Serve(tls.NewListener(listener, config)) }()
	t.Cleanup(server.Stop)

	in := sh.start("ghz", "--skipTLS", "-n2", "-O", "json", "--call", "grpc.health.v1.Health/Check", listener.Addr().String())
	wantEqual(t, "statuses", in.exits(exitDone).ghzReport().Statuses, "map[OK:2]")
}

func TestGhzOutputReplacesNoInput(t *testing.T) {
	sh, s := newShell(t), testserver.GRPC{}.Start(t)
	files := map[string]string{
		"config.json":     `{"total": 1}`,
		"data.json":       `{"id": 1}`,
		"metadata.json":   `{"k": "v"}`,
		"api/echo.proto":  strings.Replace(testserver.Proto, "import", `import "other.proto"; import`, 1),
		"api/other.proto": `syntax = "proto3";`,
		"api/buf.yaml":    "version: v1",
	}
	for name, content := range files {
		sh.write(name, content)
	}
	for name, content := range files {
		flags := []string{"--config", "config.json", "-D", "data.json", "-M", "metadata.json", "--proto", "api/echo.proto", "-o", name}
		sh.refused(exitBadInput, ghzLine(s.Address, "Unary", flags...), "reads that file")
		wantEqual(t, name, sh.read(name), content)
	}
	wantEqual(t, "calls", s.Calls(), 0)
}
