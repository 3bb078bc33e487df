package shard

import (
	"context"

	"rpclab/internal/generate"
	"rpclab/internal/generate/fleet"
)

// Options say how shards stand to the rpclab that drives them.
type Options struct {
	Version string // of this build
	// Remote is true if they are on other machines, and so have cores of their own.
	Remote bool
	// Note, if set, hears what the launch waits for.
	Note func(string)
}

// Shards are the processes that offer the load of a run. Their generators take one call at a time among them all.
type Shards struct {
	launcher fleet.Launcher
	fleet    *fleet.Fleet // nil unless they were launched
	count    int
	remote   bool
	opened   int // generators so far
}

// Launch starts that many shards. The caller closes them, even after an error.
func Launch(ctx context.Context, launcher fleet.Launcher, count int, o Options) (*Shards, error) {
	s := &Shards{launcher: launcher, count: count, remote: o.Remote}
	if o.Note == nil {
		o.Note = func(string) {}
	}
	links, err := launcher.Launch(ctx, count, o.Note)
	if err == nil {
		s.fleet, err = fleet.Greet(ctx, links, o.Version)
	}
	return s, generate.Ended(ctx, err)
}

// NewGenerator returns a generator whose load the shards divide.
func (s *Shards) NewGenerator(p generate.Plan) generate.Generator {
	s.opened++
	return &generator{shards: s, id: s.opened, plan: p}
}

// Close ends the shards. What was measured stands, even if that fails.
func (s *Shards) Close() error {
	if s.fleet != nil {
		s.fleet.Close()
	}
	return s.launcher.Close()
}
