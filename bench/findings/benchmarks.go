package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"rpclab/internal/base/outfile"
	"rpclab/internal/compat/imported"
	"rpclab/internal/observe/host"
	"rpclab/result"
)

// effort is how long the benchmarks run.
type effort struct {
	rounds    int
	benchtime string
}

var published = effort{26, "150ms"}

// suite is the benchmarks of a package that match a pattern.
type suite struct{ pkg, pattern string }

// benchmark runs every benchmark once in each round, so that any two can be compared round by round.
func benchmark(ctx context.Context, t topic, e effort, built, file string) error {
	binaries := map[string]string{} // by package
	for i, s := range t.suites {
		if binaries[s.pkg] == "" {
			binaries[s.pkg] = filepath.Join(built, strconv.Itoa(i)+".test")
			if err := build(ctx, "test", "-c", "-o", binaries[s.pkg], "rpclab/"+s.pkg); err != nil {
				return err
			}
		}
	}
	var lines bytes.Buffer
	began := time.Now()
	for range e.rounds {
		for _, s := range t.suites {
			command := exec.CommandContext(ctx, binaries[s.pkg], "-test.run=^$", "-test.bench="+s.pattern, "-test.benchtime="+e.benchtime)
			out, err := command.CombinedOutput()
			if err != nil {
				return fmt.Errorf("%s: %w\n%s", s.pkg, err, out)
			}
			lines.Write(out)
		}
	}
	r, err := importBenchmarks(lines.Bytes(), began, time.Since(began))
	if err != nil {
		return err
	}
	return outfile.Write(file, r.Encode)
}

// importBenchmarks adds what go test does not print. The whole run's time stands for that of each trial.
func importBenchmarks(lines []byte, began time.Time, took time.Duration) (*result.Result, error) {
	r, err := imported.Decode("go test", lines)
	if err != nil {
		return nil, err
	}
	r.Host = host.Describe()
	r.Tool.Go = runtime.Version()
	procs := "-" + strconv.Itoa(runtime.GOMAXPROCS(0))
	for i := range r.Targets {
		r.Targets[i] = strings.TrimSuffix(r.Targets[i], procs)
	}
	for i := range r.Trials {
		t := &r.Trials[i]
		t.Target = strings.TrimSuffix(t.Target, procs)
		t.StartedAt = began
		t.ElapsedS = took.Seconds()
	}
	return r, nil
}
