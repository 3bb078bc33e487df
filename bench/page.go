//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"rpclab/internal/base/outfile"
	"rpclab/internal/base/units"
	"rpclab/internal/report/html"
	"rpclab/internal/report/html/pagetest"
	"rpclab/result"
)

// writePage measures the HTML report of made-up results, whose series are all as long as a result lets them be.
func writePage(ctx context.Context, w io.Writer, l lab, o options) error {
	fmt.Fprint(w, "\n### The HTML report of large made-up results, in headless Chromium (`page`)\n\n")
	program := pagetest.Find()
	if program == "" {
		fmt.Fprintln(w, "chromium is not on the PATH. Install it with `apt-get install chromium`.")
		return nil
	}
	writeRow(w, "Result", "Size", "Time to write", "Time to draw", "Under 5 MB, and always drawn in under 2 s")
	fmt.Fprintln(w, "|---|---:|---:|---:|---|")
	const length = 25600 * time.Millisecond
	for _, c := range []struct {
		name string
		make func() *result.Result
	}{
		{"One hour, profiled", func() *result.Result { return pagetest.Run(time.Hour) }},
		{"500 trials: 5 targets, 10 points, 10 rounds", func() *result.Result { return pagetest.Study(5, 10, 10, length) }},
		{"500 trials: 10 targets, 25 points, a round and a profile of each",
			func() *result.Result { return pagetest.Profile(pagetest.Study(10, 25, 1, length), length) }},
	} {
		r := c.make()
		path := filepath.Join(l.dir, "report.html")
		began := time.Now()
		err := outfile.Write(path, func(w io.Writer) error { return html.Write(w, r) })
		written := time.Since(began)
		file, statError := os.Stat(path)
		if err = errors.Join(err, statError); err != nil {
			return err
		}
		var times []float64
		quick := true
		for range o.rounds {
			took, err := timeToDraw(ctx, program, path)
			if err != nil {
				return err
			}
			times = append(times, took.Seconds())
			quick = quick && took < 2*time.Second
		}
		writeRow(w, c.name, units.Size(float64(file.Size())), units.Duration(written), withRange(times, units.Seconds),
			met(file.Size() < 5e6 && quick))
	}
	return nil
}

// timeToDraw uses a new browser, so that nothing is cached.
func timeToDraw(ctx context.Context, program, path string) (time.Duration, error) {
	browser, err := pagetest.Start(ctx, program)
	if err != nil {
		return 0, err
	}
	defer browser.Close()
	return browser.Open(path, pagetest.Laptop)
}
