//go:build unix

package main

import (
	"fmt"
	"testing"
)

func TestStreamsToAFrozenServerFail(t *testing.T) {
	for stack, keys := range map[string]string{
		"grpc-protobuf":  "set: {call: bidi-stream}",
		"websocket-json": "",
		"webtransport":   "",
	} {
		t.Run(stack, func(t *testing.T) {
			sh := newProcessShell(t)
			file := sh.write("frozen.yaml", `
stack: %s
%s
concurrency: 2
duration: 2s
hold: 1h
timeout: 1s
connect-timeout: 1m
events: [{at: 100ms, kill: server, signal: STOP}]`, stack, keys)
			trial := sh.start("run", file).exits(exitFailed).trial()
			wantEqual(t, "successes", trial.Requests.OK, 0)
			wantText(t, fmt.Sprint(trial.Errors), "after its hold")
			wantAtLeast(t, "the longest gap", trial.Stream.Gap.Max, 1000)
		})
	}
}
