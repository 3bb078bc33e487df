package main

import (
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"

	"rpclab/internal/observe/host"
	"rpclab/internal/report/digest"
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
		return terminal.Write(a.stdout, checkupSections(checkup)...)
	}
	return command
}

// checkupSections has a row for each finding, then each concern with its remedy, then the summary.
func checkupSections(checkup host.Checkup) []digest.Section {
	overview := digest.Table{Headings: slices.Repeat([]digest.Heading{{Words: true}}, 3)}
	var concerns []digest.Section
	for _, f := range checkup.Findings {
		text := f.Value
		if f.State == host.Unknown {
			text = f.Reason
		}
		overview.Rows = append(overview.Rows, []digest.Cell{digest.Text(f.Name), digest.Text(string(f.State)), digest.Text(text)})
		if f.State == host.Concern {
			concern := digest.Line(f.Name, f.Reason)
			concern.Table.Add("remedy", []digest.Cell{digest.Verbatim("$ " + f.Remedy)})
			concerns = append(concerns, digest.Section{Facts: []digest.Fact{concern}})
		}
	}
	return slices.Concat([]digest.Section{{Tables: []digest.Table{overview}}}, concerns, []digest.Section{{Lead: checkup.Summary}})
}
