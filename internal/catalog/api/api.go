// Package api is the service that every stack serves: its calls, its messages and their schemas.
//
// A record is read in whatever type the stack's codec decodes into. Converting to one common type
// would charge some stacks for a copy that others are spared.
package api

// The calls. Every Go stack answers the first two.
const (
	CallRecord       = "record"
	CallEcho         = "echo"
	CallServerStream = "server-stream"
	CallClientStream = "client-stream"
	CallBidiStream   = "bidi-stream"
)

// Unary makes an empty request for each call that is no stream.
var Unary = map[string]func() Plain{
	CallRecord: func() Plain { return new(Record) },
	CallEcho:   func() Plain { return new(EchoMessage) },
}

// Readable is a record in one codec's own type.
type Readable interface {
	// Sum adds every field to sum, in the order in which [Record] declares them.
	Sum(sum Checksum) Checksum
}

// Plain is a request in plain Go types: an [*EchoMessage] or a [*Record].
type Plain interface {
	// Answer returns the response to encode.
	Answer() any
}

// Read answers the record call: it reads every field, and returns the checksum for the response.
func Read(record Readable) uint32 { return uint32(record.Sum(fnvOffset)) }
