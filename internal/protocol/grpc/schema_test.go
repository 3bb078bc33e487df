package grpc

import (
	"context"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"

	"rpclab/internal/protocol/protocoltest"
	"rpclab/internal/testserver"
)

func TestGroupsReflectOnceInEachTrial(t *testing.T) {
	var reflections atomic.Int64
	count := grpc.StreamInterceptor(func(server any, s grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
		if strings.Contains(info.FullMethod, "Reflection") {
			reflections.Add(1)
		}
		return handle(server, s)
	})
	url := testserver.GRPC{Options: []grpc.ServerOption{count}}.Start(t).URL + testserver.Unary
	protocoltest.Harness{T: t, Driver: Driver}.Run(statuses{"OK": 4}, url, "requests: 1", "concurrency: 1", "rounds: 2",
		"groups: {a: {}, b: {data: {id: 7}}, open: {expect-field: id=0}, other: {header: {tenant: another}}}")
	if got := reflections.Load(); got != 6 {
		t.Errorf("%d reflections, want in each round one for each set of headers, and one for the check that may meet an Any", got)
	}
}

func TestFilesAreCompiledOnceForAllRounds(t *testing.T) {
	proto := protocoltest.File(t, "echo.proto", testserver.Proto)
	spoil := func(context.Context, testserver.Call) error { return os.WriteFile(proto, []byte("no schema"), 0o600) }
	url := testserver.GRPC{Before: spoil}.Start(t).URL + testserver.Unary
	r, err := protocoltest.Harness{T: t, Driver: Driver}.Try(url, "proto: "+proto, "requests: 1", "concurrency: 1", "rounds: 2")
	if err != nil || len(r.Trials) != 2 || r.Trials[1].Statuses["OK"] != 1 {
		t.Errorf("got %v, %v", r, err)
	}
}
