//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"rpclab/internal/base/outfile"
	"rpclab/internal/base/units"
	"rpclab/internal/report/html/pagetest"
	"rpclab/result"
)

const (
	// maxPerFileByte is the memory in which a large result is to be drawn, and maxToRefuse that in which bad input is to be refused.
	maxPerFileByte = 2
	maxToRefuse    = 3 << 29
	// maxForTenfold is how many times the CPU of a report ten times the calls may take.
	maxForTenfold = 15

	everyFormat = "-o report.html -o report.md -o report.csv -o report.prom -o report.txt -o report.xml"
)

// writeResults gives large and hostile files to the commands that read them, once each, on one core.
func writeResults(ctx context.Context, w io.Writer, l lab, _ options) error {
	program, err := filepath.Abs(l.program)
	if err != nil {
		return err
	}
	fmt.Fprint(w, "\n### Large made-up results and bad input, on one core (`results`)\n\n")
	writeRow(w, "Task", "Input", "CPU time", "Peak memory", "Goal", "Verdict")
	fmt.Fprintln(w, "|---|---:|---:|---:|---|---|")
	t := resultTable{w, l, program}
	for _, rows := range []func(context.Context) error{t.drawLarge, t.drawCalls, t.refuse} {
		if err := rows(ctx); err != nil {
			return err
		}
	}
	return nil
}

type resultTable struct {
	w io.Writer
	lab
	absoluteProgram string
}

// shell runs a line in which $0 is rpclab.
func (t resultTable) shell(ctx context.Context, line string) (usage, error) {
	return runPinned(ctx, t.generatorCPU, t.dir, []string{"sh", "-c", line, t.absoluteProgram})
}

func (t resultTable) row(task, input string, used usage, goal, verdict string) {
	writeRow(t.w, task, input, units.Duration(used.cpu), units.Size(float64(used.peakBytes)), goal, verdict)
}

// save writes resultFile, and returns its size.
func (t resultTable) save(write func(io.Writer) error) (float64, error) {
	path := filepath.Join(t.dir, resultFile)
	if err := outfile.Write(path, write); err != nil {
		return 0, err
	}
	file, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return float64(file.Size()), nil
}

func (t resultTable) drawLarge(ctx context.Context) error {
	size, err := t.save(pagetest.Study(5, 10, 12, 25600*time.Millisecond).Encode)
	if err != nil {
		return err
	}
	for _, c := range []struct {
		task, arguments string
		size            float64
	}{
		{"Draw 600 trials in every format", "report " + resultFile + " " + everyFormat, size},
		{"`diff` two such results", "diff " + resultFile + " " + resultFile, 2 * size},
	} {
		used, err := t.shell(ctx, `"$0" `+c.arguments)
		if err != nil {
			return err
		}
		t.row(c.task, units.Size(c.size), used, "at most twice the input in memory", met(float64(used.peakBytes) <= maxPerFileByte*c.size))
	}
	return nil
}

func (t resultTable) drawCalls(ctx context.Context) error {
	var fewCPU time.Duration
	for _, calls := range []int{100, 1000} {
		size, err := t.save(withNamedCalls(pagetest.Study(2, 1, 6, 100*time.Millisecond), calls).Encode)
		if err != nil {
			return err
		}
		used, err := t.shell(ctx, `"$0" report `+resultFile+" --details "+everyFormat)
		if err != nil {
			return err
		}
		goal, verdict := "", ""
		if fewCPU == 0 {
			fewCPU = used.cpu
		} else {
			goal = "at most " + units.Ratio(maxForTenfold) + " the time"
			verdict = met(used.cpu <= maxForTenfold*fewCPU)
		}
		t.row("Draw 12 trials of "+units.Counted(calls, "named call")+" in every format", units.Size(size), used, goal, verdict)
	}
	return nil
}

// withNamedCalls gives each trial that many calls, each of which did what the whole trial had.
func withNamedCalls(r *result.Result, calls int) *result.Result {
	for i := range r.Trials {
		t := &r.Trials[i]
		each := t.Metrics
		t.Metrics = result.Metrics{}
		t.Calls = map[string]result.Metrics{}
		for n := range calls {
			t.Calls["call-"+strconv.Itoa(n)] = each
			t.Add(&each)
		}
		t.Summarize()
	}
	return r
}

func (t resultTable) refuse(ctx context.Context) error {
	size, err := t.save(func(w io.Writer) error {
		_, err := io.WriteString(w, `{"format": 1, "trials": [`+strings.Repeat("{},", 10_000_000)+"{}]}")
		return err
	})
	if err != nil {
		return err
	}
	for _, c := range []struct{ task, input, line string }{
		{"Refuse a pipe as a result", "endless", `yes | "$0" report -`},
		{"Refuse a pipe as a feed", "endless", `yes | "$0" run 'http://127.0.0.1:1/{{.rows.y}}' --feed rows=/dev/stdin --dry-run`},
		{"Refuse ten million empty trials", units.Size(size), `"$0" report ` + resultFile},
	} {
		used, err := t.shell(ctx, c.line+` 2>&1 | grep "past the limit"`)
		if err != nil {
			return fmt.Errorf("%s: no limit was named: %w", c.task, err)
		}
		t.row(c.task, c.input, used, "under 1.5 GiB", met(used.peakBytes < maxToRefuse))
	}
	return nil
}
