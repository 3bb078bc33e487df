// Package runtimes builds the stacks that are not written in Go, and gives the command that starts one.
//
// A build is made on first use, in a folder of the user's cache that is named after all that went into
// it. A finished one never changes, so it is used without a lock.
package runtimes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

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

// LackError is the failure of a build for what its recipe's Lack names.
type LackError struct{ error }

// Launch is what one start of a stack is told.
type Launch struct {
	Listen   string // host:port, which cannot be port 0
	Metrics  string // host:port for its /metrics, or empty
	Settings map[string]string
	CPUs     []int // none for all
}

func (l Launch) environment(cores int) []string {
	env := []string{"RPCLAB_LISTEN=" + l.Listen, "RPCLAB_CORES=" + strconv.Itoa(cores)}
	if l.Metrics != "" {
		env = append(env, "RPCLAB_DEBUG="+l.Metrics)
	}
	for _, name := range slices.Sorted(maps.Keys(l.Settings)) {
		if name != catalog.SettingCall {
			env = append(env, "RPCLAB_SET_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+l.Settings[name])
		}
	}
	return env
}

// Program is the process of a stack, yet to be started.
type Program struct {
	process.Spec
	// Runtime is its name and version.
	Runtime string
}

// Command says how to start a stack, which it builds if need be.
func Command(ctx context.Context, s catalog.Stack, l Launch) (Program, error) {
	s = s.BuiltFor(l.Settings)
	built, err := build(ctx, s.Recipe, func(string) {})
	if err != nil {
		return Program{}, err
	}
	cores := cmp.Or(len(l.CPUs), runtime.NumCPU())
	c := s.Recipe.Start(built, l.Settings, cores)
	env := append(l.environment(cores), c.Env...)
	spec := process.Spec{Name: s.Name, Command: c.Args, Dir: built.Dir, Env: env, CPUs: l.CPUs, Sought: catalog.ReadySign}
	return Program{spec, built.Runtime}, nil
}

const (
	// finished is the file that a build writes last. A folder without it is the remains of one that was killed.
	// Builds are made in place, as some tools write their folder's path into what they make.
	finished  = ".built"
	lockRetry = 100 * time.Millisecond
)

// build returns the recipe's build, which it first makes if the cache lacks it. note hears of each step.
func build(ctx context.Context, r *recipe.Recipe, note func(string)) (recipe.Build, error) {
	b, files, err := plan(r)
	if err != nil || isFinished(b) {
		return b, err
	}
	if err := os.MkdirAll(filepath.Dir(b.Dir), 0o700); err != nil {
		return b, cacheFault(err)
	}
	lock := flock.New(b.Dir + ".lock")
	defer lock.Close()
	locked, err := lock.TryLock()
	if err != nil {
		return b, cacheFault(err)
	}
	if !locked {
		note("waiting for another rpclab, which is building it")
		if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
			return b, fmt.Errorf("waiting for another build: %w", err)
		}
	}
	if isFinished(b) {
		return b, nil
	}
	began := time.Now()
	note("building once, with " + b.Runtime + ", in " + b.Dir)
	if err := runSteps(ctx, r, b, files, note); err != nil {
		_ = os.RemoveAll(b.Dir) // what is left is unfinished, and the next build clears it
		return b, err
	}
	note(fmt.Sprintf("built in %.0f s", time.Since(began).Seconds()))
	return b, nil
}

// plan finds the tools, reads the source, and names the folder after both and after the steps.
func plan(r *recipe.Recipe) (b recipe.Build, files map[string][]byte, err error) {
	if b.Tools, err = r.FindTools(); err != nil {
		return b, nil, err
	}
	b.Runtime = strings.TrimSpace(r.Runtime + " " + b.Tools[r.Tools[0].Name].Version)
	files = map[string][]byte{}
	maps.Copy(files, r.Beside)
	err = fs.WalkDir(r.Source, r.Name, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(path, r.Name+"/")], err = fs.ReadFile(r.Source, path)
		}
		return err
	})
	if err != nil {
		return b, nil, err
	}
	// fmt prints a map in the order of its keys.
	key := sha256.Sum256(fmt.Appendf(nil, "%s %s %q %q %q", runtime.GOOS, runtime.GOARCH, b.Tools, r.Steps(b), files))
	cache, err := cacheDir()
	if err != nil {
		return b, nil, cacheFault(err)
	}
	b.Dir = filepath.Join(cache, "stacks", fmt.Sprintf("%s-%x", r.Name, key[:8]))
	return b, files, nil
}

func cacheDir() (string, error) {
	if dir := os.Getenv("RPCLAB_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "rpclab"), err
}

func cacheFault(err error) error {
	return fmt.Errorf("the cache folder cannot be used: %w; name another in RPCLAB_CACHE", err)
}

func isFinished(b recipe.Build) bool {
	_, err := os.Stat(b.Path(finished))
	return err == nil
}

func runSteps(ctx context.Context, r *recipe.Recipe, b recipe.Build, files map[string][]byte, note func(string)) error {
	if err := os.RemoveAll(b.Dir); err != nil {
		return cacheFault(err)
	}
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(b.Path(name)), 0o700); err != nil {
			return cacheFault(err)
		}
		if err := os.WriteFile(b.Path(name), content, 0o600); err != nil {
			return cacheFault(err)
		}
	}
	steps := r.Steps(b)
	for i, step := range steps {
		note(fmt.Sprintf("step %d of %d: %s", i+1, len(steps), step.Doing))
		spec := process.Spec{Name: "the build (" + step.Doing + ")", Command: step.Args, Dir: b.Dir, Env: step.Env}
		err := process.Run(ctx, spec)
		if err != nil && i == 0 && r.Lack != "" && ctx.Err() == nil {
			return LackError{fmt.Errorf("%s: %w", r.Lack, err)}
		}
		if err != nil {
			return err
		}
	}
	for _, name := range r.Discard {
		_ = os.RemoveAll(b.Path(name)) // it only takes room
	}
	return os.WriteFile(b.Path(finished), nil, 0o600)
}
