package main

import (
	"github.com/spf13/cobra"

	"rpclab/internal/keys"
	"rpclab/internal/scenario"
	"rpclab/studies"
)

func (a *app) compareCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "compare [TARGET...]",
		Short: "Compare targets in interleaved rounds, with verdicts and a gate",
		Long: "Compare targets in interleaved rounds. A TARGET is a URL, a stack, a study or a scenario file.\n" +
			"The first is the baseline. With none, it runs the study \"protocols\".",
		Example: `  rpclab compare
  rpclab compare frameworks
  rpclab compare grpc-protobuf http-json --size 10KB -r 2000
  rpclab compare grpc-protobuf --vary concurrency=1,8,64,512
  rpclab compare builds.yaml --gate 'cpu_per_request<+5%' -o result.json -o summary.md -o junit.xml
  rpclab compare http://localhost:8080/orders/7 http://localhost:8081/orders/7 --pid 4121,4188`,
	}
	command.ValidArgsFunction = completeTarget
	flags := addKeyFlags(command, keys.Compare)
	command.RunE = func(command *cobra.Command, targets []string) error {
		if len(targets) == 0 {
			targets = []string{studies.Default}
		}
		return a.measure(command.Context(), scenario.Input{Mode: scenario.Compare, Targets: targets, Flags: flags.entries()})
	}
	return command
}
