//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"rpclab/internal/deploy/process"
	"rpclab/result"
)

// ownCase measures rpclab's own answers, for which there is no peer.
type ownCase func(context.Context, io.Writer, lab, options) error

var ownCases = []struct {
	name  string
	write ownCase
}{
	{"gate-go-twin", gateOnTwin(goOrders)},
	{"gate-go-dearer", gateOnDearer(goOrders)},
	{"gate-node-twin", gateOnTwin(nodeOrders)},
	{"gate-node-dearer", gateOnDearer(nodeOrders)},
	{"gate-limit", writeLimit},
	{"slices-go-go", slicedAgainstWhole("a dearer Go server against Go", builds(build{goOrders, 0}, build{goOrders, usualSteps}))},
	{"slices-go-node", slicedAgainstWhole("Node against Go", builds(build{goOrders, 0}, build{nodeOrders, 0}))},
	{"slices-grpc-json", slicedAgainstWhole("JSON against gRPC", stacks("grpc-protobuf", "http-json"))},
	{"bare", writeBare},
	{"capacity-repeats", writeRepeats},
	{"trend", writeTrend},
	{"results", writeResults},
	{"features", writeFeatures}, {"stacks", writeStacks}, {"capacity", writeCapacity}, {"probes", writeProbes}, {"page", writePage},
	{"start-up", writeStartUp}, {"thousand", writeThousand},
	{"find", writeFind}, {"agreement", writeAgreement}, {"model", writeModel},
	{"merge", writeMerge}, {"replay", writeReplay}, {"held", writeHeld}, {"kubernetes", writeKubernetes}, {"soak", writeSoak},
}

// lab runs rpclab as a user does, with the servers that it starts itself.
type lab struct {
	*rig
	program  string
	progress io.Writer
}

// finished is a command's result, and what the kernel saw of its process and the children that it waited for.
type finished struct {
	*result.Result
	*os.ProcessState
	elapsed time.Duration
}

// run takes a failed threshold or gate for an answer, and not an error.
func (l lab) run(ctx context.Context, args ...string) (finished, error) {
	path := filepath.Join(l.dir, resultFile)
	command := exec.CommandContext(ctx, l.program, append(args, "-o", path)...)
	start := time.Now()
	output, err := command.CombinedOutput()
	elapsed := time.Since(start)
	if err != nil && command.ProcessState.ExitCode() != 1 {
		return finished{}, fmt.Errorf("%w\n%s", err, output)
	}
	stored, err := result.ReadFile(path)
	os.Remove(path)
	return finished{stored, command.ProcessState, elapsed}, err
}

// serve starts a stack on the server's core, and returns once it listens.
func (l lab) serve(ctx context.Context, stack, address string, flags []string) (*process.Process, error) {
	server, err := process.Start(process.Spec{
		Name: "the stack", CPUs: []int{l.serverCPU}, Sought: "://",
		Command: append([]string{l.program, "serve", stack, "--listen", address}, flags...),
	})
	if err != nil {
		return nil, err
	}
	if err := server.Await(ctx, server.CheckLogged); err != nil {
		server.Stop()
		return nil, err
	}
	return server, nil
}
