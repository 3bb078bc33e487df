package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"rpclab/internal/catalog"
	"rpclab/internal/servers"
)

// siblingGrace is how long a sibling has to end once it is told to.
const siblingGrace = time.Second

// serving is one process's part in serve.
type serving struct {
	stack catalog.Stack
	servers.Launch
	profiles []string
	// sibling is true if another process started this one, to share its port.
	sibling bool
}

// serveProcesses serves a stack in as many processes as its settings ask for. This one is the first, and
// the others are its children in its process group, so they are pinned, watched and signalled with it.
// When any ends, all do.
func (a *app) serveProcesses(ctx context.Context, s serving, ready func(bound string)) error {
	count := catalog.Processes(s.Settings)
	if count == 1 {
		return servers.Serve(ctx, s.stack, s.Launch, ready)
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if s.sibling {
		go func() { // the first process holds the other end, which closes even if that is killed
			_, _ = io.Copy(io.Discard, a.stdin)
			stop(nil)
		}()
		return servers.Serve(ctx, s.stack, s.Launch, func(string) { fmt.Fprintln(a.stdout, "ready") })
	}

	var err error
	s.Address, err = unshared(s.Address)
	if err != nil {
		return fmt.Errorf("serving %s: %w", s.stack.Name, err)
	}
	if s.stack.OtherRuntime() { // all its processes are children, and this one serves nothing
		return servers.Serve(ctx, s.stack, s.Launch, ready)
	}
	err = servers.Serve(ctx, s.stack, s.Launch, func(bound string) {
		for number := 2; number <= count && ctx.Err() == nil; number++ {
			listening := make(chan struct{})
			running.Go(func() {
				if err := a.runSibling(ctx, s.siblingArgs(number), listening); err != nil {
					stop(siblingError{fmt.Errorf("process %d of %d ended: %w", number, count, err)})
				}
				stop(nil) // it was interrupted, and this one is about to be
			})
			select {
			case <-listening:
			case <-ctx.Done():
			}
		}
		if ctx.Err() == nil {
			ready(bound)
		}
	})
	if cause := context.Cause(ctx); errors.As(cause, new(siblingError)) {
		return cause
	}
	return err
}

type siblingError struct{ error }

// unshared returns the address with its port chosen, unless something listens there. With SO_REUSEPORT
// alone, a stack would join another server that has it too, and each would get some of the other's calls.
func unshared(address string) (string, error) {
	l, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	host, _, _ := net.SplitHostPort(address)
	_, port, _ := net.SplitHostPort(l.Addr().String())
	return net.JoinHostPort(host, port), l.Close()
}

// siblingArgs gives each process a seed of its own, or all would draw the same service times.
func (s serving) siblingArgs(number int) []string {
	seed := strconv.FormatUint(s.Seed+uint64(number-1), 10)
	args := []string{"serve", s.stack.Name, "--sibling", "--listen", s.Address, "--seed", seed}
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		args = append(args, "--set", name+"="+s.Settings[name])
	}
	if len(s.profiles) > 0 {
		args = append(args, "--profile", strings.Join(s.profiles, ","))
	}
	return args
}

// runSibling runs rpclab until that or ctx ends, and closes listening once it can be called.
func (a *app) runSibling(ctx context.Context, args []string, listening chan<- struct{}) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, args...)
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Stderr = a.stderr
	cmd.Cancel = lifeline.Close
	cmd.WaitDelay = siblingGrace
	if err := cmd.Start(); err != nil {
		return err
	}
	if bufio.NewScanner(output).Scan() {
		close(listening)
		_, _ = io.Copy(io.Discard, output) // until it ends
	}
	return cmd.Wait()
}
