package scrape

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"
)

// Kinds are the kinds of profile.
var Kinds = []string{"cpu", "heap", "allocs", "goroutine", "mutex", "block", "trace"}

const (
	// profileTimeout is how long the server may take over a profile, which for the heap holds a collection.
	profileTimeout = 5 * time.Second
	// overrun is asked for beyond the planned window, which begins a little later and lets its calls finish.
	overrun = 3 * time.Second
	// longestCPU ends the CPU profile of a window whose length is not known.
	longestCPU = time.Hour
	// startup is left for the server to start recording, of which it gives no sign.
	startup = 20 * time.Millisecond

	errNoLoad fault = "could not be taken while the load ran; run it for longer"
	errEarly  fault = "ended before the load did, and lacks its last part; give the load a duration that it keeps to"
)

// Captured is the profiles of one window.
type Captured struct {
	// Files are by kind, as go tool pprof, PGO and go tool trace accept them.
	Files map[string][]byte
	// HeapBefore is the heap profile from the window's start.
	HeapBefore []byte
	// TraceBegan is when the trace was asked for.
	TraceBegan time.Time
	// Off names the kinds that the server has switched off. They have no file.
	Off []string
}

// Capture is the profiles of one window, while they are taken. End must be called.
type Capture struct {
	client *http.Client
	index  *url.URL
	kinds  []string
	// unreachable is why no profile can be taken.
	unreachable error

	// dueAt is set if something stands before pprof, which may take a half-closed connection for a lost one.
	dueAt      time.Time
	cpu, trace *recording

	before     cumulative // at the start
	mutexOff   bool
	goroutines func() ([]byte, error) // stops taking them, and returns the latest
}

// Profile starts the profiles of those [Kinds], just before the load. planned is the load's length, or 0 if unknown.
// The watcher must have a Pprof.
func (w *Watcher) Profile(ctx context.Context, kinds []string, planned time.Duration) *Capture {
	c := &Capture{client: newClient(), index: w.pprof}
	defer c.client.CloseIdleConnections()
	direct, err := w.reachPprof(ctx, c.client)
	if err != nil {
		c.unreachable = err
		return c
	}
	c.kinds = kinds
	c.before = c.snapshots(ctx, true) // first, so that their work is in no recording
	c.startRecordings(ctx, planned, direct)
	if c.wants("goroutine") {
		c.goroutines = c.watchGoroutines(ctx, planned)
	}
	return c
}

// reachPprof spares each kind its own wait and its own error. Go's own server does not name itself.
func (w *Watcher) reachPprof(ctx context.Context, client *http.Client) (direct bool, err error) {
	var header http.Header
	err = w.pprofErr
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, w.index.timeout())
		defer cancel()
		_, header, err = fetch(ctx, client, w.pprof)
	}
	if err != nil {
		return false, fmt.Errorf("%s %w", w.index.title, err)
	}
	return header.Get("Server") == "" && header.Get("Via") == "", nil
}

func (c *Capture) wants(kind string) bool { return slices.Contains(c.kinds, kind) }

// cumulative are the profiles that count from the server's start. That of the heap also has the allocations.
type cumulative struct{ heap, mutex, block snapshot }

// snapshots takes those that are wanted. The heap's is only as recent as the last collection, so it asks for one.
func (c *Capture) snapshots(ctx context.Context, atBegin bool) cumulative {
	ctx, cancel := context.WithTimeout(ctx, profileTimeout)
	defer cancel()
	var all sync.WaitGroup
	now := c.before // what has failed is not waited for again
	if (c.wants("heap") || c.wants("allocs")) && now.heap.err == nil {
		all.Go(func() { now.heap = takeSnapshot(ctx, c.client, beside(c.index, "heap", "gc=1")) })
	}
	if c.wants("mutex") && now.mutex.err == nil {
		all.Go(func() {
			if atBegin {
				c.mutexOff, now.mutex.err = mutexOff(ctx, c.client, beside(c.index, "mutex", "debug=1"))
			}
			if !c.mutexOff && now.mutex.err == nil {
				now.mutex = takeSnapshot(ctx, c.client, beside(c.index, "mutex", ""))
			}
		})
	}
	if c.wants("block") && now.block.err == nil {
		all.Go(func() { now.block = takeSnapshot(ctx, c.client, beside(c.index, "block", "")) })
	}
	all.Wait()
	return now
}

func (c *Capture) startRecordings(ctx context.Context, planned time.Duration, direct bool) {
	length := longestCPU
	if planned > 0 && direct {
		length = planned + overrun
	} else if planned > 0 {
		length = planned + 2*startup
		c.dueAt = time.Now().Add(planned)
	}
	seconds := func(d time.Duration) string { return fmt.Sprintf("seconds=%.0f", math.Ceil(d.Seconds())) }
	kept := context.WithoutCancel(ctx) // so that End can still collect after an interrupt
	if c.wants("cpu") {
		c.cpu = record(kept, beside(c.index, "profile", seconds(length)), maxPageBytes, maxPageBytes, errHuge)
	}
	if c.wants("trace") {
		c.trace = record(kept, beside(c.index, "trace", seconds(min(length, longestTrace))), enoughTraceBytes, maxTraceBytes, errHugeTrace)
	}
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	for _, r := range c.recordings() {
		select {
		case <-r.sent:
		case <-ctx.Done():
		}
	}
	if len(c.recordings()) > 0 {
		time.Sleep(startup)
	}
}

func (c *Capture) recordings() []*recording {
	return slices.DeleteFunc([]*recording{c.cpu, c.trace}, func(r *recording) bool { return r == nil })
}

// watchGoroutines takes their profile in the middle of the window, and early too in case it ends sooner.
func (c *Capture) watchGoroutines(ctx context.Context, planned time.Duration) func() ([]byte, error) {
	const early = 100 * time.Millisecond
	times := []time.Duration{early, 2 * time.Second}
	if planned > 2*early {
		times[1] = planned / 2
	} else if planned > 0 {
		times = []time.Duration{planned / 2}
	}
	ctx, stop := context.WithCancel(ctx)
	began := time.Now()
	var file []byte
	var failure error = errNoLoad
	var background sync.WaitGroup
	background.Go(func() {
		for _, at := range times {
			select {
			case <-ctx.Done():
				return
			case <-time.After(at - time.Since(began)):
			}
			taken, _, err := fetch(ctx, c.client, beside(c.index, "goroutine", ""))
			if err != nil {
				if file == nil && ctx.Err() == nil {
					failure = err
				}
				return
			}
			file, failure = taken, nil
		}
	})
	return func() ([]byte, error) {
		stop()
		background.Wait()
		return file, failure
	}
}
