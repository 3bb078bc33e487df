package protocol

import (
	"sync/atomic"

	"rpclab/result"
)

const (
	// MaxKept bounds a response that has to be held whole, to be judged, checked or shown, before and
	// after decompression. Any other is counted as it passes, and may be of any size.
	MaxKept = 64 << 20
	// maxKeptInAll bounds those of all calls in flight, as a server may answer each without end.
	maxKeptInAll = 1 << 30
	// keptStep is how far a response may grow before it is counted, so that small ones share nothing.
	keptStep = 16 << 10
)

// The faults of a response past those limits.
var (
	ErrTooLarge = NewFault(result.StatusTooLarge, "the response passes the limit of 64 MiB for one that is checked or shown")
	errTooMuch  = NewFault(result.StatusTooLarge, "the responses in flight pass rpclab's limit of 1 GiB for all that are being checked")
)

// Kept counts the bytes of the responses that are being held. Workers share one.
type Kept struct{ bytes atomic.Int64 }

// Keep asks to hold that many bytes of the call's response, in all.
func (c *Call) Keep(size int) error {
	more := int64(size) - c.kept
	switch {
	case size > MaxKept:
		return ErrTooLarge
	case more < keptStep || c.Kept == nil:
		return nil
	}
	c.kept += more
	if c.Kept.bytes.Add(more) > maxKeptInAll {
		return errTooMuch
	}
	return nil
}

// Release gives back what a call that has ended was holding.
func (c *Call) Release() {
	if c.kept > 0 {
		c.Kept.bytes.Add(-c.kept)
		c.kept = 0
	}
}
