package scrape

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"rpclab/internal/base/spell"
)

// Kinds are the kinds of profile.
var Kinds = []string{"cpu", "heap", "allocs", "goroutine", "mutex", "block", "trace"}

const (
	// profilePatience is how long the server may take over a profile, which for the heap holds a collection.
	profilePatience = 5 * time.Second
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
	errs   []error

	// dueAt is set if something stands before pprof, which may take a half-closed connection for a lost one.
	dueAt      time.Time
	cpu, trace *recording

	heap, mutex, block snapshot // at the start
	mutexOff           bool
	goroutines         func() ([]byte, error) // stops taking them, and returns the latest
}

// Profile starts the profiles of those [Kinds], just before the load. planned is the load's length, or 0 if unknown.
func (w *Watcher) Profile(ctx context.Context, kinds []string, planned time.Duration) *Capture {
	c := &Capture{client: newClient(), index: w.pprof}
	defer c.client.CloseIdleConnections()
	for _, kind := range kinds {
		if !slices.Contains(Kinds, kind) {
			c.errs = append(c.errs, fmt.Errorf("there is no profile %.60q%s", kind, spell.Hint(kind, Kinds)))
		}
	}
	if len(kinds) == len(c.errs) {
		return c
	}
	direct, err := w.reachPprof(ctx, c.client)
	if err != nil {
		c.errs = append(c.errs, err)
		return c
	}
	c.kinds = kinds
	c.heap, c.mutex, c.block = c.snapshots(ctx, true) // first, so that their work is in no recording
	c.startRecordings(ctx, planned, direct)
	if c.wants("goroutine") {
		c.goroutines = c.watchGoroutines(ctx, planned)
	}
	return c
}

// reachPprof spares each kind its own wait and its own error. Go's own server does not name itself.
func (w *Watcher) reachPprof(ctx context.Context, client *http.Client) (direct bool, err error) {
	if w.index == nil {
		return false, errors.New("profiles are taken through pprof; give its address with --pprof")
	}
	var header http.Header
	if err = w.pprofErr; err == nil {
		wait := patience
		if w.index.hung {
			wait = briefPatience
		}
		ctx, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		_, header, err = fetch(ctx, client, w.pprof)
	}
	if err != nil {
		return false, fmt.Errorf("%s %w", w.index.title, err)
	}
	return header.Get("Server") == "" && header.Get("Via") == "", nil
}

func (c *Capture) wants(kind string) bool { return slices.Contains(c.kinds, kind) }

// snapshots takes the cumulative profiles that are wanted. That of the heap also has the allocations,
// and both are only as recent as the last collection, so it asks for one.
func (c *Capture) snapshots(ctx context.Context, opening bool) (heap, mutex, block snapshot) {
	ctx, cancel := context.WithTimeout(ctx, profilePatience)
	defer cancel()
	var all sync.WaitGroup
	heap.err, mutex.err, block.err = c.heap.err, c.mutex.err, c.block.err // what has failed is not waited for again
	if (c.wants("heap") || c.wants("allocs")) && heap.err == nil {
		all.Go(func() { heap = takeSnapshot(ctx, c.client, beside(c.index, "heap", "gc=1")) })
	}
	if c.wants("mutex") && mutex.err == nil {
		all.Go(func() {
			if opening {
				c.mutexOff, mutex.err = mutexOff(ctx, c.client, beside(c.index, "mutex", "debug=1"))
			}
			if !c.mutexOff && mutex.err == nil {
				mutex = takeSnapshot(ctx, c.client, beside(c.index, "mutex", ""))
			}
		})
	}
	if c.wants("block") && block.err == nil {
		all.Go(func() { block = takeSnapshot(ctx, c.client, beside(c.index, "block", "")) })
	}
	all.Wait()
	return heap, mutex, block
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
	ctx, cancel := context.WithTimeout(ctx, patience)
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
	file, failure := []byte(nil), error(errNoLoad)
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
