// Package runtimes builds the stacks that are not written in Go, and gives the command that starts one.
//
// A build is made on first use, in a folder of the user's cache that is named after all that went into
// it. A finished one never changes, so it is used without a lock.
package runtimes

import (
	"cmp"
	"context"
	"maps"
	"runtime"

	"rpclab/internal/catalog"
	"rpclab/internal/catalog/recipe"
	"rpclab/internal/deploy/process"
)

// Build builds a stack unless the cache holds it. note, which may be nil, hears a line for each step.
func Build(ctx context.Context, s catalog.Stack, note func(string)) error {
	_, err := build(ctx, s.Recipe, func(text string) {
		if note != nil {
			note(s.Name + ": " + text)
		}
	})
	return err
}

// Launch is what one start of a stack is told.
type Launch struct {
	Listen   string // host:port, which cannot be port 0
	Metrics  string // host:port for its /metrics, or empty
	Settings map[string]string
	CPUs     []int // none for all
}

// Program is the process of a stack, yet to be started.
type Program struct {
	process.Spec
	// Runtime is its name and version.
	Runtime string
}

// Command says how to start a stack, which it builds if need be.
func Command(ctx context.Context, s catalog.Stack, l Launch) (Program, error) {
	built, err := build(ctx, s.Recipe, func(string) {})
	if err != nil {
		return Program{}, err
	}
	settings := maps.Clone(l.Settings)
	delete(settings, catalog.SettingCall)
	cores := cmp.Or(len(l.CPUs), runtime.NumCPU())
	c := s.Recipe.Command(built, recipe.Launch{Listen: l.Listen, Debug: l.Metrics, Cores: cores, Settings: settings})
	spec := process.Spec{Name: s.Name, Command: c.Args, Dir: built.Dir, Env: c.Env, CPUs: l.CPUs, Sought: catalog.ReadySign}
	return Program{spec, built.Runtime}, nil
}
