package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rpclab/internal/catalog"
	"rpclab/studies"
)

// completeTarget offers the stacks and, to compare, the studies. Where none fits, the shell offers files.
func completeTarget(command *cobra.Command, _ []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, s := range catalog.All() {
		names = append(names, s.Name)
	}
	if command.Name() == "compare" {
		names = append(names, studies.Names()...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveDefault
}

// addCompletion adds the library's command, with examples. It must follow SetOut, whose writer it keeps.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	command, _, _ := root.Find([]string{"completion"})
	command.Example = `  source <(rpclab completion bash)
  rpclab completion fish > ~/.config/fish/completions/rpclab.fish`
}
