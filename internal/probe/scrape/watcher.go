// Package scrape reads a server's own endpoints: Prometheus, expvar and pprof.
package scrape

import (
	"context"
	"errors"
	"time"

	"rpclab/internal/result"
)

// Config names a server's endpoints, as a user types them.
type Config struct {
	Pprof, Metrics string
	Series         []string
}

// Watcher reads one server, in one window after another.
type Watcher struct{}

// New opens no connection.
func New(Config) *Watcher { return &Watcher{} }

// Begin takes the first reading.
func (w *Watcher) Begin(context.Context) {}

// End takes the last reading.
func (w *Watcher) End(context.Context, time.Time) (*result.Runtime, result.Tracks, []error) {
	return nil, nil, []error{errors.ErrUnsupported}
}

// Capture is the profiles of one window, while they are taken.
type Capture struct{}

// Captured is the profiles of one window.
type Captured struct {
	Files      map[string][]byte
	HeapBefore []byte
	TraceBegan time.Time
	Off        []string
}

// Profile starts the profiles.
func (w *Watcher) Profile(context.Context, []string, time.Duration) *Capture { return &Capture{} }

// End collects the profiles.
func (c *Capture) End(context.Context) (Captured, []error) {
	return Captured{}, []error{errors.ErrUnsupported}
}
