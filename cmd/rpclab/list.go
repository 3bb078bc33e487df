package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"rpclab/internal/catalog"
	"rpclab/internal/deploy/proxy"
	"rpclab/internal/deploy/relay"
	"rpclab/internal/protocol/all"
	"rpclab/internal/report/terminal"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/studies"
)

type item struct {
	Name        string `json:"name"`
	Kind        string `json:"kind"`
	Available   bool   `json:"available"`
	Description string `json:"description"`
}

func (a *app) listCommand() *cobra.Command {
	command := &cobra.Command{
		Use:       "list [stacks|studies|protocols|proxies|settings]",
		Short:     "List the stacks, studies, protocols, proxies and settings",
		Example:   "  rpclab list\n  rpclab list stacks --json",
		ValidArgs: []string{"stacks", "studies", "protocols", "proxies", "settings"},
		Args: func(command *cobra.Command, kinds []string) error {
			if len(kinds) > 1 || cobra.OnlyValidArgs(command, kinds) != nil {
				return fmt.Errorf("give one of %s, or none for all", strings.Join(command.ValidArgs, ", "))
			}
			return nil
		},
	}
	asJSON := command.Flags().Bool("json", false, "print a JSON array")
	command.RunE = func(command *cobra.Command, kinds []string) error {
		if len(kinds) == 0 {
			kinds = command.ValidArgs
		}
		if slices.Contains(kinds, "stacks") || slices.Contains(kinds, "studies") {
			askToolchains()
		}
		listed := []item{}
		for _, kind := range kinds {
			more, err := items(kind)
			if err != nil {
				return err
			}
			listed = append(listed, more...)
		}
		if *asJSON {
			encoder := json.NewEncoder(a.stdout)
			encoder.SetIndent("", "  ")
			return encoder.Encode(listed)
		}
		var rows [][]string
		for _, it := range listed {
			rows = append(rows, []string{it.Name, it.Kind, it.Description})
		}
		return terminal.Rows(a.stdout, rows)
	}
	return command
}

// askToolchains has them all tell their versions at once. The answers are remembered.
func askToolchains() {
	var asking sync.WaitGroup
	for _, s := range catalog.All() {
		asking.Go(func() { _ = s.Available() })
	}
	asking.Wait()
}

// needing describes something that is available unless a program is missing.
func needing(name, kind, description string, missing error) item {
	if missing != nil {
		description += "; " + missing.Error()
	}
	return item{name, kind, missing == nil, description}
}

func items(kind string) (items []item, _ error) {
	switch kind {
	case "stacks":
		for _, s := range catalog.All() {
			items = append(items, needing(s.Name, "stack", s.Description, s.Available()))
		}
	case "studies":
		for _, name := range studies.Names() {
			study, err := scenario.New(scenario.Input{Targets: []string{name}, Protocols: all.Protocols()})
			if err != nil {
				return nil, err
			}
			for _, omitted := range slices.Sorted(maps.Keys(study.Omitted)) {
				study.Question += " (without " + omitted + ")"
			}
			missing := study.Targets[0].Available() // a study that can go on without it has done so
			if missing != nil {
				study.Question += " (" + missing.Error() + ")"
			}
			items = append(items, item{name, "study", missing == nil, study.Question})
		}
	case "protocols":
		for _, p := range all.Protocols() {
			schemes := strings.Join(spec.Protocols{p}.SchemeNames(), "://, ")
			items = append(items, item{p.Name, "protocol", true, p.Description + " (" + schemes + "://)"})
		}
	case "proxies":
		for _, p := range proxy.Programs {
			items = append(items, needing(p.Name, "proxy", p.Description, p.Available()))
		}
		items = append(items, item{relay.Name, "proxy", true, relay.Description})
	case "settings":
		for _, s := range catalog.Settings() {
			items = append(items, item{s.Name, "setting", true, s.Arg + ": " + s.Help})
		}
		for _, s := range proxy.EnvoySettings {
			items = append(items, item{s.Name, "setting", true, s.Arg + ": with --via envoy, " + s.Help})
		}
		for _, s := range relay.Settings {
			items = append(items, item{s.Name, "setting", true, s.Arg + ": with --via relay, " + s.Help})
		}
	}
	return items, nil
}
