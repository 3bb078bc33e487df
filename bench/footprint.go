//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// manyCalls is the most that a target may have.
const manyCalls = 1000

// footprint is a command whose cost hardly depends on the requests that it sends.
type footprint struct {
	name     string
	args     []string
	requests int64
}

// writeStartUp measures commands that send one request. They end too soon for their own memory to be sampled.
func writeStartUp(ctx context.Context, w io.Writer, l lab, o options) error {
	if err := l.writeFiles(job{load: load{size: 5}}.files()); err != nil {
		return err
	}
	grpc := words("run grpc://%s/%s --proto echo.proto -D body.json -n 1", l.addresses[grpcPlain], echoMethod)
	http := words("run http://%s/%s -D body.txt -n 1", l.addresses[httpPlain], echoMethod)
	fmt.Fprint(w, "\n### Starting, sending one request and saving the result (`start-up`)\n\n")
	return l.writeFootprints(ctx, w, o, []footprint{{"gRPC, with `--proto`", grpc, 1}, {"HTTP/1.1", http, 1}})
}

// writeThousand offers the same load as one call, as a mix of named calls, and as groups with a connection each.
func writeThousand(ctx context.Context, w io.Writer, l lab, o options) error {
	const rateEach, seconds = 2, 2
	top := fmt.Sprintf("url: http://%s/shop/\nduration: %ds\nwarmup: 0s\n", l.addresses[httpPlain], seconds)
	whole := fmt.Sprintf("rate: %d\n", manyCalls*rateEach)
	var calls, groups strings.Builder
	for i := range manyCalls {
		fmt.Fprintf(&calls, "  call%d: {weight: 1}\n", i)
		fmt.Fprintf(&groups, "  group%d: {rate: %d}\n", i, rateEach)
	}
	err := l.writeFiles(map[string]string{
		"one.yaml":    top + whole,
		"calls.yaml":  top + whole + "calls:\n" + calls.String(),
		"groups.yaml": top + "groups:\n" + groups.String(),
	})
	if err != nil {
		return err
	}
	const requests = manyCalls * rateEach * seconds
	fmt.Fprintf(w, "\n### %s HTTP/1.1 requests in %d s, split a thousand ways (`thousand`)\n\n", units.Count(requests), seconds)
	return l.writeFootprints(ctx, w, o, []footprint{
		{"one call", words("run one.yaml"), requests},
		{"1,000 named calls", words("run calls.yaml"), requests},
		{"1,000 groups", words("run groups.yaml"), requests},
	})
}

func (l lab) writeFiles(files map[string]string) error {
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(l.dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (l lab) writeFootprints(ctx context.Context, w io.Writer, o options, commands []footprint) error {
	writeHeader(w, "Run", "CPU", "Peak memory", "Of which its own")
	for _, command := range commands {
		var cpu, peak, own []float64
		for range o.rounds {
			used, err := l.measureFootprint(ctx, command)
			if err != nil {
				return fmt.Errorf("%s: %w", command.name, err)
			}
			cpu = append(cpu, used.cpu.Seconds())
			peak = append(peak, float64(used.peakBytes))
			if command.requests > 1 {
				own = append(own, float64(used.ownBytes))
			}
		}
		writeRow(w, command.name, withRange(cpu, units.Seconds), withRange(peak, units.Size), withRange(own, units.Size))
	}
	return nil
}

func (l lab) measureFootprint(ctx context.Context, command footprint) (usage, error) {
	program, err := filepath.Abs(l.program)
	if err != nil {
		return usage{}, err
	}
	used, err := runPinned(ctx, l.generatorCPU, l.dir, slices.Concat([]string{program}, command.args, []string{"-o", resultFile}))
	if err != nil {
		return usage{}, err
	}
	path := filepath.Join(l.dir, resultFile)
	defer os.Remove(path)
	stored, err := result.ReadFile(path)
	if err != nil {
		return usage{}, err
	}
	if ok := stored.Trials[0].Requests.OK; ok != command.requests {
		return usage{}, fmt.Errorf("%d of %d requests succeeded", ok, command.requests)
	}
	return used, nil
}
