// Package daemon runs the programs that a stack needs beside it, such as Redis, for as long as it is served.
package daemon

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/catalog/recipe"
	"rpclab/internal/deploy/process"
)

// Group is the programs of one server.
type Group struct {
	cancel  func()
	started []*process.Process
	cleanup []func()
}

// NewGroup also returns a context that ends when any of the programs does.
func NewGroup(ctx context.Context) (*Group, context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	return &Group{cancel: cancel}, ctx
}

// Start returns once the program has logged that it listens, since an open port may be a stranger's.
func (g *Group) Start(ctx context.Context, spec process.Spec) error {
	started, err := process.Start(spec)
	if err != nil {
		return err
	}
	g.cleanup = append(g.cleanup, started.Stop)
	if err := started.Await(ctx, started.CheckLogged); err != nil {
		return err
	}
	g.started = append(g.started, started)
	go func() {
		<-started.Exited()
		g.cancel()
	}()
	return nil
}

// StartWith starts a tool in an empty folder, with a configuration of these lines. flags precede the name of that file.
func (g *Group) StartWith(ctx context.Context, tool recipe.Tool, readySign string, configuration []string, flags ...string) error {
	found, err := tool.Find()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "rpclab-"+tool.Name)
	if err != nil {
		return err
	}
	remove := func() { _ = os.RemoveAll(dir) }
	g.cleanup = append(g.cleanup, remove)
	defer remove() // already, in case rpclab is killed; Windows refuses until the program ends

	const file = "rpclab.conf"
	if err := os.WriteFile(filepath.Join(dir, file), []byte(strings.Join(configuration, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	command := slices.Concat([]string{found.Path}, flags, []string{file})
	return g.Start(ctx, process.Spec{Name: tool.Name, Command: command, Dir: dir, Sought: readySign})
}

// Err says how a program ended, if one has.
func (g *Group) Err() error {
	for _, started := range g.started {
		if err := started.ExitError(); err != nil {
			return err
		}
	}
	return nil
}

// Stop ends the programs, and the group's context.
func (g *Group) Stop() {
	g.cancel()
	for _, step := range slices.Backward(g.cleanup) {
		step()
	}
}

// WithPort puts a free port in place of port 0, which another program cannot be given.
func WithPort(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || port != "0" {
		return address, err
	}
	free, err := process.FreePort()
	return net.JoinHostPort(host, strconv.Itoa(free)), err
}
