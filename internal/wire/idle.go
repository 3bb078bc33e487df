package wire

import (
	"net/http"
	"slices"
	"time"

	"rpclab/internal/protocol"
	"rpclab/result"
)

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
