package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"rpclab/internal/analysis/cost"
	"rpclab/internal/base/list"
	"rpclab/internal/base/userfile"
	"rpclab/internal/compat/imported"
	"rpclab/internal/keys"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/result"
)

// standardInput stands in place of a file's name.
const standardInput = "-"

func (a *app) reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report RESULT...",
		Short: "Print, convert, price, merge or import results",
		Long: "Print stored results, and save them in other formats. Several stand side by side in one report.\n" +
			"A RESULT is rpclab's JSON, ghz's JSON or the output of go test -bench; - is standard input.\n" +
			"With --merge, the RESULTs are the shards of one run: they are added up, and the thresholds are judged on the whole.",
		Example: `  rpclab report result.json -o report.html -o trials.csv
  rpclab report result.json --price cpu=0.04/h --at-rate 20000
  rpclab report --merge shard-*.json -o result.json
  go test -bench . -count 10 | rpclab report - ghz.json result.json`,
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("give a result's file, or - for standard input")
			}
			return nil
		},
	}
	flags := addKeyFlags(command, keys.Report)
	merge := command.Flags().Bool("merge", false, "add up the shards of one run")
	command.RunE = func(command *cobra.Command, paths []string) error {
		if *merge {
			return a.reportMerged(command, flags, paths)
		}
		plan, files, err := a.readStored(flags, paths)
		if err != nil {
			return err
		}
		r, err := together(files, plan)
		if err != nil {
			return err
		}
		if plan.Pricing != nil {
			r.LaterCommands = append(r.LaterCommands, commandLine(command, paths))
		}
		return a.publishStored(r, plan.Output)
	}
	return command
}

// together returns one result, priced as the plan and the files say.
func together(files []imported.File, plan scenario.Plan) (*result.Result, error) {
	if only := files[0]; len(files) == 1 {
		if plan.Pricing != nil && only.Advice != nil && only.Pricing != nil {
			return nil, spec.Errorf("the advice in %s rests on its prices; "+
				"to change them, give the file, your needs and the prices to rpclab advise", only.Name)
		}
		return only.Result, price(only.Result, plan)
	}
	var stored []*result.Pricing
	for _, file := range files {
		stored = append(stored, file.Pricing)
	}
	r, err := imported.Beside(files)
	if err == nil {
		err = cost.PriceSeveral(r, stored, plan.Pricing)
	}
	if err != nil {
		return nil, &spec.Error{Err: err}
	}
	return r, nil
}

func price(r *result.Result, plan scenario.Plan) error {
	if plan.Pricing == nil {
		return nil
	}
	if err := cost.Price(r, *plan.Pricing); err != nil {
		return &spec.Error{Err: err}
	}
	return nil
}

// storedPlan checks the flags of a command that works on stored results.
func (a *app) storedPlan(flags keyFlags, paths []string) (scenario.Plan, error) {
	a.inputs = append(a.inputs, paths...)
	plan, err := scenario.ReadPlan(flags.entries())
	if err != nil {
		return plan, err
	}
	a.details = plan.Details
	if len(list.Filter(paths, func(path string) bool { return path == standardInput })) > 1 {
		return plan, spec.Errorf("standard input can be read only once; give - once, and files for the rest")
	}
	if err := a.checkNotRead(plan.Output); err != nil {
		return plan, err
	}
	return plan, checkOutputs(plan.Output)
}

// readStored checks such a command's flags, and then reads its results.
func (a *app) readStored(flags keyFlags, paths []string) (scenario.Plan, []imported.File, error) {
	plan, err := a.storedPlan(flags, paths)
	if err != nil {
		return plan, nil, err
	}
	files := make([]imported.File, len(paths))
	err = a.interruptible(func() (err error) {
		for i, name := range fileNames(paths) {
			files[i].Name = name
			files[i].Result, err = a.readResult(paths[i], name)
			if err != nil {
				return &spec.Error{Err: err}
			}
		}
		return nil
	})
	if err != nil {
		return plan, nil, err
	}
	return plan, files, nil
}

// contentOf returns what to call a path in an error, and what opens it.
func (a *app) contentOf(path string) (string, func() (*userfile.Content, error)) {
	if path == standardInput {
		const name = "standard input"
		return name, func() (*userfile.Content, error) { return userfile.Hold(name, a.stdin, result.MaxFileSize) }
	}
	return path, func() (*userfile.Content, error) { return userfile.Open(path, result.MaxFileSize) }
}

// textOf is contentOf for what needs all the text at once.
func (a *app) textOf(path string) (string, func() ([]byte, error)) {
	name, open := a.contentOf(path)
	return name, func() ([]byte, error) {
		content, err := open()
		if err != nil {
			return nil, err
		}
		defer content.Close()
		return content.Bytes()
	}
}

// largeResult is the size of a file past which memory matters more than the collector's time.
const largeResult = 32 << 20

func (a *app) readResult(path, name string) (*result.Result, error) {
	path, open := a.contentOf(path)
	content, err := open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	if content.Size() > largeResult && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25) // the default would double the memory that it takes
	}
	r, err := imported.Read(name, content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// fileNames gives each file a name of its own, with no more of its path than that takes.
func fileNames(paths []string) []string {
	names := make([]string, len(paths))
	for i, path := range paths {
		name := filepath.Base(path)
		if path == standardInput {
			name = "stdin"
		} else if slices.ContainsFunc(paths, func(other string) bool { return other != path && filepath.Base(other) == name }) {
			name = filepath.ToSlash(filepath.Join(filepath.Base(filepath.Dir(path)), name))
		}
		names[i] = name
		for n := 2; slices.Contains(names[:i], names[i]); n++ {
			names[i] = fmt.Sprintf("%s (%d)", name, n)
		}
	}
	return names
}
