package deploy

import (
	"context"
	"errors"
	"slices"
	"strings"

	"rpclab/internal/catalog"
	"rpclab/internal/deploy/process"
	"rpclab/internal/deploy/runtimes"
	"rpclab/internal/scenario"
)

// switchedProfiles cost a Go server work, so a stack keeps them only when told to.
var switchedProfiles = []string{"mutex", "block", scenario.ProfileTiming}

// configureStack finishes the command of a stack, and chooses its endpoints.
func (s *Server) configureStack(ctx context.Context, command *process.Spec, served scenario.Served, options Options) error {
	stack, _ := catalog.Find(served.Stack)
	s.Endpoints.Pprof, s.Endpoints.Metrics = "", ""
	if stack.OtherRuntime() {
		return s.useOtherRuntime(ctx, command, stack, served, options)
	}
	if !options.Endpoints {
		return nil
	}
	kinds := slices.DeleteFunc(slices.Clone(options.Profiles), func(kind string) bool { return !slices.Contains(switchedProfiles, kind) })
	if len(kinds) > 0 {
		command.Command = append(slices.Clip(command.Command), "--profile", strings.Join(kinds, ","))
	}
	if catalog.Processes(served.Settings) > 1 { // one runtime's metrics would be divided by the calls of all
		s.NoProfiles = errors.New("a profile is of one process, and this stack has several")
		return nil
	}
	address, err := freeAddress()
	s.Endpoints.Pprof = "http://" + address + "/debug/pprof"
	s.Endpoints.Metrics = "http://" + address + "/metrics"
	command.Command = append(slices.Clip(command.Command), "--debug", address)
	return err
}

// useOtherRuntime puts a stack's own program in place of rpclab serve, so that what is measured is that program alone.
func (s *Server) useOtherRuntime(ctx context.Context, command *process.Spec, stack catalog.Stack, served scenario.Served, o Options) error {
	s.NoProfiles = errors.New("profiles come from Go's pprof, and this stack is not written in Go")
	launch := runtimes.Launch{Listen: served.Address, Settings: served.Settings, CPUs: command.CPUs}
	if o.Endpoints && stack.HasMetrics() {
		address, err := freeAddress()
		if err != nil {
			return err
		}
		launch.Metrics = address
		s.Endpoints.Metrics = "http://" + address + "/metrics"
	}
	program, err := runtimes.Command(ctx, stack, launch)
	command.Command = program.Command
	command.Dir = program.Dir
	command.Env = slices.Concat(program.Env, command.Env)
	s.Runtime = program.Runtime
	return err
}
