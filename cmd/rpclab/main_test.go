package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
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

// The tests run rpclab as a user does, in a process of its own: it pins itself, takes signals and
// starts itself again to serve a stack. That process is this binary, with childVariable set.
const childVariable = "RPCLAB_TEST_CHILD"

const savePeriodVariable = "RPCLAB_TEST_SAVE_PERIOD"

// patience bounds a wait for something that should come at once, on a machine that may be very busy.
const patience = time.Minute

func TestMain(m *testing.M) {
	switch {
	case os.Getenv(childVariable) == "":
		_ = flag.Set("test.parallel", "6") // most of them only wait; the command line still has its say
		m.Run()
	case len(os.Args) > 1 && os.Args[1] == "fixture":
		fixture(os.Args[2:])
	case len(os.Args) > 1 && os.Args[1] == "patient":
		patient(os.Args[2], os.Args[3])
	default:
		useTestResolver()
		if period, err := time.ParseDuration(os.Getenv(savePeriodVariable)); err == nil {
			savePeriod = period
		}
		main()
	}
}

// shell is a user's directory and environment.
type shell struct {
	*testing.T
	dir   string
	env   []string
	stdin string
	// ulimit, if set, is the arguments of the shell's command of that name.
	ulimit string
	// compiling is the time that a command is allowed for its builds.
	compiling time.Duration
}

// newShell makes the test a parallel one.
func newShell(t *testing.T) *shell {
	t.Parallel()
	// Without the second, the race detector sleeps for a second at each exit.
	return &shell{T: t, dir: t.TempDir(), env: []string{childVariable + "=1", "GORACE=atexit_sleep_ms=0", "SELF=" + os.Args[0]}}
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

// invocation is one process of rpclab.
type invocation struct {
	*shell
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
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
	in := &invocation{shell: sh, cmd: exec.CommandContext(sh.Context(), os.Args[0], args...)}
	if sh.ulimit != "" {
		in.cmd = exec.CommandContext(sh.Context(), "sh", append([]string{"-c", "ulimit " + sh.ulimit + ` && exec "$SELF" "$@"`, "sh"}, args...)...)
	}
	in.cmd.Dir, in.cmd.Env = sh.dir, append(os.Environ(), sh.env...)
	in.cmd.Stdin = strings.NewReader(sh.stdin)
	in.cmd.Stdout = &in.stdout
	in.cmd.Stderr = &in.stderr
	if err := in.cmd.Start(); err != nil {
		sh.Fatal(err)
	}
	sh.Cleanup(func() {
		_ = in.cmd.Wait()
		if sh.Failed() {
			sh.Logf("rpclab %.200q\n%.5000s\nstderr:\n%s", args, in.stdout.String(), in.stderr.String())
		}
	})
	return in
}

// exits waits for the process, which must end with that status.
func (in *invocation) exits(status int) *invocation {
	in.Helper()
	defer time.AfterFunc(4*patience+in.compiling, func() { _ = in.cmd.Process.Kill() }).Stop()
	_ = in.cmd.Wait()
	if in.cmd.ProcessState.ExitCode() != status {
		in.Fatalf("it ended with %v, want exit status %d", in.cmd.ProcessState, status)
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

func sum(counts map[string]int64) (total int64) {
	for _, n := range counts {
		total += n
	}
	return total
}

// wantEqual compares values as they print, so that a count can be held against a plain number.
func wantEqual(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %.500s, want %.500s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func wantAtLeast[T int | int64 | uint64 | float64 | time.Duration](t *testing.T, what string, got, minimum T) {
	t.Helper()
	if got < minimum {
		t.Errorf("%s: got %v, want at least %v", what, got, minimum)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.2000q", part, text)
		}
	}
}

// wantSuccesses checks that n calls fell due, and that all succeeded.
func wantSuccesses(t *testing.T, got result.Requests, n int64) {
	t.Helper()
	if got.OK != n || got.Due() != n || n == 0 {
		t.Errorf("requests: got %+v, want %d successes", got, n)
	}
}

func wantWarning(t *testing.T, trial *result.Trial, code result.Code, parts ...string) {
	t.Helper()
	i := slices.IndexFunc(trial.Warnings, func(w result.Warning) bool { return w.Code == code })
	if i < 0 {
		t.Fatalf("no warning %s in %v", code, trial.Warnings)
	}
	wantText(t, trial.Warnings[i].Message, parts...)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
