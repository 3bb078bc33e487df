package fleet

import (
	"context"
	"fmt"
	"os"
	"sync"

	"rpclab/internal/process"
	"rpclab/internal/scenario"
)

// Local starts shards as children of this process, which end when it does, however that happens.
// Their job goes through a pipe, so no credential is on a command line or in a file.
type Local struct {
	Job scenario.Input

	children []*child
}

// child is a shard's process, and this side's ends of its pipes.
type child struct {
	*process.Process
	orders, answers *os.File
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
		c, err := startChild(l.Job.Executable)
		if err != nil {
			return nil, err
		}
		l.children, links = append(l.children, c), append(links, c)
		_, _ = c.Write(job) // if it has died, its link will say why
	}
	return links, nil
}

func startChild(executable string) (_ *child, err error) {
	c, spec := &child{}, process.Spec{Name: "the process", Command: []string{executable, "shard", StandardInput}}
	if spec.Stdin, c.orders, err = os.Pipe(); err == nil {
		defer spec.Stdin.Close()
		c.answers, spec.Stdout, err = os.Pipe()
	}
	if err == nil {
		defer spec.Stdout.Close()
		c.Process, err = process.Start(spec)
	}
	if err != nil {
		c.closePipes()
		return nil, fmt.Errorf("cannot start a shard: %w", err)
	}
	return c, nil
}

// Close returns when the processes are gone.
func (l *Local) Close() error {
	var stopping sync.WaitGroup
	for _, c := range l.children {
		stopping.Go(func() {
			c.closePipes()
			c.Stop()
		})
	}
	stopping.Wait()
	l.children = nil
	return nil
}

func (c *child) closePipes() {
	c.orders.Close()
	c.answers.Close()
}

func (c *child) Read(p []byte) (int, error)  { return c.answers.Read(p) }
func (c *child) Write(p []byte) (int, error) { return c.orders.Write(p) }
func (c *child) Name() string                { return fmt.Sprint("process ", c.PID()) }

func (c *child) Cause(ctx context.Context) error {
	select {
	case <-c.Exited():
	case <-ctx.Done():
	}
	return c.ExitError()
}
