// Package process starts, pins, awaits and stops a server and its children.
//
// A server that outlived rpclab would hold its port and its cores, and spoil the next measurement.
// So each command gets a group of its own, which a terminal's Ctrl-C does not reach and which ends
// when rpclab does, however that happens. A signal also follows descendants into other groups.
// On Unix a daemon still escapes, as it leaves its parent too: servers must stay in the foreground.
package process

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"rpclab/internal/base/cpuset"
)

const (
	// stopGrace is how long a group has to end after each of SIGTERM and SIGKILL.
	stopGrace = 2 * time.Second
	// logGrace is how long to wait for the last of a log that surviving children hold open.
	logGrace = 200 * time.Millisecond
	// pollInterval parts two looks at whether a server is ready, or gone.
	pollInterval = 10 * time.Millisecond
)

// Spec describes a command to start.
type Spec struct {
	Name    string   // for messages, which never show the command: it may hold credentials
	Command []string // the program and its arguments; no shell reads them
	Dir     string   // empty for rpclab's own
	Env     []string // each "KEY=VALUE", added to rpclab's own
	CPUs    []int    // nil for all that are allowed, even while rpclab itself is pinned
	Sought  string   // text for [Process.CheckLogged] to look for

	MemoryNode *int // the NUMA node that all its memory must come from; nil for any

	// Stdin and Stdout, if set, stand in for an empty input and for the log. The caller closes them once it has started.
	Stdin, Stdout *os.File
}

// Process is a started command and its children. When the command ends, they are stopped.
// Its methods are safe for concurrent use.
type Process struct {
	name string
	cmd  *exec.Cmd
	log  tail

	exited  chan struct{}
	waitErr error // set before exited is closed

	stop  sync.Once
	mu    sync.Mutex
	group *group // nil once stopped, when its id may be another's
}

// Start starts a command, pinned from its first instruction.
func Start(spec Spec) (*Process, error) {
	if len(spec.Command) == 0 {
		return nil, fmt.Errorf("cannot start %s: its command is empty", spec.Name)
	}
	cmd := exec.Command(spec.Command[0], spec.Command[1:]...)
	cmd.Dir = spec.Dir
	cmd.Env = append(cmd.Environ(), spec.Env...)
	p := &Process{name: spec.Name, cmd: cmd, exited: make(chan struct{})}
	p.log.sought = []byte(spec.Sought)

	started := make(chan error)
	go p.supervise(spec, started)
	if err := <-started; err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", spec.Name, err)
	}
	return p, nil
}

// supervise starts the command, reports how that went, and sees it to its end.
func (p *Process) supervise(spec Spec, started chan<- error) {
	// A child takes its affinity and memory policy from the thread that forks it, and on Linux dies with that thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	logged, err := p.launch(spec)
	started <- err
	if err != nil {
		return
	}
	p.waitErr = p.cmd.Wait()
	select {
	case <-logged:
	case <-time.After(logGrace):
	}
	close(p.exited)
	p.Stop()
}

// launch starts the command. The channel is closed at the end of its log.
func (p *Process) launch(spec Spec) (<-chan struct{}, error) {
	// os/exec would blame a missing directory on the program.
	if p.cmd.Dir != "" {
		if _, err := os.Stat(p.cmd.Dir); err != nil {
			return nil, fmt.Errorf("its directory: %w", err)
		}
	}
	// With a pipe of os/exec's making, Wait would also wait for the command's children.
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	p.cmd.Stdout, p.cmd.Stderr = writer, writer
	if spec.Stdin != nil {
		p.cmd.Stdin = spec.Stdin
	}
	if spec.Stdout != nil {
		p.cmd.Stdout = spec.Stdout
	}
	logged := make(chan struct{})
	go func() {
		defer close(logged)
		defer reader.Close()
		_, _ = io.Copy(&p.log, reader) // a broken pipe only ends the log early
	}()
	return logged, cpuset.WithThreadOn(spec.CPUs, func() error {
		return withMemoryOn(spec.MemoryNode, func() (err error) {
			p.group, err = startGroup(p.cmd)
			return err
		})
	})
}

// Run runs a command to its end, and stops what it leaves behind. If ctx ends first it stops the
// command. The error carries the end of the log.
func Run(ctx context.Context, spec Spec) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%s was not started: %w", spec.Name, context.Cause(ctx))
	}
	p, err := Start(spec)
	if err != nil {
		return err
	}
	defer p.Stop()
	select {
	case <-ctx.Done():
		return p.withLog(fmt.Errorf("%s was stopped: %w", p.name, context.Cause(ctx)))
	case <-p.exited:
		if p.waitErr != nil {
			return p.ExitError()
		}
		return nil
	}
}

// PID returns the id of the command's own process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited is closed once the command's own process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// OnExit calls task in the background if the command ends before ctx does.
func (p *Process) OnExit(ctx context.Context, task func()) {
	go func() {
		select {
		case <-p.exited:
			task()
		case <-ctx.Done():
		}
	}()
}

// ExitError says how the command ended, with the end of its log. It is nil only while the command
// runs: a server is not meant to end, even with status 0.
func (p *Process) ExitError() error {
	select {
	case <-p.exited:
	default:
		return nil
	}
	if p.waitErr == nil {
		return p.withLog(fmt.Errorf("%s ended (exit status 0)", p.name))
	}
	return p.withLog(fmt.Errorf("%s ended (%w)", p.name, p.waitErr))
}

// CheckLogged fails until the command has printed its spec's Sought. It suits [Process.Await].
func (p *Process) CheckLogged(context.Context) error {
	if !p.log.hasSought() {
		return fmt.Errorf("its log does not say %q", p.log.sought)
	}
	return nil
}

// LogTail returns the last lines of standard output and error, fit to print on a terminal.
func (p *Process) LogTail() string { return p.log.String() }

func (p *Process) withLog(err error) error {
	if log := p.LogTail(); log != "" {
		return fmt.Errorf("%w; its log ends:\n%s", err, log)
	}
	return err
}

// Await calls ready until it returns nil. It fails as soon as the command or ctx ends, and either
// also ends the context that ready is given.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.OnExit(ctx, cancel)

	var reason error
	for {
		err := ready(ctx)
		// This comes first, since whatever answered for a dead server is another one.
		if exit := p.ExitError(); exit != nil {
			return exit
		}
		if err == nil {
			return nil
		}
		// A try that ctx cut short says less than the one before it.
		if reason == nil || ctx.Err() == nil {
			reason = err
		}
		if ctx.Err() != nil {
			return p.withLog(fmt.Errorf("%s is not ready (%w): %w", p.name, context.Cause(ctx), reason))
		}
		time.Sleep(pollInterval)
	}
}

// Signal sends a signal to the command and all its descendants. After they have been stopped it returns
// [os.ErrProcessDone].
func (p *Process) Signal(signal os.Signal) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group == nil {
		return os.ErrProcessDone
	}
	return p.group.signal(signal)
}

// Stop asks the command and its children to end, kills those that have not after a short grace, and
// returns when they are gone. Calling it again does no harm.
func (p *Process) Stop() {
	p.stop.Do(func() {
		if p.Signal(syscall.SIGTERM) != nil || !p.emptiesWithin(stopGrace) {
			_ = p.Signal(os.Kill) // fails if the group is empty already
			p.emptiesWithin(stopGrace)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.group.release()
		p.group = nil
		_ = p.cmd.Process.Kill() // it has ended already, unless it moved to another group
	})
	<-p.exited
}

func (p *Process) running() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.group.running()
}

func (p *Process) emptiesWithin(limit time.Duration) bool {
	for deadline := time.Now().Add(limit); p.running(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
