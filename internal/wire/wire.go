// Package wire is what the protocols on top of HTTP have in common with the transports in h1 and h2.
//
// A transport frames requests and responses, and keeps its connection's rules. It judges nothing:
// what a response means is up to the protocol's Exchange.
package wire

import (
	"errors"
	"net/textproto"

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
	if f.Spelling != "" {
		return f.Spelling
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
	Head   *Head
	Path   string  // used if Head has none
	Fields []Field // after Head's
	Body   []byte
	// Open leaves the request open for the messages of a StreamExchange.
	Open bool
	// WantsFields is false if the exchange needs none of the response's fields but Content-Encoding and
	// Location, which it always gets. The others cost HTTP/1.1 a copy.
	WantsFields bool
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
func Unbuilt(err error) *protocol.Outcome {
	sign := protocol.BadData
	if errors.Is(err, ErrOutOfData) {
		sign = protocol.OutOfData
	}
	return &protocol.Outcome{Status: "bad-data", Error: err.Error(), Sign: sign}
}
