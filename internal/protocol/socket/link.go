package socket

import (
	"bytes"
	"math"
	"time"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/wire"
	"rpclab/internal/wire/pull"
	"rpclab/result"
)

// Worker holds what the sessions of one engine worker share.
type Worker struct {
	Builders []*driver.Builder // by kind
	// Scratch is for building a message. It does not outlast a read.
	Scratch []byte

	spare []*Pending
}

// Link returns the shared part of a new session.
func (w *Worker) Link(conn protocol.Conn) *Link {
	return &Link{Worker: w, Conn: conn}
}

// Link is a connection and its calls in flight. With a Start it is a protocol.Session.
type Link struct {
	*Worker
	Conn protocol.Conn

	pipe    *pull.Pipe
	begun   bool // part of a response has been read
	unsent  [][]byte
	pending calls
	charged uint32 // the handle of the call whose response is being read, if the session has said
}

// Run starts the session's parser, which reads from the link. Its error ends the connection.
// Any read may outlast a call, so across one it keeps a call's handle and never its Pending.
func (l *Link) Run(parse func() error) {
	var early error
	pull.Start(func(p *pull.Pipe) error {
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
		f = new(Pending)
	}
	f.Call = call
	f.builder = l.Builders[call.Kind]
	l.pending.add(f)
	if f.Handle > math.MaxInt32 { // long before handles wrap around
		l.Conn.Retire()
	}
	var err error
	if f.values, err = f.builder.Begin(call, &f.Request); err != nil {
		l.Finish(f, wire.Unbuilt(f.Call, err))
		return nil
	}
	return f
}

// Latest returns the handle of the last call that began, or 0.
func (l *Link) Latest() uint32 { return l.pending.latest }

// Find returns the call with that handle, or nil if it has ended.
func (l *Link) Find(handle uint32) *Pending { return l.pending.find(handle) }

// Finish settles a call.
func (l *Link) Finish(f *Pending, outcome *protocol.Outcome) {
	l.forget(f)
	l.Conn.Finish(f.Call, outcome)
}

func (l *Link) forget(f *Pending) {
	l.pending.remove(f)
	l.spare = append(l.spare, f)
}

// Cancel forgets a call. A session that cannot tell whose a late response is must also retire.
func (l *Link) Cancel(call *protocol.Call) {
	l.forget(l.Find(call.Handle))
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
	for _, f := range l.pending.inOrder() {
		if f.Handle > 1 && f.Handle == l.Latest() && !l.begun && l.Conn.Unread() {
			// The server closed a kept connection as we took it up again.
			l.forget(f)
			l.Conn.Resend(f.Call, outcome)
		} else {
			l.Finish(f, outcome)
		}
	}
}

// MaxLength bounds what a server may announce, even of a response that is only counted.
const MaxLength = 1 << 30

// ErrTooLong is the fault of a response past MaxLength.
var ErrTooLong = protocol.NewFault(result.StatusTooLarge, "the response announces a length past the limit of 1 GiB")

// Between notes that no response is partly read, so that a close would cut none short.
func (l *Link) Between() { l.begun = false }

// Begun reports whether anything has been read since Between.
func (l *Link) Begun() bool { return l.begun }

// Peek returns the input that has come, which is at least one byte, and is valid until the next read.
// It is for the parser alone, as are Discard, Read, ReadByte and Take.
func (l *Link) Peek() ([]byte, error) { return l.pipe.Peek() }

// Discard passes over n of the bytes that Peek returned.
func (l *Link) Discard(n int) {
	l.pipe.Discard(n)
	l.begun = l.begun || n > 0
}

func (l *Link) Read(p []byte) (int, error) {
	n, err := l.pipe.Read(p)
	l.begun = l.begun || n > 0
	return n, err
}

// ReadByte reads one byte.
func (l *Link) ReadByte() (byte, error) {
	input, err := l.Peek()
	if err != nil {
		return 0, err
	}
	l.Discard(1)
	return input[0], nil
}

// uncounted is the size up to which a response that is kept is too small to count, in bytes.
const uncounted = 16 << 10

// Charge has what Take keeps from now on count as that call's.
func (l *Link) Charge(handle uint32) { l.charged = handle }

// Take reads n bytes. If they are to be kept it appends them to out, as they come.
func (l *Link) Take(out []byte, n uint64, keep bool) ([]byte, error) {
	switch {
	case n > MaxLength:
		return out, ErrTooLong
	case keep && uint64(len(out))+n > protocol.MaxKept:
		return out, protocol.ErrTooLarge
	}
	for n > 0 {
		input, err := l.Peek()
		if err != nil {
			return out, err
		}
		input = input[:min(n, uint64(len(input)))]
		l.Discard(len(input))
		n -= uint64(len(input))
		if !keep {
			continue
		}
		out = append(out, input...)
		if len(out) <= uncounted {
			continue
		}
		if err := l.count(len(out)); err != nil {
			return out, err
		}
	}
	return out, nil
}

// count asks to hold that many bytes. Calls that share one of a few connections share one buffer too, which needs no counting.
func (l *Link) count(size int) error {
	handle := l.charged
	if handle == 0 && l.pending.count == 1 {
		handle = l.Latest()
	}
	if f := l.Find(handle); f != nil {
		return f.Keep(size)
	}
	return nil
}

// Write sends p after all that was written before it. It copies what has to wait, and never fails.
func (l *Link) Write(p []byte) (int, error) {
	l.Put(p, false)
	return len(p), nil
}

// Put is Write, but spares the copy if p is constant.
func (l *Link) Put(p []byte, constant bool) {
	if len(l.unsent) == 0 {
		p = l.writeWhatFits(p)
	}
	if len(p) == 0 {
		return
	}
	if !constant {
		p = bytes.Clone(p)
	}
	l.unsent = append(l.unsent, p)
}

// writeWhatFits returns what the connection has no room for.
func (l *Link) writeWhatFits(p []byte) []byte {
	// This much is no bulk data. The socket itself bounds a backlog of such writes.
	const small = 256
	if len(p) > small {
		return protocol.WriteBulk(l.Conn, p)
	}
	_, _ = l.Conn.Write(p)
	return nil
}

// Resume sends what had to wait.
func (l *Link) Resume() {
	for len(l.unsent) > 0 {
		l.unsent[0] = l.writeWhatFits(l.unsent[0])
		if len(l.unsent[0]) > 0 {
			return
		}
		l.unsent[0], l.unsent = nil, l.unsent[1:]
	}
}

// Waiting reports whether any write is waiting for Resume.
func (l *Link) Waiting() bool { return len(l.unsent) > 0 }
