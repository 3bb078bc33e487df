package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"rpclab/internal/base/units"
	"rpclab/internal/generate/fleet"
	"rpclab/internal/generate/fleet/kube"
	"rpclab/internal/generate/shard"
	"rpclab/internal/lab"
	"rpclab/internal/observe/host"
	"rpclab/internal/protocol/all"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
)

// fleetFor returns the shards that are to offer a lab's load, or nil if none is asked for or needed. It starts none.
func (a *app) fleetFor(ctx context.Context, l *lab.Lab) (*shard.Shards, error) {
	s := l.Scenario
	if pods := s.Kubernetes.Pods; pods > 0 {
		// The check comes before the files are packed, so that a load which cannot be divided is refused for that.
		if err := s.CheckFleet(pods, true); err != nil {
			return nil, err
		}
		job, err := kube.New(ctx, s)
		if err != nil {
			return nil, err
		}
		return &shard.Shards{Launcher: job, Count: pods, Remote: true}, nil
	}
	count, err := a.processesFor(l)
	if err != nil || count == 1 {
		return nil, err
	}
	return &shard.Shards{Launcher: &fleet.Local{Job: s.Input()}, Count: count}, s.CheckFleet(count, false)
}

// processesFor returns how many the user asks for, or else how many the limit on open files calls for.
func (a *app) processesFor(l *lab.Lab) (int, error) {
	if s := l.Scenario; s.Processes > 0 || s.Sharded() {
		return max(s.Processes, 1), nil
	}
	limit := host.MaxFiles()
	files, needed := l.ProcessesNeeded(limit)
	if needed > scenario.MaxProcesses {
		return 0, spec.Errorf("%s connections are too many for %d processes of %s open files each; raise that limit (ulimit -n)",
			units.Count(int64(files)), scenario.MaxProcesses, units.Count(int64(limit)))
	}
	if needed > 1 {
		a.note(fmt.Sprintf("using %d processes, as the load has %s connections and one process may open %s files",
			needed, units.Count(int64(files)), units.Count(int64(limit))))
	}
	return needed, nil
}

func (a *app) shardCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "shard FILE",
		Short:  "Offer a share of another rpclab's load, by the orders on standard input",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return shard.Serve(command.Context(), args[0], a.stdin, a.stdout, a.readJob)
		},
	}
}

// readJob gives the scenario no standard input, as that has the orders.
func (a *app) readJob(in scenario.Input) (s *scenario.Scenario, err error) {
	in.Protocols = all.Protocols()
	in.Executable, err = os.Executable()
	if err == nil {
		s, err = scenario.New(in)
	}
	if err != nil {
		return nil, err
	}
	a.secrets = s.Secrets()
	return s, nil
}
