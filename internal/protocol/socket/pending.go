package socket

import (
	"slices"
	"strings"

	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/wire"
)

var success = &protocol.Outcome{Status: OK}

// Pending is a call that has begun. It is reused once the call has ended.
type Pending struct {
	*protocol.Call
	// Request holds the path, the headers and the body, where they are templated.
	Request wire.Request

	builder *driver.Builder
	values  *payload.Values
	built   []byte // a templated body
}

// Body returns the data of one of the call's messages. Unless it is constant, the next overwrites it.
func (f *Pending) Body(message int) (body []byte, constant bool, err error) {
	if body, constant = f.builder.Body.Constant(); constant {
		return body, true, nil
	}
	f.built, err = f.builder.AppendBody(f.built[:0], f.values, message)
	f.Request.Body = f.built
	return f.built, false, err
}

// Keeps reports whether the response is needed whole, to be checked or shown.
func (f *Pending) Keeps() bool { return f.builder.NeedsResponse() }

// Quote returns the start of a server's text on one line, without credentials.
func (f *Pending) Quote(text []byte) string { return f.builder.Quote(text, &f.Request) }

// Inspect shows and checks a response. It returns nil if the checks hold.
func (f *Pending) Inspect(response []byte) *protocol.Outcome { return f.inspect(response, response) }

func (f *Pending) inspect(response, shown []byte) *protocol.Outcome {
	f.builder.Show(shown)
	return f.builder.Check(response, f.values, &f.Request)
}

// Judge returns the outcome for a status, and for the server's words if it gave any. Only that of
// a failure is the caller's to change.
func (f *Pending) Judge(status string, text []byte) *protocol.Outcome {
	f.builder.ShowField(":status", status)
	expected := f.builder.ExpectStatus
	if status == OK && expected == nil {
		return success
	}
	outcome := &protocol.Outcome{Status: status}
	if slices.ContainsFunc(expected, func(e string) bool { return strings.EqualFold(e, status) }) {
		return outcome
	}
	outcome.Error = status + f.builder.Expectation()
	if len(text) > 0 {
		outcome.Error += ": " + f.Quote(text)
		outcome.Response = f.builder.Sample(text, &f.Request)
	}
	return outcome
}

// Repeated returns the outcome of the latest failure of this kind of call if the server's text is
// the same, and else describe's.
func (f *Pending) Repeated(text []byte, describe func() *protocol.Outcome) *protocol.Outcome {
	return f.builder.LastFailure.Outcome(0, text, describe)
}

// Accept returns the outcome of a response that reports no failure. Unless Keeps, response is not read.
func (f *Pending) Accept(response []byte) *protocol.Outcome {
	return f.AcceptShowing(response, response)
}

// AcceptShowing is Accept for a response that a transcript gets in another form than the checks do.
func (f *Pending) AcceptShowing(response, shown []byte) *protocol.Outcome {
	outcome := f.Judge(OK, nil)
	if !f.Keeps() {
		return outcome
	}
	if failure := f.inspect(response, shown); failure != nil && outcome.Error == "" {
		return failure
	}
	return outcome
}
