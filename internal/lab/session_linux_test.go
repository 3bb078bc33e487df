package lab

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"rpclab/internal/deploy"
	"rpclab/internal/generate"
	"rpclab/internal/scenario"
	"rpclab/result"
)

func isRunning(pid int) bool { return syscall.Kill(pid, 0) == nil }

// TestTwoTargetsAreUpAtOnce loads two real servers in turn, within one window of each one's probes.
func TestTwoTargetsAreUpAtOnce(t *testing.T) {
	const turns, calls = 3, 20
	l := newLab(t, scenario.Compare, `
start: START
warmup: 0s
requests: 20
concurrency: 1
targets:
  dear: {url: "http://127.0.0.1:${port}/spin"}
  cheap: {url: "http://127.0.0.1:${port}/"}
`)
	r := l.newRun()
	r.cores.Workers = 1
	up := func(ctx context.Context, target int, use func(context.Context, *session) error) error {
		return r.serve(ctx, purposeOf(r, scenario.Trial{Target: target, Round: 1}), use)
	}
	var both []*session
	var cpuS []float64
	inTurn := func(ctx context.Context) error {
		began := time.Now()
		for _, s := range both {
			s.watch.Begin(ctx, time.Second)
		}
		for range turns {
			for _, s := range both {
				if _, err := s.generator.Offer(ctx, generate.Window{}); err != nil {
					return err
				}
				if m, err := s.generator.Record(ctx); err != nil || m.Trial.Requests.OK != calls {
					t.Fatalf("%s: %+v, %v", s.label.Target, m, err)
				}
			}
		}
		for _, s := range both {
			s.watch.End(began)
			seen := s.collect(ctx, &generate.Summary{Requests: result.Requests{OK: turns * calls}})
			if seen.Server == nil {
				t.Fatalf("%s: %v", s.label.Target, seen.Warnings)
			}
			cpuS = append(cpuS, seen.Server.CPUTimeS())
		}
		// Each can still have a whole trial of its own, in which the other's work has no part.
		for i, s := range both {
			m, err := s.measure(ctx, generate.Window{})
			if err != nil {
				return err
			}
			if m.Trial.Target != s.label.Target || m.Trial.Requests.OK != calls || m.Trial.Server.CPUTimeS() >= cpuS[0] {
				t.Errorf("target %d: %s had %+v and %+v", i, m.Trial.Target, m.Trial.Requests, m.Trial.Server)
			}
		}
		return nil
	}
	err := up(t.Context(), 0, func(ctx context.Context, dear *session) error {
		return up(ctx, 1, func(ctx context.Context, cheap *session) error {
			both = []*session{dear, cheap}
			return inTurn(ctx)
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	if dear, cheap := cpuS[0], cpuS[1]; cheap <= 0 || dear < 2*cheap {
		t.Errorf("the dear server used %v s of CPU, and the cheap one %v s", dear, cheap)
	}
	for _, s := range both {
		if isRunning(s.deployment.Servers[0].PID) {
			t.Errorf("%s still runs", s.label.Target)
		}
	}
}

func TestAServerThatDiesEndsTheRunAndLeavesNothingBehind(t *testing.T) {
	l := newLab(t, scenario.Run, `
start: START
url: "http://127.0.0.1:${port}/exit"
duration: 1m
rate: 100
rounds: 2
services:
  helper: {start: [sh, -c, "echo up; exec sleep 60"], ready: {log: up}, config: anything}
`)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	r, err := l.Run(t.Context())
	if !errors.As(err, new(deploy.ExitError)) || !strings.Contains(err.Error(), "told to exit") {
		t.Fatalf("got %v", err)
	}
	if len(r.Trials) != 1 || r.Complete || !r.Trials[0].Interrupted || !r.Trials[0].Warned(result.ServerExited) {
		t.Errorf("got %q, complete: %v", outline(r), r.Complete)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestAServerThatAnEventKillsIsNoSurprise(t *testing.T) {
	l := newLab(t, scenario.Run, `
start: START
url: "http://127.0.0.1:${port}/"
duration: 200ms
timeout: 100ms
rate: 100
events: [{at: 10ms, kill: server}]
`)
	r, err := l.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if trial := r.Trials[0]; trial.Interrupted || len(trial.Events) != 1 || trial.Events[0].Action != "KILL server" {
		t.Errorf("interrupted: %v, events: %+v", trial.Interrupted, trial.Events)
	}
}
