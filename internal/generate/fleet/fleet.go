// Package fleet starts the processes of a load's shards, on this machine or in a cluster.
//
// There is no agent and no daemon. A shard is the command "rpclab shard FILE", where FILE holds a
// scenario.Input as JSON. It reads orders on its standard input, answers on its standard output,
// and stops its load when that input ends.
package fleet

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"

	"rpclab/internal/deploy/process"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
)

// Link leads to one shard: it writes to its standard input, and reads its standard output.
// A shard writes nothing there before its first order, so a link may be made after it has started.
type Link interface {
	io.ReadWriter
	// Name says where the shard runs, such as "pod rpclab-x1-0 on node1".
	Name() string
	// Cause is called once the link has broken, and says why the shard ended.
	Cause(ctx context.Context) error
}

// Launcher starts shards somewhere.
type Launcher interface {
	// Launch starts n shards, and returns their links in order once all of them run. It tells step what it waits for.
	Launch(ctx context.Context, n int, step func(string)) ([]Link, error)
	// Close ends the shards and removes all that Launch made, even if that failed or its context has ended.
	Close() error
}

// StandardInput, in place of a job's file, means that the job is the first line of a shard's input.
const StandardInput = "-"

// EncodeJob returns the content of the FILE in "rpclab shard FILE", which is one line. It holds whatever
// credentials the input does. The shard resolves file names against its own working directory, and variables
// against its own environment.
func EncodeJob(in scenario.Input) ([]byte, error) {
	text, err := json.Marshal(in)
	return append(text, '\n'), err
}

// ReadJob reads FILE, or the first line of the input.
func ReadJob(file string, input *bufio.Reader) (in scenario.Input, err error) {
	var text []byte
	if file == StandardInput {
		text, err = input.ReadBytes('\n')
	} else {
		text, err = os.ReadFile(file)
	}
	if err == nil {
		err = json.Unmarshal(text, &in)
	}
	if err != nil {
		return in, &spec.Error{Err: fmt.Errorf("cannot read the shard's job: %w", err)}
	}
	return in, nil
}

// Local starts shards as children of this process, which end when it does, however that happens.
// Their job goes through a pipe, so no credential is on a command line or in a file.
type Local struct {
	Job scenario.Input

	children []*Child
}

// Launch starts n processes of the job's executable.
func (l *Local) Launch(ctx context.Context, n int, _ func(string)) (links []Link, _ error) {
	job, err := EncodeJob(l.Job)
	if err != nil {
		return nil, err
	}
	for range n {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		c, err := StartChild(l.Job.Executable, "shard", StandardInput)
		if err != nil {
			return nil, fmt.Errorf("cannot start a shard: %w", err)
		}
		l.children = append(l.children, c)
		links = append(links, c)
		_, _ = c.Write(job) // if it has died, its link will say why
	}
	return links, nil
}

// Close returns when the processes are gone.
func (l *Local) Close() error {
	StopAll(l.children)
	return nil
}

// Child is a Link through a process of this machine.
type Child struct {
	*process.Process
	// exec's own pipes would be closed when the child ends, perhaps before its last answer has been read.
	orders, answers *os.File
}

// StartChild starts a command, out of the reach of a terminal's Ctrl-C.
func StartChild(command ...string) (*Child, error) {
	stdin, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	c := &Child{orders: orders}
	var stdout *os.File
	c.answers, stdout, err = os.Pipe()
	if err == nil {
		defer stdout.Close()
		c.Process, err = process.Start(process.Spec{Name: "the process", Command: command, Stdin: stdin, Stdout: stdout})
	}
	if err != nil {
		c.closePipes()
		return nil, err
	}
	return c, nil
}

func (c *Child) Read(b []byte) (int, error)  { return c.answers.Read(b) }
func (c *Child) Write(b []byte) (int, error) { return c.orders.Write(b) }
func (c *Child) Name() string                { return fmt.Sprint("process ", c.PID()) }

// Cause waits for the process to end.
func (c *Child) Cause(ctx context.Context) error {
	select {
	case <-c.Exited():
	case <-ctx.Done():
	}
	return c.ExitError()
}

// HangUp ends the shard's input, which stops its load.
func (c *Child) HangUp() { c.orders.Close() }

func (c *Child) closePipes() {
	c.HangUp()
	c.answers.Close()
}

// StopAll returns when the children are gone. Calling it again does no harm.
func StopAll(children []*Child) {
	var stopping sync.WaitGroup
	for _, c := range children {
		c.closePipes()
		stopping.Go(c.Stop)
	}
	stopping.Wait()
}
