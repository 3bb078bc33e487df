package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"rpclab/result"
)

// finding is a topic with its result.
type finding struct {
	topic
	*result.Result
}

func (t topic) file(dir string) string { return filepath.Join(dir, t.name+".json") }

// measureMissing goes on past a topic that fails, since the whole takes long and is left to itself.
func measureMissing(ctx context.Context, chosen []topic, dir string, progress io.Writer) error {
	missing := slices.DeleteFunc(slices.Clone(chosen), func(t topic) bool {
		_, err := os.Stat(t.file(dir))
		return !errors.Is(err, fs.ErrNotExist)
	})
	if len(missing) == 0 {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	built, err := os.MkdirTemp("", "findings")
	if err != nil {
		return err
	}
	defer os.RemoveAll(built)
	rpclab := filepath.Join(built, "rpclab")
	if slices.ContainsFunc(missing, func(t topic) bool { return t.suites == nil }) {
		if err := build(ctx, "build", "-o", rpclab, "rpclab/cmd/rpclab"); err != nil {
			return err
		}
	}
	var failures []error
	for i, t := range missing {
		fmt.Fprintf(progress, "%s, %d of %d\n", t.name, i+1, len(missing))
		if t.suites != nil {
			err = benchmark(ctx, t, published, built, t.file(dir))
		} else {
			err = compare(ctx, rpclab, t, t.file(dir), progress)
		}
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", t.name, err))
		}
	}
	return errors.Join(failures...)
}

func build(ctx context.Context, args ...string) error {
	command := exec.CommandContext(ctx, "go", args...)
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, out)
	}
	return nil
}

// compare leaves no file unless the result is complete, so that the next run measures it again.
func compare(ctx context.Context, rpclab string, t topic, file string, progress io.Writer) error {
	command := exec.CommandContext(ctx, rpclab, "compare", t.name, "-o", file)
	command.Stderr = progress
	failure := command.Run() // a missed threshold fails it too, and is a finding like any other
	if _, err := read(file); err != nil {
		_ = os.Remove(file) // there may be none
		return errors.Join(failure, err)
	}
	return nil
}

func read(file string) (*result.Result, error) {
	r, err := result.ReadFile(file)
	if err == nil && (!r.Complete || len(r.Trials) == 0) {
		return nil, fmt.Errorf("%s is of a run that was cut short; remove it, and it will be measured again", file)
	}
	return r, err
}

// load reads every topic's result. They must be of one machine, as the page names only one.
func load(chosen []topic, dir string) (all []finding, err error) {
	var failures []error
	for _, t := range chosen {
		r, err := read(t.file(dir))
		if err != nil {
			failures = append(failures, err)
			continue
		}
		all = append(all, finding{t, r})
		if differences := all[0].Host.Differences(r.Host); differences != nil {
			failures = append(failures, fmt.Errorf("%s and %s are from different machines (%s)",
				all[0].file(dir), t.file(dir), strings.Join(differences, "; ")))
		}
	}
	return all, errors.Join(failures...)
}
