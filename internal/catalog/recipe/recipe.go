// Package recipe says how to build and start the stacks that are not written in Go, and finds the tools for that.
package recipe

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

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
	// Lack, if set, is what a failure of the first step shows this machine to lack. A study then goes on without the stack.
	Lack string
	// Discard are the paths in it that only the steps need.
	Discard []string
	// Start gives the command, which is run in that folder. It need not add the RPCLAB_ variables.
	Start func(b Build, settings map[string]string, cores int) Command
}

// withProto is the Beside of a recipe that serves gRPC.
var withProto = map[string][]byte{"stack.proto": api.Proto}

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

func (b Build) Tool(name string) string { return b.Tools[name].Path }

// Available returns nil if all the tools are here. It builds nothing.
func (r *Recipe) Available() error {
	_, err := r.FindTools()
	return err
}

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

// versionTimeout allows for a runtime that starts cold on a busy machine.
const versionTimeout = 30 * time.Second

type Tool struct {
	Name string
	// Dirs are searched after PATH. One that names an unset $VARIABLE is passed over.
	Dirs []string
	// Version are the arguments that make it print its version, which is the first number in its output.
	// Without them it is never run to be found, which is quicker.
	Version []string
	Env     []string // for that command
	Min     string   // such as "3.10"; empty for any
	// Linux and Mac are the commands that install it.
	Linux, Mac string
}

type Found struct{ Path, Version string }

// versions holds a func() (string, error) by command line, so that each is run once in a process.
var versions sync.Map

func (t Tool) Available() error {
	_, err := t.Find()
	return err
}

// Find locates the tool. If it is missing, too old or broken, the error says how to install it.
func (t Tool) Find() (Found, error) {
	path, ok := t.locate()
	if !ok {
		return Found{}, fmt.Errorf("%s was not found; %s", t.Name, remedy(t.Linux, t.Mac))
	}
	if t.Version == nil {
		return Found{Path: path}, nil
	}
	once := sync.OnceValues(func() (string, error) { return t.ask(path) })
	ask, _ := versions.LoadOrStore(fmt.Sprintf("%q %q", path, t.Version), once)
	version, err := ask.(func() (string, error))()
	switch {
	case err != nil:
		return Found{}, fmt.Errorf("%s does not work (%w); %s", t.Name, err, remedy(t.Linux, t.Mac))
	case slices.Compare(numbers(version), numbers(t.Min)) < 0:
		return Found{}, fmt.Errorf("%s is version %s, and %s or later is needed; %s", t.Name, version, t.Min, remedy(t.Linux, t.Mac))
	}
	return Found{path, version}, nil
}

// remedy gives the one of two install commands that suits this system.
func remedy(linux, mac string) string {
	if command := map[string]string{"linux": linux, "darwin": mac}[runtime.GOOS]; command != "" {
		return "install it with: " + command
	}
	return "install it and add it to PATH"
}

func (t Tool) locate() (string, bool) {
	for _, dir := range append([]string{""}, t.Dirs...) {
		known := true
		dir = os.Expand(dir, func(name string) string {
			known = known && os.Getenv(name) != ""
			return os.Getenv(name)
		})
		if path, err := exec.LookPath(filepath.Join(dir, t.Name)); known && err == nil {
			path, err = filepath.Abs(path)
			return path, err == nil
		}
	}
	return "", false
}

var versionNumber = regexp.MustCompile(`\d+(\.\d+)*`)

func (t Tool) ask(path string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), versionTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, t.Version...)
	// A version manager goes by the folder, and a build is not in the user's.
	cmd.Dir = os.TempDir()
	cmd.WaitDelay = time.Second
	cmd.Env = append(cmd.Environ(), t.Env...)
	var out, notes strings.Builder
	cmd.Stdout = &out
	cmd.Stderr = &notes
	err := cmd.Run()
	if version := versionNumber.FindString(cmp.Or(out.String(), notes.String())); err == nil && version != "" {
		return version, nil
	}
	said := strings.TrimSpace(cmp.Or(notes.String(), out.String()))
	return "", fmt.Errorf("asked for its version, it says %.200q", said[strings.LastIndexByte(said, '\n')+1:])
}

func numbers(version string) (all []int) {
	for part := range strings.FieldsFuncSeq(version, func(r rune) bool { return r == '.' }) {
		n, _ := strconv.Atoi(part)
		all = append(all, n)
	}
	return all
}
