package wire

import (
	"errors"
	"io"
	"time"

	"rpclab/internal/protocol"
)

// SmallBody is the size up to which a body that has been written counts as delivered, in bytes.
// It leaves along with its head, and fits any server's first window, so no system call is spent on it.
const SmallBody = 32 << 10

// minPoll is the shortest wait between two looks at an upload.
const minPoll = 200 * time.Microsecond

// NeedsDelivery reports whether an outcome holds only if the request's body was delivered.
// The messages of an Open request are the engine's to judge.
func NeedsDelivery(request *Request, outcome *protocol.Outcome) bool {
	return len(request.Body) > 0 && outcome.Error == "" && !outcome.Declined
}

// Early is a success that came while the request's body was still on its way. A server may answer
// first and read on, so the call lasts until the body has gone, or the server stops it.
type Early struct {
	conn      protocol.Conn
	answer    protocol.Outcome
	delivered func() bool
	settle    func(*protocol.Outcome) // nil once the call has ended
	since     time.Duration
}

// AwaitDelivery passes answer to settle once delivered reports true, unless Stop comes first.
func AwaitDelivery(
	conn protocol.Conn, call *protocol.Call, answer *protocol.Outcome, delivered func() bool, settle func(*protocol.Outcome),
) *Early {
	e := &Early{conn: conn, answer: *answer, delivered: delivered, settle: settle, since: conn.Now()}
	call.AtDeadline = protocol.Undelivered(answer)
	conn.After(minPoll, e.poll)
	return e
}

// poll looks again and again, as no event tells when the kernel has sent its last byte. It adds
// at most a sixteenth to a long wait.
func (e *Early) poll() {
	switch {
	case e.settle == nil:
	case e.delivered():
		e.settle(&e.answer)
	default:
		e.conn.After(max((e.conn.Now()-e.since)/16, minPoll), e.poll)
	}
}

// Stop ends the wait. e may be nil.
func (e *Early) Stop() {
	if e != nil {
		e.settle = nil
	}
}

// Outcome returns how the call ends, given what ended its stream or its connection. Only an
// orderly close can follow a body that was read to its end.
func (e *Early) Outcome(cause error) *protocol.Outcome {
	if errors.Is(cause, io.EOF) && e.delivered() {
		return &e.answer
	}
	return protocol.Undelivered(&e.answer)
}
