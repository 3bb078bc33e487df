package socket

import (
	"maps"
	"math"
	"slices"
	"time"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/wire"
	"rpclab/internal/wire/pull"
)

// Worker holds what the sessions of one engine worker share.
type Worker struct {
	// Transcript is nil under load.
	Transcript driver.Transcript
	// Scratch is for building a message. It does not outlast a read.
	Scratch []byte

	builders []*driver.Builder
	sink     [16 << 10]byte
	spare    []*Pending
}

// Add gives the worker its next kind of call.
func (w *Worker) Add(t *driver.Template) { w.builders = append(w.builders, t.NewBuilder()) }

// Link returns the shared part of a new session.
func (w *Worker) Link(conn protocol.Conn) *Link {
	return &Link{Worker: w, Conn: conn, pending: map[uint32]*Pending{}}
}

// Link is a connection and its calls in flight. With a Start it is a protocol.Session.
type Link struct {
	*Worker
	Conn protocol.Conn

	pipe    *pull.Pipe
	begun   bool // part of a response has been read
	unsent  [][]byte
	pending map[uint32]*Pending
	latest  uint32 // handles count from 1
}

// Run starts the session's parser, which reads from the link. Its error ends the connection.
// Any read may outlast a call, so across one it keeps a call's handle and never its Pending.
func (l *Link) Run(parse func() error) {
	var early error
	pull.Start(l, func(p *pull.Pipe) error {
		l.pipe = p
		early = parse()
		return early
	})
	if early != nil { // it failed before its first read, so no Receive is due to report it
		l.Conn.Every(time.Millisecond, func() error { return early })
	}
}

// Receive resumes the parser.
func (l *Link) Receive(data []byte) error {
	if l.pipe == nil {
		return protocol.Malformed("the server spoke before it was asked")
	}
	return l.pipe.Receive(data)
}

// Begin draws a call's values and puts it in flight. If that fails it settles the call, and returns nil.
func (l *Link) Begin(call *protocol.Call) (f *Pending) {
	if last := len(l.spare) - 1; last >= 0 {
		f, l.spare = l.spare[last], l.spare[:last]
	} else {
		f = &Pending{worker: l.Worker}
	}
	l.latest++
	if l.latest == math.MaxUint32 {
		l.Conn.Retire()
	}
	f.Call = call
	f.builder = l.builders[call.Kind]
	call.Handle = l.latest
	l.pending[l.latest] = f
	var err error
	if f.values, err = f.builder.Begin(call, &f.Request); err != nil {
		l.Finish(f, wire.Unbuilt(err))
		return nil
	}
	return f
}

// Latest returns the handle of the last call that began, or 0.
func (l *Link) Latest() uint32 { return l.latest }

// Find returns the call with that handle, or nil if it has ended.
func (l *Link) Find(handle uint32) *Pending { return l.pending[handle] }

// Finish settles a call.
func (l *Link) Finish(f *Pending, outcome *protocol.Outcome) {
	l.forget(f)
	l.Conn.Finish(f.Call, outcome)
}

func (l *Link) forget(f *Pending) {
	delete(l.pending, f.Handle)
	l.spare = append(l.spare, f)
}

// Cancel forgets a call. A session that cannot tell whose a late response is must also retire.
func (l *Link) Cancel(call *protocol.Call) {
	l.forget(l.pending[call.Handle])
	if len(l.unsent) > 0 { // or abandoned requests would pile up behind a server that does not read
		l.Conn.Retire()
	}
}

// End stops the parser, and fails the calls in flight.
func (l *Link) End(cause error) {
	if l.pipe != nil {
		l.pipe.Stop(cause)
	}
	outcome := protocol.Broken(cause, l.begun)
	for _, handle := range slices.Sorted(maps.Keys(l.pending)) {
		f := l.pending[handle]
		if handle > 1 && handle == l.latest && !l.begun && l.Conn.Unread() {
			// The server closed a kept connection as we took it up again.
			l.forget(f)
			l.Conn.Resend(f.Call, outcome)
		} else {
			l.Finish(f, outcome)
		}
	}
}
