// Package protocol is the contract between the engine and a protocol.
//
// The engine owns sockets, buffers and clocks. A protocol only turns a call into bytes and bytes
// into an outcome, and never blocks. Everything that comes from one Worker runs on one goroutine,
// so it needs no locks, and the engine never calls a Session from inside one of its own callbacks.
package protocol

import (
	"io"
	"math"
	"time"

	"rpclab/result"
)

// Client is a target's calls, prepared for sending.
type Client interface {
	Traits() Traits
	NewWorker() Worker
}

// Auditor is a Client that may learn only after a load that its successes cannot be trusted.
type Auditor interface {
	// Linger returns how long the connections should stay open and idle before Audit.
	Linger() time.Duration
	Audit() error
}

// Traits are what the engine must know of a protocol.
type Traits struct {
	Name string
	// Shared is true where one connection carries many calls at once.
	Shared bool
	// OpensUnanswered is true where the server says nothing before a call, so only a response shows that it has accepted a connection.
	OpensUnanswered bool
	// OKStatus names a stream that we ended as planned, and TimeoutStatus a call that passed its deadline.
	OKStatus, TimeoutStatus string
	// TimeoutAdvice, if set, returns the end of a timeout's text. Any worker may call it.
	TimeoutAdvice func() string
	// Flows says, for each kind of call, who may send more than one message.
	Flows []Flow
	// Listen is how long the first connections stay idle before any load, so that their sessions
	// learn what the server sends unasked.
	Listen time.Duration
	// DropsBacklog is true if calls that still wait behind the limit in flight at the window's end are neither sent nor counted.
	DropsBacklog bool
	// Grace, unless 0, is how long calls may stay in flight after the window's end. The rest end as CutOff.
	Grace time.Duration
}

// CutOff is the outcome of a call that outlasts Traits.Grace.
var CutOff = &Outcome{Status: result.StatusCancelled, Error: "still in flight after the end of the load"}

// Flow is the shape of a call. The zero value is one request and one response.
type Flow struct {
	ClientStreams, ServerStreams bool
	// Messages is how many messages the data holds for a client stream, which may be none.
	Messages int
	// ClosesEarly is true if a held stream closes our side after its last message, and not at the end of the hold.
	ClosesEarly bool
	// Announced is true if the server's stream begins only with Conn.BeginStream, and so cannot succeed before.
	Announced bool
	// Tokens is true of a language model's completion, whose messages are its chunks with output.
	Tokens bool
}

// Usage is a server's count of the tokens of one completion.
type Usage struct {
	// Reported is false if the server sent none.
	Reported      bool
	Input, Output int64
	// Hidden is the part of Output that came before the first chunk, and was not streamed.
	Hidden int64
	// FinishedAt is when the model stopped, by Conn.Now. Its last token is often no text, and so no message.
	FinishedAt time.Duration
}

// Worker opens the sessions of one of the engine's workers. They may share scratch memory.
type Worker interface {
	Open(Conn) Session
}

// Session is the protocol's side of one connection.
type Session interface {
	// Start sends a call. The session settles it, once, with Conn.Finish or Conn.Resend.
	Start(*Call)
	// Cancel abandons a call. The engine hears no more of it.
	Cancel(*Call)
	// Receive takes the next bytes from the server, which are valid until it returns.
	// An error ends the connection.
	Receive([]byte) error
	// Resume follows a Conn.Congested that returned true, once there is room again.
	Resume()
	// End reports that the connection is gone. The session settles every call that it holds.
	End(cause error)
}

// StreamSession is a Session whose calls can send many messages.
type StreamSession interface {
	// Send sends the call's next message. After false, it counts as sent only at Conn.Writable,
	// and neither Send nor CloseSend comes before that.
	Send(*Call) (writable bool)
	// CloseSend tells the server that no message follows those given so far.
	CloseSend(*Call)
}

// Pinger is a Session that can make a live server send something. Any bytes are an answer.
// A session over TCP that can be held, and is no Pinger, must be of HTTP/1.1.
type Pinger interface {
	Ping()
}

// Shedder is a Session that keeps buffers from one call for the next, which a held connection should not.
type Shedder interface {
	// Shed frees them. No call is in flight.
	Shed()
}

// NoLimit is what a session allows when its server has set no limit.
const NoLimit = math.MaxInt32

// Conn is the engine's side of one connection. A Write is buffered, and never fails.
type Conn interface {
	io.Writer
	// Congested reports whether enough is buffered that bulk data should wait for Session.Resume.
	Congested() bool
	// Allow sets how many calls the connection may carry at once. The first ends its set-up.
	Allow(calls int)
	// Retire starts no more calls on the connection, and closes it after its last.
	Retire()
	// Unread reports, during Session.End, whether the server provably closed before the latest
	// call reached it.
	Unread() bool
	// Written marks the end of what has been written so far. Once Transmitted, which costs a system
	// call, has reached a mark, all before it has left this machine.
	Written() int64
	Transmitted() int64

	// Finish settles a call.
	Finish(*Call, *Outcome)
	// Resend settles a call that the server did not process. The engine sends it again or, if
	// that has happened too often, finishes it with the outcome.
	Resend(*Call, *Outcome)
	// BeginStream reports that a call's response is a stream, whatever its Flow said.
	BeginStream(*Call, Stream)
	// Message reports one whole message on a call that is a stream.
	Message(*Call)
	// Writable lets a call send again after StreamSession.Send returned false.
	Writable(*Call)
	// Note reports something that the server sent.
	Note(Event)

	// Now reads the engine's monotonic clock.
	Now() time.Duration
	// Every runs tick at that period while the connection lasts. An error ends the connection.
	Every(period time.Duration, tick func() error)
	// After runs task once, unless the connection has ended by then.
	After(delay time.Duration, task func())
}

// Stream is a protocol's side of a response that it has announced as a stream.
type Stream interface {
	// Stopped judges a stream that the engine is about to end as planned.
	Stopped() *Outcome
	// Close comes once the call is settled, in whatever way, and before the session starts another.
	Close()
}

// UserConn is a Conn that may belong to one virtual user.
type UserConn interface {
	// User returns what that user's calls have as their Values, or nil if the connection is shared.
	User() any
	// Listen is Allow(1) on a user's own connection, after Traits.Listen's wait, which it leaves out of any latency.
	Listen(time.Duration)
}

// PairingConn is the Conn of a session that can tell a stream's responses from its other messages.
type PairingConn interface {
	Conn
	// Pushed is Message for one that answers none of ours.
	Pushed(*Call)
	// Answered says that a message which was reported as Pushed was a response after all.
	Answered(*Call)
	// Stalled reports, after CloseSend, whether the server owes responses and has stopped sending them.
	// The session must then leave the stream open, for one to come or for the deadline.
	Stalled(*Call) bool
}

// directWriter is a Conn that may be able to send data from where it lies, without a copy.
type directWriter interface {
	WriteDirect(data []byte) (rest []byte, ok bool)
}

// WriteBulk writes bulk data, and returns what has to wait for Session.Resume.
func WriteBulk(conn Conn, data []byte) (rest []byte) {
	const piece = 64 << 10
	if len(data) > piece/2 {
		if direct, ok := conn.(directWriter); ok {
			if rest, ok = direct.WriteDirect(data); ok {
				return rest
			}
		}
	}
	for len(data) > 0 && !conn.Congested() {
		n := min(len(data), piece)
		_, _ = conn.Write(data[:n])
		data = data[n:]
	}
	return data
}

// Event is something from the server that only a session can tell from other bytes.
type Event int

// The events. The first three are HTTP/2's frames.
const (
	Settings Event = iota // not an acknowledgement
	GoAway
	StreamReset
	// ResponseBegan is needed only for a connection's first response, and only on HTTP/2 or a LibraryConn.
	// Elsewhere any byte after a request is taken for its response.
	ResponseBegan
)

// LibraryConn is the Conn of a connection whose socket a library owns, as QUIC's does. Its session
// gets no Receive, and uses neither Write, Congested nor Unread.
type LibraryConn interface {
	Conn
	// Library returns the library's own connection.
	Library() any
	// Post has the worker run task, unless the connection has ended. An error ends it.
	// Post alone may be called from any goroutine.
	Post(task func() error)
}

// Call is one call in flight. The engine owns it, and reuses it once it is settled.
type Call struct {
	// Kind says which of the target's calls this is.
	Kind int
	// Remaining is the time left until the deadline, at Session.Start.
	Remaining time.Duration
	// Values belongs to the protocol. It starts as nil, survives a resend, and passes to the call
	// that follows this one.
	Values any
	// Logged is the request to send, if a log is being replayed.
	Logged *Logged
	// Trace is what its request is to carry, if it has been started.
	Trace Trace
	// Checked is true if the response has checks, which a stream without a message cannot have passed.
	Checked bool
	// Unopened is set by Session.Cancel if the call was still waiting inside a library, and so is unsent.
	Unopened bool
	// Unaccepted is true while a stream's handshake has no answer. Such a stream cannot end as a success.
	Unaccepted bool
	// AnsweredAt, if set, is when the response ended, by Conn.Now, for a call that is settled later.
	AnsweredAt time.Duration
	// Resent is true if the call has been started before.
	Resent bool
	// Retried is set by a session before it resends a call that the server may have seen, which it
	// does only once. The engine then finds the call a new connection.
	Retried bool
	// Hop is set with the outcome Redirected.
	Hop *Hop
	// AtDeadline, if set, is the failure that says more than a timeout would.
	AtDeadline *Outcome
	// Blocked is the time for which flow control held the call back. The session adds to it.
	Blocked time.Duration
	// Usage is set before a call whose flow has Tokens succeeds. It is read only until the call is settled.
	Usage *Usage
	// Timing holds the response's Server-Timing fields, each ended by a line feed. AddTiming adds one.
	Timing []byte
	// Request and Headers, which are the response's, are set by a transport of HTTP.
	Request Request
	Headers Headers
	// Kept, if set, is what Keep counts toward.
	Kept *Kept
	kept int64
	// Handle is the session's own name for the call, and Slot the engine's.
	Handle uint32
	Slot   int32
}

// TimingField is the name of the header or trailer in which a server says where its time went.
const TimingField = "server-timing"

// maxTiming bounds Call.Timing, in bytes.
const maxTiming = 4 << 10

// AddTiming keeps the value of a Server-Timing field, unless the response's would pass 4 KiB.
func AddTiming[Text string | []byte](call *Call, value Text) {
	if len(call.Timing)+len(value) < maxTiming {
		call.Timing = append(append(call.Timing, value...), '\n')
	}
}
