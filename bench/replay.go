//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"rpclab/internal/base/units"
)

const (
	linesPerSecond = 2000
	// minLogLines lets the shorter log fill the reader's buffers, as the longer one does.
	minLogLines = 1_000_000
	// maxReplayGrowth is how much more memory ten times the lines may take.
	maxReplayGrowth = 1.15
)

// writeReplay replays a log and one ten times as long, once each, beside constant requests at the same rate.
func writeReplay(ctx context.Context, w io.Writer, l lab, o options) error {
	rate := linesPerSecond * o.speed
	constant, err := l.offer(ctx, o.lines/10, "/shop/items/1", "--rate", strconv.Itoa(rate), "--requests", strconv.Itoa(o.lines/10))
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "\n### Replaying a combined log at its own times, at %s (`replay`)\n\n", units.Rate(float64(rate)))
	writeRow(w, "Load", "File", "CPU per request", "Against constant", "Peak memory", "Goal", "Verdict")
	fmt.Fprintln(w, "|---|---:|---:|---:|---:|---|---|")
	writeRow(w, "a constant request", "", units.Seconds(constant.cpuS), "", units.Size(constant.peakBytes), "", "")

	path := filepath.Join(l.dir, "access.log")
	defer os.Remove(path)
	var shortPeak float64
	for _, lines := range []int{o.lines / 10, o.lines} {
		size, err := writeAccessLog(path, lines)
		if err != nil {
			return err
		}
		used, err := l.offer(ctx, lines, "", "--replay", path, "--speed", strconv.Itoa(o.speed))
		if err != nil {
			return err
		}
		goal, verdict := "", ""
		if shortPeak == 0 {
			shortPeak = used.peakBytes
		} else {
			goal = "at most " + units.Ratio(maxReplayGrowth) + " the memory"
			verdict = met(used.peakBytes <= maxReplayGrowth*shortPeak)
		}
		writeRow(w, units.Counted(lines, "line"), units.Size(float64(size)), units.Seconds(used.cpuS),
			formatRatio(used.cpuS/constant.cpuS), units.Size(used.peakBytes), goal, verdict)
	}
	return nil
}

// spent is a generator's CPU for each request, with both readings of a log, and its memory.
type spent struct{ cpuS, peakBytes float64 }

// offer runs rpclab on its core, and fails unless the server answered that many requests.
func (l lab) offer(ctx context.Context, requests int, path string, flags ...string) (spent, error) {
	program, err := filepath.Abs(l.program)
	if err != nil {
		return spent{}, err
	}
	// After a stall, more calls in flight would each open a connection, whose memory is not the log's.
	command := []string{program, "run", "http://" + l.addresses[httpPlain] + path, "--connections", "64", "-o", resultFile}
	used, err := runPinned(ctx, l.generatorCPU, l.dir, slices.Concat(command, flags))
	if err != nil {
		return spent{}, err
	}
	seen, err := l.takeTally(ctx)
	if err != nil {
		return spent{}, err
	}
	counts, err := readCounts(filepath.Join(l.dir, resultFile), false)
	if err != nil {
		return spent{}, err
	}
	if counts.OK != int64(requests) || seen.Requests != counts.OK {
		return spent{}, fmt.Errorf("of %d requests, it counts %d ok, and the server answered %d", requests, counts.OK, seen.Requests)
	}
	return spent{used.cpu.Seconds() / float64(requests), float64(used.peakBytes)}, nil
}

// writeAccessLog writes a log in which nearly every path differs, and one line in a hundred is some seconds out of order.
func writeAccessLog(path string, lines int) (size int64, _ error) {
	const line = `192.0.2.%d - - [%s] "GET %s HTTP/1.1" 200 512 "-" "Mozilla/5.0 (X11; Linux x86_64)"` + "\n"
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriter(file)
	random := rand.New(rand.NewPCG(1, 0))
	targets := []string{"/shop/items/%d", "/shop/items/%d/reviews", "/shop/search?q=lamp&page=%d", "/shop/carts/%x"}
	start := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	for i := range lines {
		second := i / linesPerSecond
		if i%100 == 0 {
			second = max(second-random.IntN(4), 0)
		}
		at := start.Add(time.Duration(second) * time.Second).Format("02/Jan/2006:15:04:05 -0700")
		target := fmt.Sprintf(targets[random.IntN(len(targets))], random.Uint32())
		n, _ := fmt.Fprintf(out, line, i%250, at, target)
		size += int64(n) // Flush tells of an error
	}
	return size, errors.Join(out.Flush(), file.Close())
}
