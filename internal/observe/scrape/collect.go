package scrape

import (
	"context"
	"fmt"
	"time"
)

// End collects the profiles, just after the load. A kind that fails has an error and no file, except
// that a CPU profile that ended early has both.
func (c *Capture) End(ctx context.Context) (Captured, []error) {
	defer c.client.CloseIdleConnections()
	ended := time.Now()
	got := Captured{Files: map[string][]byte{}}
	if c.unreachable != nil {
		return got, []error{c.unreachable}
	}
	var errs []error
	keep := func(kind string, file []byte, err error) {
		if file != nil {
			got.Files[kind] = file
		}
		if err != nil && ctx.Err() == nil {
			errs = append(errs, fmt.Errorf("the %s profile %w", kind, err))
		}
	}
	if c.dueAt.IsZero() || c.dueAt.Sub(ended) > overrun { // otherwise they soon end by themselves
		for _, r := range c.recordings() {
			r.finish()
		}
	}
	if c.goroutines != nil {
		s := parseSnapshot(c.goroutines())
		keep("goroutine", s.file, s.err)
	}

	waiting, cancel := context.WithTimeout(ctx, profileTimeout)
	defer cancel()
	if c.cpu != nil {
		s := parseSnapshot(c.cpu.wait(waiting))
		if s.err == nil && ended.Sub(c.cpu.ended) > time.Second {
			s.err = errEarly
		}
		keep("cpu", s.file, s.err)
	}
	if c.trace != nil {
		file, err := c.trace.wait(waiting)
		if err == nil && !isTrace(file) {
			file, err = nil, errNotTrace
		} else if err == nil {
			got.TraceBegan = c.trace.began
		}
		keep("trace", file, err)
	}

	now := c.snapshots(ctx, false)
	if c.wants("heap") {
		got.HeapBefore = c.before.heap.file
		keep("heap", now.heap.file, now.heap.err)
	}
	if c.wants("allocs") {
		file, err := difference(c.before.heap, now.heap, "alloc_space")
		keep("allocs", file, err)
	}
	if c.mutexOff {
		got.Off = append(got.Off, "mutex")
	} else if c.wants("mutex") {
		file, err := difference(c.before.mutex, now.mutex, "")
		keep("mutex", file, err)
	}
	// Go does not tell the rate of block sampling. But with any, a server that has served has blocked.
	if now.block.profile != nil && len(now.block.profile.Sample) == 0 {
		got.Off = append(got.Off, "block")
	} else if c.wants("block") {
		file, err := difference(c.before.block, now.block, "")
		keep("block", file, err)
	}
	return got, errs
}
