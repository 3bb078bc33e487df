package lab

import (
	"context"
	"time"

	"rpclab/internal/observe"
	"rpclab/result"
)

// minOwned is the share of the held connections for which a server must have files, to be taken for the one that holds them.
const minOwned = 0.9

// heldConnections is what was seen of a server while it took the connections that it is to hold.
type heldConnections struct {
	standing int64
	memory   *result.HeldMemory // nil if it is not known
	// elsewhere is true if the server that is watched is not the one that holds them.
	elsewhere bool
}

// footprint is a server at one moment. What could not be read is 0.
type footprint struct {
	resident, reserved uint64 // bytes
	files              int
}

func footprintOf(w *observe.Watch) footprint {
	resident, files := w.Footprint()
	return footprint{resident, w.Reserved(), files}
}

// holdConnections opens those that a target is to hold, and reads the memory that they take in its server.
func holdConnections(ctx context.Context, s *session) (h heldConnections, err error) {
	target := s.deployment.Target
	s.deployment.RaiseFileLimit()
	before := footprintOf(s.watch)
	opened := make(chan struct{})
	underWay := make(chan footprint)
	go func() {
		underWay <- awaitFiles(s.watch, before.files+target.Groups[0].Connections/4, target.Ramp(), opened)
	}()
	err = s.generator.Hold(ctx, time.Time{}, s.lab.reporter(s.label, "opening connections"))
	close(opened)
	early := <-underWay
	if err != nil {
		return h, err
	}
	// The count comes last, so that all whom it counts are in the memory.
	after := footprintOf(s.watch)
	h.standing, err = s.generator.Standing(ctx)
	if err != nil || before.resident == 0 || after.resident == 0 {
		return h, err
	}
	h.elsewhere = float64(after.files) < minOwned*float64(h.standing)
	if after.files == 0 { // they are hidden
		h.elsewhere = target.Via != "" || len(target.Groups[0].Addresses) > 1
	}
	if !h.elsewhere {
		h.memory = &result.HeldMemory{BeforeBytes: before.resident, HeldBytes: after.resident}
		h.memory.Further = growth(before, early, after, h.standing)
	}
	return h, nil
}

// awaitFiles reads a server once it has that many files, which are due a quarter of the way through the ramp.
// It returns nothing if stop closes first.
func awaitFiles(w *observe.Watch, files int, ramp time.Duration, stop <-chan struct{}) footprint {
	for wait := ramp / 4; ; wait = max(ramp/20, 10*time.Millisecond) {
		select {
		case <-stop:
			return footprint{}
		case <-time.After(wait):
		}
		if now := footprintOf(w); now.files >= files {
			return now
		}
	}
}

// growth is from early until after. Only the server's files tell how many it held at that moment, and it may have several for each.
func growth(before, early, after footprint, standing int64) *result.HeldGrowth {
	if early.resident == 0 || after.files <= early.files {
		return nil
	}
	return &result.HeldGrowth{
		Connections:   standing * int64(after.files-early.files) / int64(after.files-before.files),
		ResidentBytes: int64(after.resident) - int64(early.resident),
		ReservedBytes: int64(after.reserved) - int64(early.reserved),
	}
}

func (h heldConnections) record(t *result.Trial) {
	// If the trial does not count them all, their memory would be laid on those that it does.
	if t.Held.Standing == h.standing {
		t.Held.Server = h.memory
	}
	if h.elsewhere {
		t.Warn(result.ProbeUnavailable, "There is no memory per connection for the server, as a proxy or another process "+
			"holds some or all of the connections. Give the --pid of that one, or of the parent of all that accept.")
	}
}
