package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"rpclab/result"
)

// shell is a user's directory and environment.
type shell struct {
	*testing.T
	dir   string
	env   []string
	stdin string
	// ownProcess is true if each command is a process of its own.
	ownProcess bool
	// ulimit, if set, is the arguments of the shell's command of that name.
	ulimit string
	// compiling is the time that a command is allowed for its builds.
	compiling time.Duration
}

// newShell runs commands in the test's own process. They change its folder and environment, so the test cannot be parallel.
func newShell(t *testing.T) *shell {
	// Without GORACE, the race detector sleeps for a second at each exit.
	return &shell{T: t, dir: t.TempDir(), env: []string{childVariable + "=1", "GORACE=atexit_sleep_ms=0", "SELF=" + os.Args[0]}}
}

// newProcessShell is for a test that sends signals, sets limits, needs a fresh environment or takes seconds.
// It runs in parallel, and not under -short.
func newProcessShell(t *testing.T) *shell {
	if testing.Short() {
		t.Skip("it needs a process of its own")
	}
	t.Parallel()
	sh := newShell(t)
	sh.ownProcess = true
	return sh
}

// write saves a file, with the arguments filled into its content, and returns its name.
func (sh *shell) write(name, content string, args ...any) string {
	sh.Helper()
	if len(args) > 0 {
		content = fmt.Sprintf(content, args...)
	}
	path := filepath.Join(sh.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		sh.Fatal(err)
	}
	return name
}

// read returns a file's content, or "" if there is none.
func (sh *shell) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(sh.dir, name))
	return string(content)
}

// invocation is one command.
type invocation struct {
	*shell
	args           []string
	stdout, stderr lockedBuffer
	// cmd is nil unless it has a process of its own.
	cmd *exec.Cmd
	// wait waits for its end, and returns its exit status. stop hastens that.
	wait func() int
	stop func()
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// resultFile is where the commands that measure are told to save.
const resultFile = "result.json"

// start starts rpclab, which is killed if it outlasts the test.
func (sh *shell) start(args ...string) *invocation {
	sh.Helper()
	if len(args) > 0 && slices.Contains([]string{"run", "compare", "capacity", "diff"}, args[0]) && !slices.Contains(args, "-o") {
		args = append(slices.Clip(args), "-o", resultFile)
		_ = os.Remove(filepath.Join(sh.dir, resultFile))
	}
	in := &invocation{shell: sh, args: args}
	if sh.ownProcess {
		in.startProcess()
	} else {
		in.startHere()
	}
	sh.Cleanup(func() {
		in.wait()
		if sh.Failed() {
			sh.Logf("rpclab %.200q\n%.5000s\nstderr:\n%s", args, in.stdout.String(), in.stderr.String())
		}
	})
	return in
}

func (in *invocation) startHere() {
	in.Chdir(in.dir)
	for _, variable := range in.env {
		name, value, _ := strings.Cut(variable, "=")
		in.Setenv(name, value)
	}
	ctx, cancel := context.WithCancelCause(in.Context())
	a := &app{stdin: strings.NewReader(in.stdin), stdout: &in.stdout, stderr: &in.stderr}
	status := make(chan int, 1)
	go func() { status <- a.run(ctx, append([]string{}, in.args...)) }() // cobra takes nil for os.Args
	in.wait = sync.OnceValue(func() int { return <-status })
	in.stop = func() { cancel(errInterrupted) }
}

func (in *invocation) startProcess() {
	in.Helper()
	words := append([]string{os.Args[0]}, in.args...)
	if in.ulimit != "" {
		words = append([]string{"sh", "-c", "ulimit " + in.ulimit + ` && exec "$@"`, "sh"}, words...)
	}
	in.cmd = exec.CommandContext(in.Context(), words[0], words[1:]...)
	in.cmd.Dir = in.dir
	in.cmd.Env = append(os.Environ(), in.env...)
	in.cmd.Stdin = strings.NewReader(in.stdin)
	in.follow()
}

// follow starts in.cmd, and collects its output.
func (in *invocation) follow() {
	in.Helper()
	in.cmd.Stdout = &in.stdout
	in.cmd.Stderr = &in.stderr
	if err := in.cmd.Start(); err != nil {
		in.Fatal(err)
	}
	in.wait = sync.OnceValue(func() int {
		_ = in.cmd.Wait()
		return in.cmd.ProcessState.ExitCode()
	})
	in.stop = func() { _ = in.cmd.Process.Kill() }
}

// exits waits for the command, which must end with that status.
func (in *invocation) exits(status int) *invocation {
	in.Helper()
	defer time.AfterFunc(4*patience+in.compiling, in.stop).Stop()
	if got := in.wait(); got != status {
		in.Fatalf("it ended with exit status %d, want %d", got, status)
	}
	return in
}

// run runs one trial that must end with exit status 0.
func (sh *shell) run(args ...string) *result.Trial {
	sh.Helper()
	return sh.start(append([]string{"run"}, args...)...).exits(exitDone).trial()
}

// refused runs a command that must print nothing but one line of error, with those words in it.
func (sh *shell) refused(status int, args []string, words ...string) {
	sh.Helper()
	in := sh.start(args...).exits(status)
	line := in.stderr.String()
	if !strings.HasPrefix(line, "rpclab: ") || strings.Count(line, "\n") != 1 || in.stdout.String() != "" || sh.read(resultFile) != "" {
		sh.Error("want one line on standard error, and no other output")
	}
	wantText(sh.T, line, words...)
}

// result reads the saved result, and checks that it accounts for every call.
func (in *invocation) result() *result.Result {
	in.Helper()
	r := &result.Result{}
	if err := json.Unmarshal([]byte(in.read(resultFile)), r); err != nil {
		in.Fatalf("%s: %v", resultFile, err)
	}
	for _, trial := range r.Trials {
		wantEqual(in.T, "ok + failed", trial.Requests.OK+trial.Requests.Failed, trial.Requests.Sent)
		wantEqual(in.T, "the sum of the statuses", sum(trial.Statuses), trial.Requests.Sent)
	}
	return r
}

func (in *invocation) trial() *result.Trial {
	in.Helper()
	trials := in.result().Trials
	if len(trials) != 1 {
		in.Fatalf("%d trials, want 1", len(trials))
	}
	return &trials[0]
}
