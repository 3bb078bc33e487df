package protocol

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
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
