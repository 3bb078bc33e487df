//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/base/units"
	"rpclab/internal/deploy/process"
	"rpclab/internal/observe/probe"
	"rpclab/result"
)

const (
	soakReadings = 120
	soakRestarts = 20
	// maxSoakGrowth is from the second quarter of a soak, by when the heap has its size, to the last.
	maxSoakGrowth = 1.15
)

// soakCase is a stack, and a call to it. There is one for each way in which a connection is kept.
type soakCase struct {
	title, stack, url string
	settings, flags   []string
}

var soakCases = []soakCase{
	{title: "gRPC over TLS", stack: "grpc-protobuf", url: "grpcs://%s/rpclab.Stack/Echo", settings: []string{"--set", "tls=ecdsa"},
		flags: []string{"--skip-verify"}},
	{title: "HTTP/1.1", stack: "http-json", url: "http://%s/echo"},
	{title: "HTTP/3", stack: "http3-json", url: "https://%s/echo", flags: []string{"--http", "3", "--skip-verify"}},
	{title: "WebSocket", stack: "websocket-json", url: "ws://%s/echo"},
	{title: "net/rpc", stack: "netrpc", url: "netrpc://%s/Stack.Echo", flags: []string{"--arg-type", "struct{Message string}"}},
}

// soaked is what a generator held at each reading, and its trial.
type soaked struct {
	bytes, goroutines, files []float64
	trial                    result.Trial
}

// writeSoak runs its cases at once, as each takes little of a core and no speed is measured.
func writeSoak(ctx context.Context, w io.Writer, l lab, o options) error {
	runs := make([]soaked, len(soakCases))
	errs := make([]error, len(soakCases))
	var running sync.WaitGroup
	for i, c := range soakCases {
		running.Go(func() { runs[i], errs[i] = c.run(ctx, l, o.soak) })
	}
	running.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	fmt.Fprintf(w, "\n### %v with reconnects and %d killed servers: medians of the second quarter and the last (`soak`)\n\n",
		o.soak, soakRestarts-1)
	writeRow(w, "Protocol", "Successes", "Other calls", "Connections", "Memory", "Goroutines", "Open files", "Flat")
	fmt.Fprintln(w, "|---|---:|---:|---:|---:|---:|---:|---|")
	for i, run := range runs {
		flat := true
		change := func(readings []float64, format func(float64) string) string {
			quarter := len(readings) / 4
			early := stats.Median(readings[quarter : 2*quarter])
			late := stats.Median(readings[3*quarter:])
			flat = flat && late <= early*maxSoakGrowth+1
			return format(early) + " → " + format(late)
		}
		calls := run.trial.Requests
		row := []string{
			soakCases[i].title, units.Count(calls.OK), units.Count(calls.Due() - calls.OK), units.Count(run.trial.Connections.Opened),
			change(run.bytes, units.Size), change(run.goroutines, units.Number), change(run.files, units.Number),
		}
		writeRow(w, append(row, met(flat))...)
	}
	return nil
}

func (c soakCase) run(ctx context.Context, l lab, length time.Duration) (run soaked, err error) {
	ctx, cancel := context.WithTimeout(ctx, length+2*patience)
	defer cancel()
	port, err := process.FreePort()
	if err != nil {
		return run, err
	}
	address := fmt.Sprint("127.0.0.1:", port)
	path := filepath.Join(l.dir, c.stack+".json")
	server, err := l.serve(ctx, c.stack, address, c.settings)
	if err != nil {
		return run, err
	}
	defer func() {
		if server != nil {
			server.Stop()
		}
	}()
	generator := exec.CommandContext(ctx, l.program, slices.Concat([]string{
		"run", fmt.Sprintf(c.url, address), "-d", `{"message": "{{counter}}"}`, "-r", "100", "-t", "1s", "-z", length.String(),
		"--connections", "4", "--max-connection-calls", "20", "-o", path,
	}, c.flags)...)
	// The runtime then lists its goroutines at that period.
	generator.Env = append(os.Environ(), fmt.Sprint("GODEBUG=scheddetail=1,schedtrace=", (length/soakReadings).Milliseconds()))
	listing, err := generator.StderrPipe()
	if err == nil {
		err = generator.Start()
	}
	if err != nil {
		return run, err
	}
	own, err := probe.Attach(generator.Process.Pid)
	for lines, alive := bufio.NewScanner(listing), 0.0; err == nil && lines.Scan(); {
		if liveGoroutine.Match(lines.Bytes()) {
			alive++
		}
		if !strings.HasPrefix(lines.Text(), "SCHED ") || alive == 0 {
			continue
		}
		bytes, files := own.Footprint()
		run.bytes = append(run.bytes, float64(bytes))
		run.files = append(run.files, float64(files))
		run.goroutines, alive = append(run.goroutines, alive), 0
		if n := len(run.bytes); n%(soakReadings/soakRestarts) == 0 && n < soakReadings {
			if err = unix.Kill(server.PID(), unix.SIGKILL); err == nil {
				server.Stop()
				server, err = l.serve(ctx, c.stack, address, c.settings)
			}
		}
	}
	if err != nil {
		cancel()
	}
	if err = errors.Join(err, generator.Wait()); err != nil {
		return run, fmt.Errorf("%s: %w", c.title, err)
	}
	stored, err := result.ReadFile(path)
	if err == nil {
		run.trial = stored.Trials[0]
	}
	return run, err
}

// liveGoroutine leaves out status 6, which is that of a dead one kept for reuse.
var liveGoroutine = regexp.MustCompile(`^  G\d+: status=[^6]`)
