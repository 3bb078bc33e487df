package deploy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rpclab/internal/catalog"
	"rpclab/internal/catalog/recipe"
	"rpclab/internal/deploy/process"
	"rpclab/internal/deploy/runtimes"
	"rpclab/internal/scenario"
)

// Builds is what has been built for the deployments of one run. The caller must call Remove after the last has stopped.
type Builds struct {
	// Began hears a target's name before each of its commands, and Note a line for each step of a long build.
	Began, Note func(string)

	done []string // each a command and its environment
	// folder holds any shipped source and the profiles. It is made when first needed.
	folder string
	// source is the folder of the shipped source, once that is written.
	source string
}

// Build runs each of a target's build commands that has not run yet, on all cores.
// profiles are the paths of the CPU profiles that they name, by target.
func (b *Builds) Build(ctx context.Context, target *scenario.Target, profiles map[int]string) error {
	if err := b.useSource(target); err != nil {
		return fmt.Errorf("writing its source: %w", err)
	}
	var pairs []string
	for _, use := range target.BuiltWith {
		pairs = append(pairs, use.Variable, profiles[use.Of])
	}
	for _, p := range processes(target) {
		if stack, _ := catalog.Find(p.Served.Stack); stack.OtherRuntime() {
			if err := runtimes.Build(ctx, stack.BuiltFor(p.Served.Settings), b.Note); err != nil {
				return err
			}
		}
		p.Build.Args = replaceAll(strings.NewReplacer(pairs...), p.Build.Args)
		key := fmt.Sprintf("%q %q", p.Build, p.Env)
		if p.Build.Args == nil || slices.Contains(b.done, key) {
			continue
		}
		b.done = append(b.done, key)
		b.Began(target.Name)
		began := time.Now()
		if err := process.Run(ctx, processSpec("the build of "+Title(p.Name), p.Build, p.Env, nil)); err != nil {
			return err
		}
		if target.Source != "" || target.BuiltWith != nil { // which take long
			b.Note(fmt.Sprintf("%s: built in %.0f s", target.Name, time.Since(began).Seconds()))
		}
	}
	return nil
}

// Lacks tries those builds of the targets that may show this machine to lack something, such as a source of packages.
// It returns what they showed, for [scenario.Input].Lacks.
func Lacks(ctx context.Context, targets []*scenario.Target, note func(string)) (map[string]string, error) {
	lacks := map[string]string{}
	tried := map[*recipe.Recipe]error{}
	for _, target := range targets {
		for _, p := range processes(target) {
			stack, _ := catalog.Find(p.Served.Stack)
			stack = stack.BuiltFor(p.Served.Settings)
			if !stack.OtherRuntime() || stack.Recipe.Lack == "" {
				continue
			}
			err, done := tried[stack.Recipe]
			if !done {
				err = runtimes.Build(ctx, stack, note)
				tried[stack.Recipe] = err
			}
			if errors.As(err, new(runtimes.LackError)) {
				lacks[target.Variant().String()] = fmt.Sprintf("%s; run %s alone for the details", stack.Recipe.Lack, stack.Name)
			} else if err != nil {
				return nil, fmt.Errorf("%s: %w", target.Name, err)
			}
		}
	}
	return lacks, nil
}

// Path returns where to keep a file of that name until Remove.
func (b *Builds) Path(name string) (_ string, err error) {
	if b.folder == "" {
		b.folder, err = os.MkdirTemp("", "rpclab-build")
		if err != nil {
			return "", err
		}
	}
	return filepath.Abs(filepath.Join(b.folder, name))
}

// Remove removes the shipped source, and all at a Path.
func (b *Builds) Remove() {
	_ = os.RemoveAll(b.folder) // it only takes room
}

// useSource has a target's own commands run in the shipped source, if it names one.
func (b *Builds) useSource(target *scenario.Target) error {
	if target.Source == "" {
		return nil
	}
	if b.source == "" {
		source, err := b.Path("source")
		if err != nil {
			return err
		}
		if err := catalog.WriteLadder(source); err != nil {
			return err
		}
		b.source = source
	}
	commands := []*scenario.Command{&target.Build, &target.Start, &target.BeforeTrial}
	for i := range target.Replicas {
		commands = append(commands, &target.Replicas[i].Build, &target.Replicas[i].Start)
	}
	for _, command := range commands {
		command.Dir = b.source
	}
	return nil
}
