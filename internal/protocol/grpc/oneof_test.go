package grpc

import (
	"testing"

	"rpclab/internal/protocol/protocoltest"
)

func TestACheckOnAOneofNamesItsMembers(t *testing.T) {
	url, _ := serve(t, nil, numbers())
	schema := protocoltest.File(t, "n.proto", `syntax = "proto3"; package test;
		message N { oneof my_choice { int64 whole = 1; string text = 2; } } service Numbers { rpc Same(N) returns (N); }`)
	b := protocoltest.Harness{T: t, Driver: ConnectDriver}
	trial := b.Run(statuses{"check-failed": 1}, "connect+"+url+"/api/test.Numbers/Same", "proto: "+schema, "data: {whole: 1}", "expect-field: [my_choice]", "requests: 1")
	const want = `the response has no field "my_choice": "my_choice" is a oneof of test.N, and JSON leaves its name out: in its place give one of whole, text`
	if trial.Errors[want] != 1 {
		t.Error(trial.Errors)
	}
}
