// Package payload turns the templates of a request into the bytes of each call.
//
// Templates are Go's, compiled once. What they insert is escaped for where it lands, and what is
// random depends only on the seed and the call, never on the worker. Rendering takes no lock, and
// a template of text and plain actions runs without reflection or allocation.
package payload

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"rpclab/internal/base/spell"
	"rpclab/internal/engine/pace"
	"rpclab/internal/payload/feed"
)

// ErrExhausted says that a feed whose order is "once" has no row left.
var ErrExhausted = errors.New("every row has been used once")

// A Feed is a table and the order in which calls take its rows.
type Feed struct {
	Table *feed.Table
	Order string // "sequential" (the default; it wraps), "random" or "once"
}

var orders = []string{"sequential", "random", "once"}

// A Source holds what the calls of one trial share: the seed, the counter, the position in each
// feed and the files being re-read. It is safe for concurrent use.
type Source struct {
	seed  uint64
	share pace.Share
	feeds []*cursor // by name
	files fileWatcher
	calls counter
}

// A counter has a cache line to itself, so that workers that add to it do not slow down those that
// read its neighbours.
type counter struct {
	_ [64]byte
	n atomic.Int64
	_ [56]byte
}

// next returns 0, then 1, and so on.
func (c *counter) next() int64 { return c.n.Add(1) - 1 }

// A cursor is a trial's position in a feed.
type cursor struct {
	Feed
	name  string
	index int    // in Source.feeds and Values.rows
	key   uint64 // of its random rows
	taken counter
}

// NewSource returns the source of one trial. Close it when the trial ends.
func NewSource(seed uint64, feeds map[string]Feed) *Source {
	s := &Source{seed: seed}
	for i, name := range slices.Sorted(maps.Keys(feeds)) {
		s.feeds = append(s.feeds, &cursor{Feed: feeds[name], name: name, index: i, key: s.key("feed " + name)})
	}
	return s
}

// Divide narrows a source that is not in use yet to a share's call numbers and rows, which no other
// share has. Random values follow from a call's number, so they differ between shares too.
func (s *Source) Divide(share pace.Share) { s.share = share }

// Close ends the re-reading of files. Templates keep the last values read.
func (s *Source) Close() { s.files.close() }

// Secrets returns every value that {{file}} has read.
func (s *Source) Secrets() []string { return s.files.values() }

func (s *Source) checkFeeds() error {
	for _, f := range s.feeds {
		if Fold(f.name) == savedGroup {
			return fmt.Errorf("a feed cannot be named %q, which templates use for saved values", f.name)
		}
		if f.Order != "" && !slices.Contains(orders, f.Order) {
			return fmt.Errorf("feed %q: unknown order %.60q%s", f.name, f.Order, spell.Hint(f.Order, orders))
		}
	}
	return nil
}
