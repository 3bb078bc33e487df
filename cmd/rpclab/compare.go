package main

import (
	"github.com/spf13/cobra"

	"rpclab/internal/scenario"
	"rpclab/studies"
)

func (a *app) compareCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "compare [TARGET...]",
		Short: "Compare targets in interleaved rounds",
		Long: "Compare targets in interleaved rounds. A TARGET is a URL, a stack, a study or a scenario file.\n" +
			"With none, it runs the study \"protocols\".",
		Example: `  rpclab compare
  rpclab compare frameworks
  rpclab compare grpc-protobuf http-json --size 10KB -r 2000
  rpclab compare http://localhost:8080/orders/7 http://localhost:8081/orders/7 --pid 4121,4188`,
	}
	flags := addKeyFlags(command, everyKey)
	command.RunE = func(command *cobra.Command, targets []string) error {
		defaults := []scenario.Entry{scenario.Flag("rounds", "6"), scenario.Flag("warmup", "1s")}
		if len(targets) == 0 {
			targets = []string{studies.Default}
		}
		s, err := a.scenario(targets, defaults, flags.entries())
		if err != nil {
			return err
		}
		return a.measure(command.Context(), s, true)
	}
	return command
}
