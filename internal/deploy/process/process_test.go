//go:build unix

package process

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience bounds a wait that only a fault would exhaust.
const patience = 20 * time.Second

func shell(script string) Spec { return Spec{Name: "server", Command: []string{"sh", "-c", script}} }

func start(t *testing.T, spec Spec) *Process {
	t.Helper()
	p, err := Start(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	return p
}

func awaitLog(t *testing.T, p *Process, text string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	err := p.Await(ctx, func(context.Context) error {
		if !strings.Contains(p.LogTail(), text) {
			return errors.New("it has not logged " + text)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestRun(t *testing.T) {
	t.Setenv("KEPT", "ours")
	spec := shell(`echo "$KEPT $ADDED" > out`)
	spec.Dir, spec.Env = t.TempDir(), []string{"ADDED=theirs"}
	if err := Run(t.Context(), spec); err != nil {
		t.Fatal(err)
	}
	if out, err := os.ReadFile(filepath.Join(spec.Dir, "out")); string(out) != "ours theirs\n" {
		t.Errorf("the command wrote %q, %v", out, err)
	}

	wantError(t, Run(t.Context(), shell("echo out; echo err >&2; exit 3")), "server ended (exit status 3)", "out\nerr")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := Run(ctx, shell("sleep 60")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("past its deadline: %v", err)
	}
}

func TestStartNamesTheCause(t *testing.T) {
	for want, spec := range map[string]Spec{
		"command is empty": {},
		"not found":        {Command: []string{"no-such-program"}},
		"its directory":    {Command: []string{"sh"}, Dir: filepath.Join(t.TempDir(), "missing")},
		"CPU":              {Command: []string{"sh"}, CPUs: []int{0, 100_000}},
	} {
		spec.Name = "server"
		_, err := Start(spec)
		wantError(t, err, "cannot start server", want)
	}
}

func TestAwaitFailsWhenTheServerEnds(t *testing.T) {
	p := start(t, shell("echo port in use"))
	err := p.Await(t.Context(), func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})
	wantError(t, err, "exit status 0", "port in use")
	wantError(t, p.Await(t.Context(), func(context.Context) error { return nil }), "exit status 0")
}

func TestAwaitGivesTheLastReason(t *testing.T) {
	p := start(t, shell("echo loading; sleep 60"))
	awaitLog(t, p, "loading")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	tries := 0
	err := p.Await(ctx, func(ctx context.Context) error {
		tries++
		if tries < 3 {
			return errors.New("refused")
		}
		cancel()
		return ctx.Err()
	})
	wantError(t, err, "not ready", "refused", "loading")
	if !errors.Is(err, context.Canceled) {
		t.Errorf("%v hides the context's error", err)
	}
	if err := p.ExitError(); err != nil {
		t.Errorf("while it runs: %v", err)
	}
}

func TestLogTailIsBoundedAndPrintable(t *testing.T) {
	p := start(t, shell(`yes line | head -n 100000; printf '\033[2Jlast\377\r\n'`))
	<-p.Exited()
	if got, want := p.LogTail(), strings.Repeat("line\n", tailLines-1)+"[2Jlast?"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if len(p.log.text) > tailBytes {
		t.Errorf("%d bytes are kept", len(p.log.text))
	}
}

func TestSignalReachesChildren(t *testing.T) {
	p := start(t, shell(`trap : HUP; (trap 'echo reloaded' HUP; echo ready; while :; do sleep 0.05; done); :`))
	awaitLog(t, p, "ready")
	if err := p.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	awaitLog(t, p, "reloaded")
	p.Stop()
	if err := p.Signal(syscall.SIGHUP); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("after Stop: %v", err)
	}
}

func TestStopGivesChildrenTheirGrace(t *testing.T) {
	spec := shell(`(trap 'sleep 0.3; : > drained; exit' TERM; echo ready; while :; do sleep 0.05; done) & wait`)
	spec.Dir = t.TempDir()
	p := start(t, spec)
	awaitLog(t, p, "ready")
	p.Stop()
	if _, err := os.Stat(filepath.Join(spec.Dir, "drained")); err != nil {
		t.Error(err)
	}
}
