package main

import (
	"os"

	"github.com/spf13/cobra"

	"rpclab/internal/engine/pace"
	"rpclab/internal/generate/fleet"
	"rpclab/internal/generate/shard"
	"rpclab/internal/protocol/all"
	"rpclab/internal/scenario"
)

func (a *app) shardCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "shard FILE",
		Short:  "Offer a share of another rpclab's load, by the orders on standard input",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			server := &fleet.Server{Build: shard.Build(), Open: a.openShard}
			return server.Serve(command.Context(), args[0], a.stdin, a.stdout)
		},
	}
}

// openShard gives the scenario no standard input, as that has the orders.
func (a *app) openShard(in scenario.Input, share pace.Share) (_ fleet.Handler, err error) {
	in.Protocols = all.Protocols()
	in.Executable, err = os.Executable()
	if err != nil {
		return nil, err
	}
	s, err := scenario.New(in)
	if err != nil {
		return nil, err
	}
	a.secrets = s.Secrets()
	return shard.NewHandler(s, share)
}
