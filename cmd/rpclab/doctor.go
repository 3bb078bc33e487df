package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"rpclab/internal/observe/host"
	"rpclab/internal/report/terminal"
)

func (a *app) doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check whether this machine is fit to measure on",
		Long: "Check whether this machine is fit to measure on, and give a remedy for each concern.\n" +
			"It takes about a second, needs no root and changes no setting. Concerns do not change the\n" +
			"exit status: to refuse a machine, use a scenario's require.",
		Example: "  rpclab doctor\n  rpclab doctor --json",
		Args:    cobra.NoArgs,
	}
	asJSON := command.Flags().Bool("json", false, "print a JSON object")
	command.RunE = func(command *cobra.Command, _ []string) error {
		checkup, err := host.Examine(command.Context())
		if err != nil {
			return err
		}
		if *asJSON {
			encoder := json.NewEncoder(a.stdout)
			encoder.SetIndent("", "  ")
			encoder.SetEscapeHTML(false)
			return encoder.Encode(checkup)
		}
		return terminal.Doctor(a.stdout, checkup)
	}
	return command
}
