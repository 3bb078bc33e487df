package catalog

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rpclab/internal/catalog/foreign"
	"rpclab/internal/deploy/process"
)

// program is a server of someone else's that a stack runs.
type program struct {
	foreign.Tool
	flags     []string // what precedes the name of its configuration file
	readySign string   // what it logs once it listens
}

// daemon is also looked for where packages put such programs, which is often not on a user's PATH.
func daemon(name, debianPackage, brewPackage string) foreign.Tool {
	return foreign.Tool{
		Name: name, Dirs: []string{"/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"},
		Linux: "sudo apt-get install " + debianPackage, Mac: "brew install " + brewPackage,
	}
}

// run starts the program in an empty folder, with a configuration of these lines. Once it listens,
// run calls while, whose context ends if the program does. The program is stopped when while returns.
func (p *program) run(ctx context.Context, configuration []string, while func(context.Context) error) error {
	found, err := p.Find()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "rpclab-"+p.Name)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	const file = "rpclab.conf"
	if err := os.WriteFile(filepath.Join(dir, file), []byte(strings.Join(configuration, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	started, err := process.Start(process.Spec{Name: p.Name, Command: slices.Concat([]string{found.Path}, p.flags, []string{file}), Dir: dir, Sought: p.readySign})
	if err != nil {
		return err
	}
	defer started.Stop()

	// Its log is the sign, since an open port may be a stranger's.
	if err := started.Await(ctx, started.CheckLogged); err != nil {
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
