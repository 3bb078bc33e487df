package websocket

import (
	"errors"
	"sync/atomic"
	"time"
)

// WebSocket does not say which message answers which. So a worker sorts messages into classes, and
// learns from when they come which classes are responses and which are pushes:
//
//   - A message that comes while no response is due is a push. The first connections listen for
//     those before any load. One that comes once, as a connection opens, is a greeting.
//   - The first message after the first request is a response, unless something speaks against it.
//   - So is a message of a new class, unless there is reason to doubt it. Then the call waits. If a
//     response follows, that was a push. If nothing follows, it was the response, and the call ends
//     with the time at which it came. The wait delays the calls behind it, so it is short and rare.
//   - A class that turns out to be both cannot be paired, and the trial has no result.

const (
	// listenTime is how long the first connections listen.
	listenTime = 250 * time.Millisecond
	// maxDoubted is the number of classes of response past which they are taken to have no fixed
	// shape, and calls wait no more after a new one.
	maxDoubted = 8
	maxClasses = 1 << 10
)

type class struct {
	shape uint64
	// likeness tells binary messages apart, whose shape says little.
	likeness likeness
	// related is true if it repeats the request, or a value that only this request had.
	related bool
	// fails is true if it fails the call's checks.
	fails bool
}

// evidence ranks how much speaks for a class being the response.
func (c class) evidence() int {
	switch {
	case c.fails:
		return 1
	case c.related:
		return 3
	}
	return 2
}

// role is the set of what messages of a class have been.
type role uint8

const (
	response role = 1 << iota
	push
	greeting

	ambiguous = response | push
)

// classes is what one worker has learned about one kind of call.
type classes struct {
	roles     map[class]role
	samples   map[uint64]sample // by binary shape
	responses int               // classes that have that role
	evidence  int               // the best among them
	shape     uint64            // of the latest of them
	varied    bool              // they are of several shapes
	pushes    bool              // some class has that role
	answered  int               // messages that have been taken for responses

	// Of streams.
	surplus bool // a response has come when none was missing
	proven  int  // classes of response, when a stream last ended without a surplus

	// Other goroutines read these.
	recent    atomic.Int64 // the latency of the slowest of the last few calls
	mispaired atomic.Bool
	skipped   atomic.Bool // a message has been passed over during a call
	starved   atomic.Bool // a call has timed out since
}

func (cs *classes) learn(c class, r role) {
	known, ok := cs.roles[c]
	if known&r == r || !ok && len(cs.roles) >= maxClasses {
		return
	}
	if r == response {
		cs.varied = cs.responses > 0 && (cs.varied || c.shape != cs.shape)
		cs.shape = c.shape
		cs.responses++
		cs.evidence = max(cs.evidence, c.evidence())
	}
	cs.pushes = cs.pushes || r == push
	cs.roles[c] = known | r
	if (known|r)&ambiguous == ambiguous {
		cs.mispaired.Store(true)
	}
}

// doubts reports whether a message of a new class may well be a push: the server is known to push, or
// the message has less in its favour than the responses so far, or those have all had one shape.
func (cs *classes) doubts(c class) bool {
	return cs.pushes || c.evidence() < cs.evidence || !cs.varied && cs.answered >= minUniform
}

// forgetResponses has the classes so far prove themselves again, once a better one has come.
func (cs *classes) forgetResponses() {
	for c := range cs.roles {
		cs.roles[c] &^= response
	}
	cs.responses = 0
}

func (cs *classes) noteResponse(latency time.Duration) {
	cs.answered++
	cs.recent.Store(max(int64(latency), cs.recent.Load()/8*7))
}

func cannotPair(reason string) error {
	return errors.New("WebSocket responses cannot be told from the server's own messages, so there is no latency to report: " +
		reason + ". Put a unique value that the response repeats in the data, such as " +
		`"id": "{{uuid}}"; or give an --expect-field or --expect-text that only a response passes; or measure a stream, with --hold`)
}

// Linger is long enough for one more of whatever has been ending the calls to come unasked.
func (c *client) Linger() (linger time.Duration) {
	const minimum = 50 * time.Millisecond
	for _, cs := range c.learned {
		if recent := time.Duration(cs.recent.Load()); recent > 0 {
			linger = max(linger, minimum+recent*3/2)
		}
	}
	return linger
}

// Audit fails if pushes may have been counted as responses, or all responses passed over as pushes.
func (c *client) Audit() error {
	var answered, starved bool
	for _, cs := range c.learned {
		if cs.recent.Load() > 0 {
			answered = true
			if cs.mispaired.Load() {
				return cannotPair("what was taken for a response also came when none was due")
			}
		}
		starved = starved || cs.starved.Load()
	}
	if starved && !answered {
		return cannotPair("either the server answered no call, or its responses look like what it sends unasked")
	}
	return nil
}

func (c *client) timeoutAdvice() string {
	for _, cs := range c.learned {
		if cs.skipped.Load() {
			return "; messages like those that the server sends unasked were not taken for one"
		}
	}
	return ""
}
