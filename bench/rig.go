//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"rpclab/internal/base/cpuset"
	"rpclab/internal/deploy/process"
	"rpclab/result"
)

// patience bounds a start-up, and how long a generator may run past its duration.
const patience = 30 * time.Second

// rig is the running server, two cores and a folder to work in.
type rig struct {
	serverCPU, generatorCPU int
	server                  *process.Process
	addresses               [protocolCount]string
	dir                     string
}

func newRig(ctx context.Context) (*rig, error) {
	server, generator, separate := cpuset.Split()
	if !separate {
		return nil, errors.New("the server and the generator need a core each, and there is only one")
	}
	r := &rig{serverCPU: server[0], generatorCPU: generator[0]}
	for i := range r.addresses {
		port, err := process.FreePort()
		if err != nil {
			return nil, err
		}
		r.addresses[i] = fmt.Sprint("127.0.0.1:", port)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	r.server, err = process.Start(process.Spec{
		Name: "the server", Command: append([]string{self, serveCommand}, r.addresses[:]...), CPUs: []int{r.serverCPU},
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err = r.server.Await(ctx, func(ctx context.Context) error {
		_, err := r.takeTally(ctx)
		return err
	})
	if err == nil {
		r.dir, err = os.MkdirTemp("", "rpclab-bench-")
	}
	if err != nil {
		r.server.Stop()
		return nil, err
	}
	return r, nil
}

func (r *rig) close() {
	r.server.Stop()
	os.RemoveAll(r.dir)
}

// build builds rpclab as it is shipped, and returns the binary's path.
func (r *rig) build(ctx context.Context) (string, error) {
	path := filepath.Join(r.dir, rpclab.name)
	return path, process.Run(ctx, process.Spec{
		Name: "go build", Command: []string{"go", "build", "-o", path, "rpclab/cmd/rpclab"}, Env: []string{"CGO_ENABLED=0"},
	})
}

func (r *rig) takeTally(ctx context.Context) (t tally, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+r.addresses[httpPlain]+tallyPath, nil)
	if err != nil {
		return t, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return t, errors.Join(err, r.server.ExitError())
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&t)
	return t, err
}

// sample is one run of one generator.
type sample struct {
	job       job
	generator usage
	server    tally
	counts    *result.Requests // rpclab's own; nil for a peer
}

// canServe says so if the case needs a server that is not installed.
func canServe(w io.Writer, c benchCase) bool {
	if _, err := exec.LookPath(redisProgram); err != nil && c.load.protocol == redis {
		fmt.Fprintf(w, "\n%s is left out, as %s is not on the PATH.\n", c.name, redisProgram)
		return false
	}
	return true
}

// measure runs program once, and fails unless the server got the load that was meant.
func (r *rig) measure(ctx context.Context, program string, e entrant, l load, duration time.Duration) (sample, error) {
	s := sample{job: job{load: l, duration: duration}}
	takeTally := r.takeTally
	if l.protocol == redis {
		server, err := startRedis(ctx, r.serverCPU, r.dir, l.size)
		if err != nil {
			return s, err
		}
		defer server.Stop()
		s.job.address, takeTally = server.address, server.takeTally
	} else {
		s.job.address = r.addresses[l.protocol]
	}
	if e.adjust != nil {
		e.adjust(&s.job)
	}
	program, err := filepath.Abs(program)
	if err != nil {
		return s, err
	}
	dir, err := os.MkdirTemp(r.dir, e.name+"-")
	if err != nil {
		return s, err
	}
	defer os.RemoveAll(dir)
	for name, content := range s.job.files() {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			return s, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, s.job.duration+patience)
	defer cancel()
	run := runPinned
	if s.job.onTerminal {
		run = runOnTerminal
	}
	command := append([]string{program}, e.args(s.job)...)
	if s.job.env != nil {
		command = slices.Concat([]string{"env"}, s.job.env, command)
	}
	start := time.Now()
	if s.generator, err = run(ctx, r.generatorCPU, dir, command); err != nil {
		return s, err
	}
	if e.untimed {
		s.job.duration = time.Since(start)
	}
	if s.server, err = takeTally(ctx); err != nil {
		return s, err
	}
	if e.name == rpclab.name || e.name == baselineName {
		if s.counts, err = readCounts(filepath.Join(dir, resultFile), s.job.streamed); err != nil {
			return s, err
		}
	}
	return s, s.check()
}

// readCounts counts calls, or else the messages on their streams.
func readCounts(path string, messages bool) (*result.Requests, error) {
	stored, err := result.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(stored.Trials) != 1 {
		return nil, fmt.Errorf("its result holds %d trials", len(stored.Trials))
	}
	trial := &stored.Trials[0]
	if stream := trial.Stream; messages && stream != nil {
		return &result.Requests{Sent: stream.Sent, OK: stream.Received, Failed: trial.Requests.Failed}, nil
	}
	return &trial.Requests, nil
}

func (s sample) check() error {
	seen := s.server.Requests
	switch {
	case seen == 0:
		return errors.New("no request reached the server")
	case s.job.size > 0 && s.server.TextBytes != seen*int64(s.job.size):
		return fmt.Errorf("the server got %d bytes of text in %d requests, and expected %d in each", s.server.TextBytes, seen, s.job.size)
	case s.job.reconnects && s.server.Connections < seen:
		return fmt.Errorf("the server got %d requests on only %d connections", seen, s.server.Connections)
	case s.job.protocol == httpResumed && s.server.Handshakes.Resumed == 0:
		return errors.New("it resumed no TLS session")
	case s.counts != nil && (s.counts.Sent != seen || s.counts.OK != seen && !s.job.mayFail):
		return fmt.Errorf("it counts %d sent and %d ok, but the server answered %d", s.counts.Sent, s.counts.OK, seen)
	case s.counts != nil && s.counts.Failed > 0 && !s.job.mayFail:
		return fmt.Errorf("%d calls failed", s.counts.Failed)
	}
	return nil
}
