//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/base/units"
	"rpclab/internal/report/html/pagetest"
	"rpclab/result"
)

const (
	// mergeRounds is few, since a round is long and hardly varies.
	mergeRounds = 2
	// maxGrowth is how much more memory ten times the shards may take. Each has a small record, and a name in the command.
	maxGrowth = 1.15
)

// writeMerge merges made-up shards on one core. Each has every probe, and a series as long as a result lets it be.
func writeMerge(ctx context.Context, w io.Writer, l lab, o options) error {
	program, err := filepath.Abs(l.program)
	if err != nil {
		return err
	}
	fmt.Fprint(w, "\n### Merging made-up shards with full series, on one core (`merge`)\n\n")
	writeRow(w, "Shards", "Their size", "Time", "Peak memory", "Goal", "Verdict")
	fmt.Fprintln(w, "|---:|---:|---:|---:|---|---|")
	var fewPeak float64
	for _, count := range []int{100, 1000} {
		files, size, calls, err := writeShards(l.dir, count)
		if err != nil {
			return err
		}
		var times, peaks []float64
		quick := true
		for range min(o.rounds, mergeRounds) {
			began := time.Now()
			used, err := runPinned(ctx, l.generatorCPU, l.dir, append([]string{program, "report", "--merge", "-o", resultFile}, files...))
			if err != nil {
				return err
			}
			took := time.Since(began)
			times = append(times, took.Seconds())
			peaks = append(peaks, float64(used.peakBytes))
			quick = quick && took < 10*time.Second
			merged, err := result.ReadFile(filepath.Join(l.dir, resultFile))
			if err != nil {
				return err
			}
			if got := merged.Trials[0].Requests.Sent; got != calls {
				return fmt.Errorf("%d shards sent %d calls, and the merged result has %d", count, calls, got)
			}
		}
		goal, verdict := "", ""
		if fewPeak == 0 {
			fewPeak = stats.Median(peaks)
		} else {
			goal = "under 10 s, in at most " + units.Ratio(maxGrowth) + " the memory"
			verdict = met(quick && stats.Median(peaks) <= maxGrowth*fewPeak)
		}
		writeRow(w, units.Count(int64(count)), units.Size(size), withRange(times, units.Seconds), withRange(peaks, units.Size),
			goal, verdict)
	}
	return nil
}

// writeShards saves a run's shards, which began over 100 ms, and returns their names, their bytes and their calls.
func writeShards(dir string, count int) (files []string, size float64, calls int64, _ error) {
	r := pagetest.Run(25600 * time.Millisecond)
	t := &r.Trials[0]
	t.Insights[result.TheServer].Profiles = nil // a shard takes none
	startAt, whole := t.StartedAt, t.Load
	whole.Concurrency *= count
	for i := range count {
		skew := time.Duration(i) * 100 * time.Millisecond / time.Duration(count)
		t.Shard, t.StartedAt = i, startAt.Add(skew)
		r.Shard = &result.Shard{Index: i, Count: count, Fingerprint: "made up", StartAt: startAt,
			StartSkewMS: new(1000 * skew.Seconds()), Whole: []result.Load{whole}}
		var text bytes.Buffer
		name := fmt.Sprintf("shard-%d.json", i)
		if err := r.Encode(&text); err != nil {
			return nil, 0, 0, err
		}
		if err := os.WriteFile(filepath.Join(dir, name), text.Bytes(), 0o666); err != nil {
			return nil, 0, 0, err
		}
		files = append(files, name)
		size += float64(text.Len())
		calls += t.Requests.Sent
	}
	return files, size, calls, nil
}
