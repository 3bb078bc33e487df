package shard

import (
	"context"

	"rpclab/internal/generate"
	"rpclab/internal/generate/fleet"
)

// Shards are the processes that offer the load of a run. Their generators take one call at a time among them all.
type Shards struct {
	Launcher fleet.Launcher
	Count    int
	// Remote is true if they are on other machines, and so have cores of their own.
	Remote bool

	fleet  *fleet.Fleet // nil unless they were launched
	opened int          // generators so far
}

// Start launches them, and tells note what it waits for. The caller closes them, even after an error.
func (s *Shards) Start(ctx context.Context, note func(string)) error {
	if note == nil {
		note = func(string) {}
	}
	links, err := s.Launcher.Launch(ctx, s.Count, note)
	if err == nil {
		s.fleet, err = fleet.Open(ctx, links, Build())
	}
	return generate.Ended(ctx, err)
}

// Spread returns Count and Remote.
func (s *Shards) Spread() (processes int, remote bool) { return s.Count, s.Remote }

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
	return s.Launcher.Close()
}
