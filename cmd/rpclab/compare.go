package main

import (
	"slices"

	"github.com/spf13/cobra"

	"rpclab/internal/scenario"
)

func (a *app) compareCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "compare [TARGET...]",
		Short: "Compare targets in interleaved rounds",
		Long: "Compare targets in interleaved rounds. A TARGET is a URL, a stack's name or a scenario file.\n" +
			"With none, the stacks that rpclab ships are compared, in trials of 3s.",
		Example: `  rpclab compare
  rpclab compare grpc-protobuf http-json --size 10KB -r 2000
  rpclab compare http://localhost:8080/orders/7 http://localhost:8081/orders/7 --pid 4121,4188`,
	}
	flags := addKeyFlags(command, everyKey)
	command.RunE = func(command *cobra.Command, targets []string) error {
		given := flags.entries()
		defaults := []scenario.Entry{scenario.Flag("rounds", "6"), scenario.Flag("warmup", "1s")}
		if len(targets) == 0 {
			targets = []string{"grpc-protobuf", "http-json"}
			if !slices.ContainsFunc(given, func(e scenario.Entry) bool { return e.Key == "requests" }) {
				defaults = append(defaults, scenario.Flag("duration", "3s"))
			}
		}
		s, err := a.scenario(targets, defaults, given)
		if err != nil {
			return err
		}
		return a.measure(command.Context(), s, true)
	}
	return command
}
