package jvm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rpclab/internal/base/list"
	"rpclab/internal/observe/profiler"
	"rpclab/internal/observe/profiler/jvm/jfr"
	"rpclab/result"
)

var (
	errMisplacedLoops = errors.New("with this collector, JFR may miss a loop, or lay it to the code after it: " +
		"start the JVM with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints")
	errBlind = errors.New("JFR left much of the CPU [not sampled]. It misses brief calls when cores are short: give the JVM its own. " +
		"Before JDK 25 it also misses the clock, hashes, copies and Math: give a --warmup, so that rpclab adds thread dumps")
)

// Prepare belongs before a warm-up, which it records. That keeps JFR's first start, which loads hundreds of classes and may
// discard compiled code, out of the window. It also shows whether JFR is blind to the work, so that start adds thread dumps.
// The caller must call release.
func Prepare(ctx context.Context, request profiler.Request) (start profiler.Start, release func()) {
	request.Planned = maxInMemory
	rehearsal, _ := begin(ctx, request, nil) // what fails here fails again in start, which reports it
	var blind []int
	release = func() {
		if rehearsal == nil {
			return
		}
		windows := rehearsal.finish(context.WithoutCancel(ctx))
		rehearsal = nil
		for _, w := range windows {
			if request.CPU && w.needsDumps() {
				blind = append(blind, w.pid)
			}
		}
	}
	start = func(ctx context.Context, request profiler.Request) (profiler.Recording, error) {
		release()
		r, err := begin(ctx, request, blind)
		if err != nil {
			return nil, err
		}
		return r, nil
	}
	return start, release
}

// Start is a [profiler.Start] for JVMs that were not prepared. It fails only if none of them can be recorded.
func Start(ctx context.Context, request profiler.Request) (profiler.Recording, error) {
	r, err := begin(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// recording is of all the server's JVMs.
type recording struct {
	request  profiler.Request
	subjects []*subject
	began    time.Time
	length   time.Duration // once it is finished
	err      error         // the first
}

// subject is one JVM while it is recorded.
type subject struct {
	flight *flight
	dumper *dumper // nil unless JFR is blind there
	before account
}

// begin also takes thread dumps of the JVMs with the ids in blind.
func begin(ctx context.Context, request profiler.Request, blind []int) (*recording, error) {
	r := &recording{request: request}
	for _, pid := range request.PIDs {
		f, err := startFlight(ctx, pid, request)
		if err != nil {
			r.note(pid, err)
			continue
		}
		r.subjects = append(r.subjects, &subject{flight: f})
	}
	if len(r.subjects) == 0 {
		return nil, cmp.Or(r.err, errors.New("no JVM is running"))
	}
	r.began = time.Now()
	for _, s := range r.subjects {
		s.before = s.flight.vm.account()
		if slices.Contains(blind, s.flight.vm.pid) {
			s.dumper = startDumper(s.flight.vm)
		}
	}
	return r, nil
}

func (r *recording) note(pid int, err error) {
	if r.err == nil {
		r.err = fmt.Errorf("cannot record the JVM with pid %d: %w", pid, err)
	}
}

// finish detaches, and returns a window for each JVM whose recording could be read.
func (r *recording) finish(ctx context.Context) (windows []window) {
	// Writing a recording costs CPU, so all accounts are read first.
	all := make([]window, len(r.subjects))
	for i, s := range r.subjects {
		all[i].threads = s.flight.vm.account().since(s.before)
	}
	r.length = time.Since(r.began)
	within := func(at time.Time) bool { return !at.Before(r.began) && at.Sub(r.began) <= r.length }
	for i, s := range r.subjects {
		w := all[i]
		w.pid, w.length = s.flight.vm.pid, r.length
		if s.dumper != nil {
			w.dumped = s.dumper.stop()
		}
		w.misplacesLoops = r.request.CPU && s.flight.vm.misplacesLoops(ctx)
		events, err := s.flight.stop(ctx)
		if err != nil {
			r.note(w.pid, err)
			continue
		}
		w.samples = list.Filter(events.Samples, func(s jfr.Sample) bool { return within(s.At) })
		w.pauses = list.Filter(events.Pauses, func(p jfr.Pause) bool { return within(p.At) })
		list.Sort(w.samples, func(a, b jfr.Sample) int { return a.At.Compare(b.At) })
		windows = append(windows, w)
	}
	return windows
}

// End is that of a [profiler.Recording].
func (r *recording) End(ctx context.Context) (recorded profiler.Recorded, err error) {
	windows := r.finish(context.WithoutCancel(ctx))
	if windows != nil && r.request.Pauses {
		recorded.Pauses = pausesOf(windows)
	}
	if windows != nil && r.request.CPU {
		recorded.CPU, err = profileOf(windows, r.length)
	}
	return recorded, cmp.Or(r.err, err)
}

func pausesOf(windows []window) []profiler.Pause {
	pauses := []profiler.Pause{}
	for _, w := range windows {
		for _, pause := range w.pauses {
			pauses = append(pauses, profiler.Pause(pause))
		}
	}
	list.Sort(pauses, func(a, b profiler.Pause) int { return a.At.Compare(b.At) })
	return pauses
}

// profileOf always returns a profile. doubt is why that may mislead.
func profileOf(windows []window, length time.Duration) (profile []byte, doubt error) {
	out := profiler.NewSamples(result.RuntimeJVM, samplePeriod)
	for _, w := range windows {
		cpu := w.cpu()
		for _, s := range cpu.shares {
			out.Add(s.stack, s.count, s.cpu)
		}
		if w.misplacesLoops {
			doubt = errMisplacedLoops
		} else if cpu.isBlind() {
			doubt = errBlind
		}
	}
	return out.Encode(length), doubt
}
