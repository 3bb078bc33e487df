package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rpclab/internal/stack"
	"rpclab/studies"
)

// completeTarget offers the stacks and, to compare, the studies. Where none fits, the shell offers files.
func completeTarget(command *cobra.Command, _ []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, s := range stack.All() {
		names = append(names, s.Name)
	}
	if command.Name() == "compare" {
		names = append(names, studies.Names()...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveDefault
}
