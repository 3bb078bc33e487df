package lab

import (
	"context"
	"fmt"
	"slices"

	"rpclab/internal/catalog"
	"rpclab/internal/deploy/process"
	"rpclab/internal/scenario"
	"rpclab/result"
)

func stackOf(served scenario.Served) catalog.Stack {
	s, _ := catalog.Find(served.Stack)
	return s
}

func isOtherRuntime(served scenario.Served) bool { return stackOf(served).OtherRuntime() }

func severalProcesses(served scenario.Served) bool { return catalog.Processes(served.Settings) > 1 }

// buildStack builds a stack in another language, unless the cache holds it.
func (l *Lab) buildStack(ctx context.Context, served scenario.Served) (err error) {
	if s := stackOf(served); s.OtherRuntime() {
		_, err = s.Build(ctx, l.Note)
	}
	return err
}

// withMetrics chooses where a foreign stack serves its runtime's figures, if it has any.
func withMetrics(p scenario.Process) (scenario.Process, error) {
	p.Pprof, p.Metrics = "", ""
	if !stackOf(p.Served).HasMetrics() {
		return p, nil
	}
	port, err := process.FreePort()
	p.Metrics = fmt.Sprintf("http://127.0.0.1:%d/metrics", port)
	return p, err
}

// asOtherRuntime puts a foreign stack's own program in place of rpclab serve, so that its figures are its own.
func asOtherRuntime(ctx context.Context, command *process.Spec, p *scenario.Process) (runtime string, _ error) {
	s := stackOf(p.Served)
	if !s.OtherRuntime() {
		return "", nil
	}
	program, err := s.WithMetricsAt(hostOf(p.Metrics)).Program(ctx, p.Served.Address, p.Served.Settings, command.CPUs)
	command.Command, command.Dir, command.Env = program.Command, program.Dir, slices.Concat(program.Env, command.Env)
	return program.Runtime, err
}

func (t *trial) recordStack(out *result.Trial) {
	s, _ := catalog.Find(t.target.Stack)
	out.StackCaveat = s.Caveat
	for _, started := range t.servers {
		if started.isOwn() {
			out.StackRuntime = started.runtime
		}
	}
}
