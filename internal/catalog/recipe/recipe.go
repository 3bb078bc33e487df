// Package recipe says how to build and start the stacks that are not written in Go, and finds the tools for that.
package recipe

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/catalog/api"
)

// Recipe says how to build a program and start it. Stacks whose recipes differ only in Start share a build.
type Recipe struct {
	// Name is the folder of Source that is built.
	Name   string
	Source fs.FS
	// Beside are further files for that folder, by path.
	Beside map[string][]byte
	// Runtime, such as "Python", is shown with the version of the first of Tools.
	Runtime string
	Tools   []Tool
	// Steps are run in order, in the build's folder, which holds the source.
	Steps func(Build) []Step
	// Discard are the paths in it that only the steps need.
	Discard []string
	// Start gives the command. It need not add the RPCLAB_ variables.
	Start func(Build, Launch) Command
}

// withProto is the Beside of a recipe that serves gRPC.
var withProto = map[string][]byte{"stack.proto": api.Proto}

// Step is one command of a build.
type Step struct {
	Doing string // such as "compiling"
	Command
}

func step(doing string, args ...string) Step { return Step{doing, Command{Args: args}} }

// Command is a program with its arguments, and what it needs in its environment.
type Command struct {
	Args []string
	Env  []string // each "KEY=VALUE"
}

// Build is a recipe's folder, and the tools that it is made with.
type Build struct {
	Dir   string
	Tools map[string]Found // by name
	// Runtime is its name and version.
	Runtime string
}

// Path returns the whole path of a file in the build, given with slashes.
func (b Build) Path(name string) string { return filepath.Join(b.Dir, filepath.FromSlash(name)) }

// Tool returns the path of one of the recipe's tools.
func (b Build) Tool(name string) string { return b.Tools[name].Path }

// Launch is what one start of a program is told.
type Launch struct {
	Listen   string // host:port
	Debug    string // host:port, or empty
	Cores    int
	Settings map[string]string
}

// Available returns nil if all the tools are here. It builds nothing.
func (r *Recipe) Available() error {
	_, err := r.FindTools()
	return err
}

// FindTools returns the tools by name.
func (r *Recipe) FindTools() (map[string]Found, error) {
	all := map[string]Found{}
	for _, tool := range r.Tools {
		found, err := tool.Find()
		if err != nil {
			return nil, err
		}
		all[tool.Name] = found
	}
	return all, nil
}

// Command returns what starts a finished build. It is run in the build's folder.
func (r *Recipe) Command(b Build, l Launch) Command {
	env := []string{"RPCLAB_LISTEN=" + l.Listen, "RPCLAB_CORES=" + strconv.Itoa(l.Cores)}
	if l.Debug != "" {
		env = append(env, "RPCLAB_DEBUG="+l.Debug)
	}
	for _, name := range slices.Sorted(maps.Keys(l.Settings)) {
		env = append(env, "RPCLAB_SET_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+l.Settings[name])
	}
	c := r.Start(b, l)
	c.Env = append(env, c.Env...)
	return c
}
