package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"rpclab/internal/analysis/verdict"
	"rpclab/internal/result"
	"rpclab/internal/scenario"
)

func (a *app) diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff OLD.json NEW.json",
		Short: "Compare stored results",
		Long: "Compare each target of a stored result with its namesake in an earlier one. Each needs several rounds.\n" +
			"Drift between two runs can hide a change or fake one, so prefer compare where both builds can run.",
		Example: `  rpclab run orders.yaml --rounds 10 -o new.json
  rpclab diff old.json new.json --gate 'cpu_per_request<+5%' -o diff.md`,
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) != 2 {
				return fmt.Errorf("give two results, the older first, and not %d", len(paths))
			}
			return nil
		},
	}
	flags := addKeyFlags(command, func(key *scenario.Key) bool {
		return slices.Contains([]string{"gate", "inconclusive", "margin", "output"}, key.Name)
	})
	command.RunE = func(_ *cobra.Command, paths []string) error {
		plan, err := scenario.ReadPlan(flags.entries())
		if err == nil {
			err = cmp.Or(checkOutputs(plan.Output), checkInputsKept(paths, plan.Output))
		}
		if err != nil {
			return err
		}
		var sides [2]verdict.Stored
		for i, name := range sideNames(paths) {
			if sides[i].Result, err = a.readResult(paths[i]); err != nil {
				return err
			}
			sides[i].Name = name
		}
		r, err := verdict.Diff(sides[0], sides[1], plan.Rules)
		if err != nil {
			return &scenario.Error{Err: err}
		}
		return cmp.Or(a.publish(r, plan.Output), shortfall(r))
	}
	return command
}

func (a *app) readResult(path string) (*result.Result, error) {
	a.reading.Store(true)
	defer a.reading.Store(false)
	r, err := result.ReadFile(path)
	if err != nil {
		return nil, &scenario.Error{Err: err}
	}
	return r, nil
}

// checkInputsKept refuses an output that would replace an input.
func checkInputsKept(inputs, outputs []string) error {
	for _, output := range outputs {
		for _, input := range inputs {
			read, _ := os.Stat(input)
			if written, err := os.Stat(output); err == nil && os.SameFile(read, written) {
				return scenario.Errorf("cannot write %s: it is one of the results to read; name another file", output)
			}
		}
	}
	return nil
}

// sideNames are the files' names, where those differ.
func sideNames(paths []string) [2]string {
	if a, b := filepath.Base(paths[0]), filepath.Base(paths[1]); a != b {
		return [2]string{a, b}
	}
	return [2]string{"old", "new"}
}
