//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"
)

// writeCapacity sets a search's answer against a closed loop that keeps every slot full.
func writeCapacity(ctx context.Context, w io.Writer, l lab, _ options) error {
	fmt.Fprint(w, "\n### The capacity of a server with 4 slots held 10 ms each (`capacity`)\n\n")
	writeRow(w, "Stack", "Threshold", "Ceiling", "Capacity", "Against the ceiling", "Time", "Within 5%, in under two minutes")
	fmt.Fprintln(w, "|---|---|---:|---:|---:|---:|---|")
	for _, c := range []struct {
		stack string
		flags []string
	}{{"grpc-protobuf", []string{"--threshold", "p99<50ms"}}, {"http-json", nil}} {
		server := []string{c.stack, "--set", "slots=4", "--set", "delay=10ms"}
		full, err := l.run(ctx, slices.Concat([]string{"run", "-c", "16", "-z", "5s", "--warmup", "1s"}, server)...)
		if err != nil {
			return err
		}
		began := time.Now()
		search, err := l.run(ctx, slices.Concat([]string{"capacity"}, server, c.flags)...)
		if err != nil {
			return err
		}
		took := time.Since(began)
		ceiling := full.Trials[0].RPS
		found := search.Capacity[0]
		if found.RPSLow == nil {
			return errors.New(found.Evidence)
		}
		threshold := found.Thresholds[0]
		if found.Derived {
			threshold += ", derived"
		}
		ratio := *found.RPSLow / ceiling
		writeRow(w, c.stack, threshold, throughput.format(ceiling), throughput.format(*found.RPSLow), formatRatio(ratio),
			took.Round(time.Second).String(), met(math.Abs(ratio-1) <= 0.05 && took < 2*time.Minute))
	}
	return nil
}
