package http

import (
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
)

// Binding is a protocol in which a call is one HTTP request and its response. This package does the
// rest: the transport, templates, gzip, HTTP's statuses, checks and the transcript.
type Binding struct {
	// Name is empty for plain HTTP.
	Name string
	// Form says how one of the group's calls is sent.
	Form func(*spec.Call) (Form, error)
}

// Form is how one kind of call goes as HTTP.
type Form struct {
	// Shape needs Method, Path, Body and, if the request has a body, its content type among Defaults.
	driver.Shape
	// NewCodec returns the codec of one worker. With nil, data is the body and HTTP is the judge.
	NewCodec func() Codec
	// InQuery adds what the codec encodes to the URL's query. The request then has no body.
	InQuery bool
	// Reads is true if the codec needs every response's body, and not only one that is Wanted.
	Reads bool
	// Resends is true if the codec may return Again.
	Resends bool
	// Statuses are the values of expect-status that are left to the codec. Any other must be HTTP's.
	Statuses []string
}

// Codec converts and judges one kind of call, on one worker.
type Codec interface {
	// Encode appends the body for a call's data, in its second form if again is true.
	// Constant data is encoded once.
	Encode(out, data []byte, again bool) ([]byte, error)
	// Judge gives a call's outcome, and shows its response. Response's methods do both as HTTP would.
	Judge(*Response) *protocol.Outcome
}

// Again is the outcome with which a codec has a call sent once more, with the same values, in its
// second form. The server must not have run the first. The call counts once, and as resent.
var Again = &protocol.Outcome{Status: "refused", Error: "the server kept asking for the call again"}

// resending is a worker whose connections turn Again into a resend, so that no transport need know of it.
type resending struct{ protocol.Worker }

func (w resending) Open(conn protocol.Conn) protocol.Session {
	if library, ok := conn.(protocol.LibraryConn); ok {
		return w.Worker.Open(resendingLibraryConn{library})
	}
	return w.Worker.Open(resendingConn{conn})
}

type resendingLibraryConn struct{ protocol.LibraryConn }

func (c resendingLibraryConn) Finish(call *protocol.Call, outcome *protocol.Outcome) {
	resendingConn{c.LibraryConn}.Finish(call, outcome)
}

type resendingConn struct{ protocol.Conn }

func (c resendingConn) Finish(call *protocol.Call, outcome *protocol.Outcome) {
	if outcome == Again {
		c.Resend(call, outcome)
	} else {
		c.Conn.Finish(call, outcome)
	}
}
