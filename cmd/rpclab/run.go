package main

import (
	"github.com/spf13/cobra"

	"rpclab/internal/keys"
	"rpclab/internal/scenario"
)

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run TARGET",
		Short: "Run one load test",
		Long:  "Run one load test. A TARGET is a URL, a stack's name or a scenario file.",
		Example: `  rpclab run grpc://localhost:50051/shop.Orders/Get -d '{"id": "7"}' -c 64 -z 30s
  rpclab run http://localhost:8080/orders/7 -r 5000 --threshold 'p99<20ms' -o result.json
  rpclab run orders.yaml`,
		Args: oneTarget,
	}
	command.ValidArgsFunction = completeTarget
	flags := addKeyFlags(command, keys.Run)
	command.RunE = func(command *cobra.Command, targets []string) error {
		return a.measure(command.Context(), scenario.Input{Mode: scenario.Run, Targets: targets, Flags: flags.entries()})
	}
	return command
}
