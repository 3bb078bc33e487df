//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"rpclab/internal/base/units"
	"rpclab/internal/deploy/process"
	"rpclab/internal/observe/host"
	"rpclab/internal/observe/probe"
	"rpclab/result"
)

const (
	maxBytesPerConnection = 20_000
	heldSamplePeriod      = 100 * time.Millisecond
)

// holdCase is a stack, and how to hold connections to it.
type holdCase struct {
	title, stack string
	url          string // with a place for the address
	connections  int
	rate         int
	settings     []string // of the server
	flags        []string
}

// Those with TLS are fewer, as a core makes only about a thousand handshakes a second.
var holdCases = []holdCase{
	{title: "gRPC", stack: "grpc-protobuf", url: "grpc://%s", connections: 100_000, rate: 5000},
	{title: "HTTP/1.1", stack: "http-json", url: "http://%s/echo", connections: 100_000, rate: 5000, flags: []string{"-d", "{}"}},
	{title: "WebSocket", stack: "websocket-json", url: "ws://%s/echo", connections: 100_000, rate: 5000},
	{
		title: "gRPC over TLS", stack: "grpc-protobuf", url: "grpcs://%s", connections: 10_000, rate: 1000,
		settings: []string{"--set", "tls=ecdsa"}, flags: []string{"--skip-verify"},
	},
}

// heldRun is what rpclab said of a hold, and what the kernel showed meanwhile.
type heldRun struct {
	*result.Held
	servers, generators int    // processes
	accepted            int    // the most files that the server had above those that it began with
	peakBytes           uint64 // of all the generator's processes, start-up included
}

// writeHeld runs each case once, since a run is long and its counts are exact.
func writeHeld(ctx context.Context, w io.Writer, l lab, o options) error {
	fmt.Fprint(w, "\n### Idle connections held on loopback, with one core on each side (`held`)\n\n")
	writeRow(w, "Protocol", "Held at the end", "Counted at the server", "Processes: generator, server", "Set-ups a second", "Set-up p99",
		"Server's growth for each", "Generator's growth for each",
		"Generator's whole peak for each", "All held, at a peak of under 20 KB each")
	fmt.Fprintln(w, "|---|---:|---:|---:|---:|---:|---:|---:|---:|---|")
	for _, c := range holdCases {
		run, err := c.run(ctx, l, o.duration)
		if err != nil {
			return fmt.Errorf("%s: %w", c.title, err)
		}
		growth := func(m *result.HeldMemory) string {
			if m == nil || m.PerConnectionBytes == nil {
				return units.Absent
			}
			return units.Size(*m.PerConnectionBytes)
		}
		peak := float64(run.peakBytes) / float64(c.connections)
		writeRow(w, c.title, units.Count(run.AtEnd), units.Count(int64(run.accepted)), fmt.Sprint(run.generators, ", ", run.servers),
			units.Number(run.SetupRate), units.Duration(run.SetupTimes.Quantile(0.99)), growth(run.Server), growth(run.Generator),
			units.Size(peak),
			met(run.AtEnd == int64(c.connections) && run.accepted >= c.connections && peak < maxBytesPerConnection))
	}
	return nil
}

func (c holdCase) run(ctx context.Context, l lab, duration time.Duration) (run heldRun, err error) {
	port, err := process.FreePort()
	if err != nil {
		return run, err
	}
	address := fmt.Sprint("127.0.0.1:", port)
	run.servers = 1 + c.connections/(max(host.MaxFiles(), 1000)/10*9) // with room for an uneven deal
	ctx, cancel := context.WithTimeout(ctx, 4*patience+duration)
	defer cancel()
	server, err := l.serve(ctx, c.stack, address, slices.Concat(c.settings, []string{"--set", fmt.Sprint("processes=", run.servers)}))
	if err != nil {
		return run, err
	}
	defer server.Stop()
	served, err := probe.Attach(server.PID())
	if err != nil {
		return run, err
	}
	_, idleFiles := served.Footprint()

	path := filepath.Join(l.dir, resultFile)
	os.Remove(path)
	generator, err := process.Start(process.Spec{Name: "rpclab", CPUs: []int{l.generatorCPU}, Command: slices.Concat([]string{
		l.program, "run", fmt.Sprintf(c.url, address), "--hold-connections", strconv.Itoa(c.connections), "--connect-rate",
		strconv.Itoa(c.rate),
		"-z", duration.String(), "--pid", strconv.Itoa(server.PID()), "-o", path,
	}, c.flags)})
	if err != nil {
		return run, err
	}
	defer generator.Stop()
	own, err := probe.Attach(generator.PID())
	for running := true; running && err == nil; {
		_, files := served.Footprint()
		bytes, _ := own.Footprint()
		run.accepted = max(run.accepted, files-idleFiles)
		run.peakBytes = max(run.peakBytes, bytes)
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-generator.Exited():
			running = false
		case <-time.After(heldSamplePeriod):
		}
	}
	if err != nil {
		return run, err
	}
	stored, err := result.ReadFile(path)
	if err != nil || !stored.Complete {
		return run, errors.Join(err, generator.ExitError())
	}
	run.Held, run.generators = stored.Trials[0].Held, 1
	if stored.Trials[0].Merged != nil {
		run.generators = stored.Trials[0].Merged.Count
	}
	return run, nil
}
