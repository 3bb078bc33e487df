// Package handler is the work that every stack does between decoding a request and encoding its
// reply.
//
// It takes a record in whatever type the stack's codec decodes into. Converting to one common type
// would charge some stacks for a copy that others are spared.
package handler

// Readable is a record in one codec's own type.
type Readable interface {
	// Sum adds every field to sum, in the order in which [Record] declares them.
	Sum(sum Checksum) Checksum
}

// Plain is a request in plain Go types: an [*EchoMessage] or a [*Record].
type Plain interface {
	// Answer returns the reply to encode.
	Answer() any
}

// Echo answers the echo call.
func Echo(message string) string { return message }

// Read answers the record call: it reads every field, and returns the checksum for the reply.
func Read(record Readable) uint32 { return uint32(record.Sum(fnvOffset)) }
