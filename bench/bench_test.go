//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"rpclab/internal/base/cpuset"
	"rpclab/result"
)

// costing returns samples of 1,000 requests in a second, at these µs of CPU per request.
func costing(micros ...time.Duration) (samples []sample) {
	for _, cost := range micros {
		samples = append(samples, sample{
			job:       job{load: load{rate: 1000, size: 5}, duration: time.Second},
			generator: usage{cpu: cost * time.Millisecond, peakBytes: 12e6, ownBytes: 8e6},
			server:    tally{Requests: 1000, TextBytes: 5000, MedianGap: 200 * time.Microsecond, CPU: time.Second / 2},
			counts:    &result.Requests{Sent: 1000, OK: 1000},
		})
	}
	return samples
}

// paired has the ratios 0.5, 2 and 0.9, though the ratio of its medians is 1.8.
func paired() outcome {
	return outcome{
		benchCase{name: "c", title: "Title", entrants: []entrant{rpclab, h2load, ghz}, reference: h2load.name, compared: cpuPerRequest},
		map[string][]sample{rpclab.name: costing(5, 18, 27), h2load.name: costing(10, 9, 30)},
	}
}

func TestGoalsAreJudged(t *testing.T) {
	o := paired()
	o.samples[rpclab.name][0].counts.Unsent = 1
	for _, c := range []struct {
		goal
		want string
	}{
		{goal{of: cpuPerRequest, relative: true, maximum: 1}, "CPU per request: at most 1.00× that of h2load | 0.90× (0.50× to 2.00×) | met"},
		{goal{of: cpuPerRequest, relative: true, maximum: 0.8}, "missed"},
		{goal{of: cpuPerRequest, relative: true, maximum: 1, everyRound: true}, "missed"},
		{goal{of: cpuPerRequest, entrant: ghz.name, relative: true, maximum: 1}, "- | not measured"},
		{goal{of: medianGap, minimum: 150, maximum: 250}, "150.0 µs to 250.0 µs | 200.0 µs | met"},
		{goal{of: medianGap, minimum: 201, maximum: 250}, "missed"},
		{goal{of: dueSurplus, everyRound: true}, "exactly 0, in every round | 0 (0 to 1) | **missed**"},
	} {
		asked, measured, verdict := o.judge(c.goal)
		if got := asked + " | " + measured + " | " + verdict; !strings.Contains(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestCaseTable(t *testing.T) {
	const want = "\n### Title (`c`)\n" + `
| Generator | Rounds | CPU per request | Requests a second | Server's core busy | Peak memory | Of which its own | CPU per request against h2load |
|---|---:|---:|---:|---:|---:|---:|---:|
| rpclab | 3 | 18.0 µs | 1,000 | 50% | 12.0 MB | 8.0 MB | 0.90× (0.50× to 2.00×) |
| h2load | 3 | 10.0 µs | 1,000 | 50% | 12.0 MB | 8.0 MB | 1.00× |
`
	var got strings.Builder
	writeCase(&got, paired())
	if got.String() != want {
		t.Errorf("got%swant%s", &got, want)
	}
}

func TestAWrongLoadIsRefused(t *testing.T) {
	if err := costing(1)[0].check(); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(*sample){
		"no request":            func(s *sample) { s.server = tally{} },
		"4999 bytes":            func(s *sample) { s.server.TextBytes-- },
		"1001 sent":             func(s *sample) { s.counts.Sent++ },
		"1 calls failed":        func(s *sample) { s.counts.Failed++ },
		"on only 0 connections": func(s *sample) { s.job.reconnects = true },
		"resumed no":            func(s *sample) { s.job.protocol = httpResumed },
		"999 ok":                func(s *sample) { s.counts.OK-- },
	} {
		s := costing(1)[0]
		spoil(&s)
		if err := s.check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheCheaperPeerIsTheReference(t *testing.T) {
	c := benchCase{reference: wrk.name, orCheaper: oha.name, compared: cpuPerRequest}
	for _, peers := range []struct {
		wrk, oha []sample
		want     string
	}{
		{costing(10), costing(9), oha.name}, {costing(10), costing(11), wrk.name}, {nil, costing(9), oha.name}, {costing(10), nil, wrk.name},
	} {
		if got := newOutcome(c, map[string][]sample{wrk.name: peers.wrk, oha.name: peers.oha}).reference; got != peers.want {
			t.Errorf("got %s, want %s", got, peers.want)
		}
	}
}

func TestEachEntrantIsComparedWithItsOwnBaseline(t *testing.T) {
	c := benchCase{entrants: []entrant{rpclab, streaming}, reference: rpclab.name, compared: cpuPerRequest}
	var got strings.Builder
	writeCase(&got, newOutcome(c.withBaseline(), map[string][]sample{
		rpclab.name: costing(5), baselineName: costing(10), streaming.label(): costing(1), streaming.asBaseline().label(): costing(4),
	}))
	for _, want := range []string{"| baseline | 1 | 10.0 µs", "(rpclab): 0.50×", "(rpclab, messages on streams): 0.25×"} {
		if !strings.Contains(got.String(), want) {
			t.Errorf("no %q in%s", want, &got)
		}
	}
}

func TestCasesAreConsistent(t *testing.T) {
	for _, c := range cases {
		named := []string{c.reference}
		if c.orCheaper != "" {
			named = append(named, c.orCheaper)
		}
		for _, g := range c.goals {
			if g.entrant != "" {
				named = append(named, g.entrant)
			}
		}
		for _, label := range named {
			if !slices.ContainsFunc(c.entrants, func(e entrant) bool { return e.label() == label }) {
				t.Errorf("%s: %s is not an entrant", c.name, label)
			}
		}
		// Some peers take their share per connection or per worker, in whole numbers.
		l := c.load
		if connections := max(l.connections, 1); l.inFlight%connections != 0 || l.rate%connections != 0 || l.rate%pacedWorkers != 0 {
			t.Errorf("%s: %+v does not divide evenly", c.name, l)
		}
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-case nothing":   "there are grpc, grpc-checked",
		"-case (":         "missing closing )",
		"-peers wrk,ab":   `unknown peer "ab"`,
		"-only [":         "missing closing ]",
		"-runs -1":        "-runs",
		"-regression 0":   "-regression",
		"-rounds 0":       "-rounds",
		"-duration 1.5s":  "whole number",
		"-rounds 1 stray": `"stray"`,
	} {
		if _, err := parse(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestPeakMemoryIsTheCommandsOwn(t *testing.T) {
	const ballastBytes, commandBytes = 64 << 20, 16 << 20
	ballast := bytes.Repeat([]byte{1}, ballastBytes)
	defer runtime.KeepAlive(ballast)
	command := words("dd if=/dev/zero of=/dev/null count=1 bs=%d", commandBytes)
	used, err := runPinned(t.Context(), cpuset.Allowed()[0], t.TempDir(), command)
	if err != nil || used.peakBytes < commandBytes || used.peakBytes > 2*commandBytes {
		t.Errorf("got a peak of %d bytes (%v), want a little over %d", used.peakBytes, err, commandBytes)
	}
}

func TestOwnMemoryIsSampled(t *testing.T) {
	// dd keeps its buffer while it waits for the pipe's reader.
	const bufferBytes = 16 << 20
	dir := t.TempDir()
	script := fmt.Sprintf("mkfifo pipe; { sleep 1; cat; } <pipe >/dev/null & exec dd if=/dev/zero of=pipe count=1 bs=%d", bufferBytes)
	used, err := runPinned(t.Context(), cpuset.Allowed()[0], dir, []string{"sh", "-c", script})
	if err != nil || used.ownBytes < bufferBytes || used.ownBytes > 2*bufferBytes {
		t.Errorf("got %d bytes of its own (%v), want a little over %d", used.ownBytes, err, bufferBytes)
	}
}

func TestCommandsArePinnedAndTheirFailuresShown(t *testing.T) {
	cpu, dir := slices.Max(cpuset.Allowed()), t.TempDir()
	if _, err := runPinned(t.Context(), cpu, dir, words("cp /proc/self/status status")); err != nil {
		t.Fatal(err)
	}
	status, _ := os.ReadFile(filepath.Join(dir, "status"))
	if want := fmt.Sprintf("Cpus_allowed_list:\t%d\n", cpu); !strings.Contains(string(status), want) {
		t.Errorf("no %q in\n%s", want, status)
	}

	if _, err := runPinned(t.Context(), cpu, dir, words("cat nowhere")); err == nil || !strings.Contains(err.Error(), "nowhere") {
		t.Errorf("got %v, want cat's complaint", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := runPinned(ctx, cpu, dir, words("sleep 60")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
}
