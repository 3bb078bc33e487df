package protocol

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"syscall"

	"rpclab/result"
)

// Outcome is how a call ended. The engine copies what it keeps.
type Outcome struct {
	// Status is the protocol's name for the ending, or one of result's Status constants.
	Status string
	// Error says what went wrong. It is empty for a success, and only then.
	Error string
	// Response is the start of a failing response, in readable form.
	Response []byte
	// Sign is what the failure says of the set-up, if no call has gone before it.
	Sign Sign
	// Declined marks a success in which the server turned the request down, as the user expected.
	// It alone holds even if the request's body was not delivered.
	Declined bool
	// Coded marks the end of a connection to which the server gave an error code, as it would not to an idle one.
	Coded bool
}

// Sign is evidence that a run is set up wrongly.
type Sign int

// The signs.
const (
	NoSign        Sign = iota
	MaybeTLS           // as a TLS port answers clear text, though other faults look the same
	WrongProtocol      // the server does not speak this protocol to us
	WrongCall          // it does, but has no such call
	BadData            // the request could not be built, so the call was not sent
	OutOfData          // a feed has run out: the call does not count, and the load ends
)

// Fault is a breach of the protocol by the server.
type Fault struct {
	Status string
	Text   string
	Sign   Sign
	Coded  bool
}

// NewFault returns a fault that says nothing of the set-up.
func NewFault(status, text string) *Fault { return &Fault{Status: status, Text: text} }

// Malformed returns the fault of a server that breaks the protocol, or speaks another.
func Malformed(format string, args ...any) error {
	return &Fault{Status: result.StatusMalformed, Text: fmt.Sprintf(format, args...), Sign: WrongProtocol}
}

func (f *Fault) Error() string { return f.Text }

// Outcome returns that of a call which the fault ends.
func (f *Fault) Outcome() *Outcome {
	return &Outcome{Status: f.Status, Error: f.Text, Sign: f.Sign, Coded: f.Coded}
}

// Broken returns the outcome of a call whose connection ended. begun says whether any of its response had come.
func Broken(cause error, begun bool) *Outcome {
	var fault *Fault
	var network *net.OpError
	var record tls.RecordHeaderError
	closed := errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF)
	switch {
	case errors.As(cause, &fault):
		return fault.Outcome()
	case closed && begun:
		return &Outcome{Status: result.StatusTruncated, Error: "the server closed the connection in the middle of a response"}
	case closed:
		return &Outcome{Status: result.StatusClosed, Error: "the server closed the connection without a response", Sign: MaybeTLS}
	case errors.Is(cause, syscall.ECONNRESET), errors.Is(cause, syscall.EPIPE):
		return &Outcome{Status: result.StatusReset, Error: "the server reset the connection", Sign: MaybeTLS}
	case errors.As(cause, &network) && network.Op == "remote error", errors.As(cause, &record):
		// In TLS 1.3 a server rejects the client's certificate only after the handshake.
		return &Outcome{Status: result.StatusTLS, Error: cause.Error(), Sign: WrongProtocol}
	case network != nil:
		cause = network.Err // without the ports, which would make every text distinct
	}
	return &Outcome{Status: result.StatusReset, Error: cause.Error()}
}

// NothingToCheck is the outcome of a stream that has checks, and ended without a message.
var NothingToCheck = &Outcome{Status: result.StatusCheck, Error: "the stream had no message to check"}

// Undelivered returns the failure of a call that was answered with that success, and whose body
// the server did not take.
func Undelivered(answer *Outcome) *Outcome {
	return &Outcome{
		Status: result.StatusUndelivered,
		Error:  fmt.Sprintf("the server answered %s without taking the whole of the request's body", answer.Status),
	}
}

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

// Redirected is the outcome with which a call goes on to its Hop. The engine starts it again there,
// with the same values and the same deadline, and counts it once.
var Redirected = &Outcome{Status: "redirected", Declined: true}

// Hop is where redirects have taken a call.
type Hop struct {
	// Origin is the *dial.Origin of another server than the target, or else nil.
	Origin any

	// The rest is the protocol's.
	URL    *url.URL
	Method string
	// Count is the number of redirects so far.
	Count int
	// DropsBody and DropsCredentials stay true once a redirect has made them so.
	DropsBody, DropsCredentials bool
}
