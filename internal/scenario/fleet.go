package scenario

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"rpclab/internal/base/hostport"
	"rpclab/internal/spec"
)

// MaxProcesses bounds the shards on one machine.
const MaxProcesses = 256

// CheckFleet refuses a scenario whose trials cannot be run by that many shards under one rpclab.
// They are remote if they are on other machines.
func (s *Scenario) CheckFleet(shards int, remote bool) error {
	if s.Sharded() {
		return spec.Errorf("--shard: one share of a load cannot be divided again; use more shards")
	}
	if err := s.checkRereadable(); err != nil && !remote {
		return &spec.Error{Err: err}
	}
	for _, t := range s.Targets {
		var err error
		if remote {
			err = t.checkRemote()
		}
		if err == nil {
			err = s.checkDivisible(t, shards)
		}
		if err != nil && len(s.Targets) > 1 {
			return spec.Errorf("%s: %w", t.Variant(), err)
		}
		if err != nil {
			return &spec.Error{Err: err}
		}
	}
	return nil
}

// checkDivisible goes by the loads that the target will get, which may not be the one that it was given.
func (s *Scenario) checkDivisible(t *Target, shards int) error {
	for _, g := range t.Groups {
		picked := spec.Group{Name: g.Name, Connection: g.Connection, Load: spec.Load{Open: true, MaxInFlight: g.MaxInFlight}}
		var err error
		if s.Mode != Run || g.Relative {
			err = checkDivisible(&picked, shards)
		}
		if g.Relative {
			g.Shape = nil
		}
		if s.Mode != Capacity && err == nil {
			err = checkDivisible(&g, shards)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkRereadable refuses the files that each shard opens for itself, if it would find something else there.
func (s *Scenario) checkRereadable() error {
	files := slices.Clone(s.input.Targets)
	for _, name := range slices.Sorted(maps.Keys(s.Feeds)) {
		files = append(files, s.Feeds[name].File)
	}
	for _, file := range files {
		info, err := os.Stat(file)
		isDescriptor := file == "/dev/stdin" || strings.HasPrefix(file, "/dev/fd/")
		if err == nil && (info.Mode()&(os.ModeNamedPipe|os.ModeDevice|os.ModeSocket) != 0 || isDescriptor) {
			return fmt.Errorf("%s can be read by only one process, and each shard needs it; save it to a file", file)
		}
	}
	return nil
}

// checkRemote refuses a server that only this machine can reach.
func (t *Target) checkRemote() error {
	switch {
	case t.Stack != "":
		return errors.New("a stack listens on this machine's loopback, which shards elsewhere cannot reach; " +
			"start it with rpclab serve --listen, and give its URL")
	case t.Via != "":
		return errors.New("the proxy would listen on this machine's loopback, which shards elsewhere cannot reach; " +
			"start it yourself, and give its URL")
	}
	for _, g := range t.Groups {
		if i := slices.IndexFunc(g.Addresses, hostport.IsOwnMachine); i >= 0 {
			return fmt.Errorf("to a shard elsewhere, %s is its own machine and not the server; give an address that the shards can reach",
				g.Addresses[i])
		}
	}
	return nil
}
