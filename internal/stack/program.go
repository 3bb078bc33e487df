package stack

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"rpclab/internal/process"
)

// program is a server of someone else's that a stack runs.
type program struct {
	name         string
	debian, brew string   // its packages
	flags        []string // what precedes the name of its configuration file
	readySign    string   // what it logs once it listens
}

// path also looks where packages put daemons, which is often not on a user's PATH.
func (p *program) path() (string, error) {
	for _, dir := range []string{"", "/usr/sbin/", "/usr/local/sbin/", "/opt/homebrew/sbin/"} {
		if path, err := exec.LookPath(dir + p.name); err == nil {
			return path, nil
		}
	}
	remedy := "install it and add it to PATH"
	switch runtime.GOOS {
	case "linux":
		remedy = "install it with: sudo apt-get install " + p.debian
	case "darwin":
		remedy = "install it with: brew install " + p.brew
	}
	return "", fmt.Errorf("%s was not found; %s", p.name, remedy)
}

// run starts the program in an empty folder, with a configuration of these lines. Once it listens,
// run calls while, whose context ends if the program does. The program is stopped when while returns.
func (p *program) run(ctx context.Context, configuration []string, while func(context.Context) error) error {
	path, err := p.path()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "rpclab-"+p.name)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	const file = "rpclab.conf"
	if err := os.WriteFile(filepath.Join(dir, file), []byte(strings.Join(configuration, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	started, err := process.Start(process.Spec{Name: p.name, Command: slices.Concat([]string{path}, p.flags, []string{file}), Dir: dir})
	if err != nil {
		return err
	}
	defer started.Stop()

	// Its log is the sign, since an open port may be a stranger's.
	err = started.Await(ctx, func(context.Context) error {
		if !strings.Contains(started.LogTail(), p.readySign) {
			return fmt.Errorf("its log does not say %q", p.readySign)
		}
		return nil
	})
	if err != nil {
		return err
	}
	_ = os.RemoveAll(dir) // already, in case rpclab is killed; Windows refuses until the program ends

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-started.Exited()
		cancel()
	}()
	err = while(ctx)
	return cmp.Or(started.ExitError(), err)
}
