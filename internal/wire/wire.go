// Package wire is what the protocols on top of HTTP have in common with the transports in h1 and h2.
//
// A transport frames requests and responses, and keeps its connection's rules. It judges nothing:
// what a response means is up to the protocol's Exchange.
package wire

import (
	"errors"
	"io"
	"net/http"
	"net/textproto"
	"slices"
	"time"

	"rpclab/internal/base/secret"
	"rpclab/internal/protocol"
	"rpclab/result"
)

// MaxHead bounds a response's header fields, and again its trailers, in bytes.
const MaxHead = 256 << 10

// ErrHeadTooLarge reports a response past MaxHead.
var ErrHeadTooLarge = protocol.NewFault(result.StatusTooLarge, "the response's headers pass the limit of 256 KiB")

// ErrOutOfData is what Exchange.Begin wraps when a feed has run out.
var ErrOutOfData = errors.New("out of data")

// Field is a header field. The name is in lower case.
type Field struct {
	Name, Value string
	// Spelling is the name as the user typed it. It is empty for a field of rpclab's own, and only then.
	Spelling string
}

// Spelled returns the name as HTTP/1.1 sends it. Names have no case, but some servers know only
// one spelling: the user's, or else the usual one.
func (f Field) Spelled() string {
	switch {
	case f.Spelling != "":
		return f.Spelling
	case f.Name == "content-length": // these two are spelled for each request
		return "Content-Length"
	case f.Name == "cookie":
		return "Cookie"
	case f.Name == protocol.TraceField: // as its standard asks
		return f.Name
	}
	return textproto.CanonicalMIMEHeaderKey(f.Name)
}

// Head is the part of a request that many calls share. A transport encodes it once and knows it
// by its address, so it never changes.
type Head struct {
	Method, Scheme, Authority string
	// Path is empty where each Request has its own.
	Path   string
	Fields []Field
	// HostSpelling is the Spelling of the Host header, if Authority came from one.
	HostSpelling string
	// Transient is true for the head of a single request, which a transport must not remember.
	Transient bool
}

// Request is one call as HTTP. It stays valid until the call is settled.
type Request struct {
	// Call is the one that it is for. No text about its response may repeat the cookies and saved values in its Values.
	Call   *protocol.Call
	Head   *Head
	Path   string  // used if Head has none
	Fields []Field // after Head's
	Body   []byte
	// Open leaves the request open for the messages of a StreamExchange.
	Open bool
	// WantsFields is false if the exchange needs none of the response's fields but Content-Encoding, Location
	// and a stream's Content-Type, which it always gets. The others cost HTTP/1.1 a copy whenever they change.
	WantsFields bool
}

// WithTrace returns the request with a trace among its fields, for whoever cannot write it in place. Without a trace that is r.
func (r *Request) WithTrace(trace protocol.Trace) *Request {
	if !trace.Started() {
		return r
	}
	traced := *r
	traced.Fields = append(slices.Clip(r.Fields), Field{Name: protocol.TraceField, Value: trace.String()})
	return &traced
}

// Exchange is a protocol's view of one call. A transport reuses it for call after call.
type Exchange interface {
	Begin(protocol.Conn, *protocol.Call) (*Request, error)
	// Status starts the final response. Interim ones are skipped.
	Status(code int)
	// Field passes a header or trailer field.
	Field(name, value string)
	// Data passes a piece of the body, which is valid until it returns. An outcome abandons the call.
	Data([]byte) *protocol.Outcome
	// End judges the complete response.
	End() *protocol.Outcome
}

// StreamExchange is an Exchange whose request can be Open.
type StreamExchange interface {
	// Next returns the next piece of the request's body, which is valid until the one after.
	Next() ([]byte, error)
}

// Unbuilt returns the outcome of a call whose exchange could not build its request.
func Unbuilt(call *protocol.Call, err error) *protocol.Outcome {
	sign := protocol.BadData
	if errors.Is(err, ErrOutOfData) {
		sign = protocol.OutOfData
	}
	text := err.Error()
	if values, ok := call.Values.(interface{ Secrets() secret.Set }); ok { // an encoder may quote a saved value
		text = values.Secrets().Hide(text)
	}
	return &protocol.Outcome{Status: "bad-data", Error: text, Sign: sign}
}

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

const (
	// minIdle is how long a connection that was opened ahead must wait for its first call to count as idle.
	minIdle = 5 * time.Millisecond
	// maxCrossing bounds the time from a request to a close that was on its way already. That takes
	// one round trip, so a later close comes from a server that had the request, and dropped it.
	maxCrossing = time.Second
)

// Idle tells whether the end of a connection may be a server's closing of an idle one, which a
// request crossed on its way (RFC 9112, section 9.3.1).
type Idle struct {
	openedAt time.Duration
	wokenAt  time.Duration // when a request last found the connection empty
	used     bool          // the server has answered on it
	silent   bool          // it was idle until wokenAt, and the server has not answered since
}

// NewIdle returns the state of a connection that has just opened.
func NewIdle(now time.Duration) Idle { return Idle{openedAt: now} }

// Wake notes a request on a connection that has no other.
func (i *Idle) Wake(now time.Duration) {
	i.wokenAt = now
	i.silent = i.used || now-i.openedAt >= minIdle
}

// Heard notes something from the server that shows it to have read a request.
func (i *Idle) Heard() { i.used, i.silent = true, false }

// Closed reports whether the outcome is that of a connection which was idle, and has closed without a word.
func (i *Idle) Closed(outcome *protocol.Outcome) bool {
	return i.silent && !outcome.Coded && (outcome.Status == result.StatusClosed || outcome.Status == result.StatusReset)
}

// Crossed reports whether it also closed soon enough to have been doing so as the request left.
func (i *Idle) Crossed(now time.Duration, outcome *protocol.Outcome) bool {
	return i.Closed(outcome) && now-i.wokenAt <= maxCrossing
}

// Retry settles a call that the connection's end has left with that outcome by sending it again,
// if it may have crossed an idle close and is safe to repeat. It does so once for a call.
func (i *Idle) Retry(conn protocol.Conn, call *protocol.Call, request *Request, outcome *protocol.Outcome) bool {
	if !i.Crossed(conn.Now(), outcome) || call.Retried || !request.idempotent() {
		return false
	}
	conn.Retire() // a library may tell of the call before the connection
	call.Retried = true
	conn.Resend(call, outcome)
	return true
}

// idempotent applies RFC 9110, section 9.2.2. As in net/http, a key makes any method so.
func (r *Request) idempotent() bool {
	switch r.Head.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, http.MethodPut, http.MethodDelete:
		return true
	}
	isKey := func(f Field) bool { return f.Name == "idempotency-key" || f.Name == "x-idempotency-key" }
	return !r.Open && (slices.ContainsFunc(r.Head.Fields, isKey) || slices.ContainsFunc(r.Fields, isKey))
}
