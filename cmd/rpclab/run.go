package main

import "github.com/spf13/cobra"

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run TARGET",
		Short: "Run one load test",
		Long:  "Run one load test. A TARGET is a URL, a stack's name or a scenario file.",
		Example: `  rpclab run grpc://localhost:50051/shop.Orders/Get -d '{"id": 7}' -c 64 -z 30s
  rpclab run http://localhost:8080/orders/7 -r 5000 --threshold 'p99<20ms' -o result.json
  rpclab run orders.yaml`,
		Args: oneTarget,
	}
	flags := addKeyFlags(command, everyKey)
	command.RunE = func(command *cobra.Command, targets []string) error {
		s, err := a.scenario(targets, nil, flags.entries())
		if err != nil {
			return err
		}
		return a.measure(command.Context(), s, false)
	}
	return command
}
