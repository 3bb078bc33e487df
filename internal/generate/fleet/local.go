package fleet

import (
	"context"
	"fmt"
	"os"
	"sync"

	"rpclab/internal/deploy/process"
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
	Pipes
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
		l.children = append(l.children, c)
		links = append(links, c)
		_, _ = c.Write(job) // if it has died, its link will say why
	}
	return links, nil
}

func startChild(executable string) (*child, error) {
	c := &child{}
	err := c.Open(func(stdin, stdout *os.File) (err error) {
		command := []string{executable, "shard", StandardInput}
		c.Process, err = process.Start(process.Spec{Name: "the process", Command: command, Stdin: stdin, Stdout: stdout})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot start a shard: %w", err)
	}
	return c, nil
}

// Close returns when the processes are gone.
func (l *Local) Close() error {
	var stopping sync.WaitGroup
	for _, c := range l.children {
		stopping.Go(func() {
			c.Close()
			c.Stop()
		})
	}
	stopping.Wait()
	l.children = nil
	return nil
}

func (c *child) Name() string { return fmt.Sprint("process ", c.PID()) }

func (c *child) Cause(ctx context.Context) error {
	select {
	case <-c.Exited():
	case <-ctx.Done():
	}
	return c.ExitError()
}
