package lab

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"rpclab/internal/deploy/process"
	"rpclab/internal/engine"
	"rpclab/internal/scenario"
	"rpclab/result"
)

// playEvents does each event at its time, until stop is called. stop ends the commands that are
// still running, and returns the events that happened.
func (t *trial) playEvents(ctx context.Context, timeline *engine.Timeline) (stop func() []result.Event) {
	if t.role == result.RoleSearch {
		return func() []result.Event { return nil }
	}
	ctx, cancel := context.WithCancel(ctx)
	played := make([]result.Event, len(t.target.Events))
	var playing sync.WaitGroup
	for i, event := range t.target.Events {
		playing.Go(func() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(event.At - timeline.Elapsed()):
			}
			played[i] = result.Event{AtS: timeline.Elapsed().Seconds(), Action: Action(event)}
			// A command that is cut off with the trial, such as a server started again, has not failed.
			if err := t.play(ctx, event); err != nil && ctx.Err() == nil {
				played[i].Error = err.Error()
			}
		})
	}
	return func() []result.Event {
		cancel()
		playing.Wait()
		return slices.DeleteFunc(played, func(e result.Event) bool { return e.Action == "" })
	}
}

// Action names an event. A command's arguments are left out, as they may hold credentials.
func Action(event scenario.Event) string {
	if event.Kill != "" {
		return event.Signal + " " + event.Kill
	}
	return "run " + filepath.Base(event.Run.Args[0])
}

func (t *trial) play(ctx context.Context, event scenario.Event) error {
	if event.Kill == "" {
		return process.Run(ctx, processSpec("the command", event.Run, t.target.Env, t.cores.server))
	}
	signal, ok := signals[event.Signal]
	if !ok {
		return fmt.Errorf("this system has no signal %s", event.Signal)
	}
	s := t.servers[slices.IndexFunc(t.servers, func(s *server) bool { return s.name == event.Kill })]
	if mayEnd(event.Signal) {
		s.replica.keepFigures()
		s.killed.Store(true)
	}
	if err := s.process.Signal(signal); err != nil {
		return err
	}
	return s.missedBy(event.Signal)
}
