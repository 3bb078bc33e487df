// Package api is the service that every stack serves: its calls, its messages and their schemas.
//
// A record is read in whatever type the stack's codec decodes into. Converting to one common type
// would charge some stacks for a copy that others are spared.
package api

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"time"
)

// The calls. Every Go stack answers the first two.
const (
	CallRecord       = "record"
	CallEcho         = "echo"
	CallServerStream = "server-stream"
	CallClientStream = "client-stream"
	CallBidiStream   = "bidi-stream"
	// CallDownload returns bytes for next to no work, so that what is measured is the way to the server.
	CallDownload = "download"
)

// ServerStreamLength is how many responses the server's stream has.
const ServerStreamLength = 10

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

// Checksum shows that a record was read in full, and that two stacks read the same one. It is
// FNV-1a taken a value at a time, since hash/fnv would need each field copied into bytes, and the
// handler should cost little beside the codec. 32 bits fit a number in every codec.
type Checksum uint32

const (
	fnvOffset Checksum = 2166136261
	fnvPrime  Checksum = 16777619
)

func (c Checksum) add(word uint32) Checksum { return (c ^ Checksum(word)) * fnvPrime }

func (c Checksum) Int(n int64) Checksum { return c.add(uint32(n)).add(uint32(n >> 32)) }

// Time adds an instant, whatever its zone.
func (c Checksum) Time(t time.Time) Checksum { return c.Int(t.Unix()).add(uint32(t.Nanosecond())) }

// Text adds every byte of a string, and its length.
func (c Checksum) Text(text string) Checksum { return addText(c, text) }

// Bytes is [Checksum.Text] for a codec that reads strings in place.
func (c Checksum) Bytes(text []byte) Checksum { return addText(c, text) }

func addText[T string | []byte](c Checksum, text T) Checksum {
	for i := range len(text) {
		c = c.add(uint32(text[i]))
	}
	return c.add(uint32(len(text)))
}

// Map adds every entry, in a way that does not depend on their order.
func (c Checksum) Map(entries map[string]string) Checksum {
	var total Checksum
	for key, value := range entries {
		total += Entry(key, value)
	}
	return c.Entries(total)
}

// Entries is [Checksum.Map] for a codec that has no maps. total is the sum of each [Entry].
func (c Checksum) Entries(total Checksum) Checksum { return c.add(uint32(total)) }

// Entry returns the checksum of one entry of a map.
func Entry[T string | []byte](key, value T) Checksum { return addText(addText(fnvOffset, key), value) }

// TokenAudience is the audience of the token that the setting jwt asks for.
const TokenAudience = "rpclab-stack"

// TokenKey is the same in every rpclab, so that a generator can sign what any stack accepts. The check
// is there for its cost, and keeps nobody out.
func TokenKey() *ecdsa.PrivateKey {
	scalar := sha256.Sum256([]byte(TokenAudience))
	key, _ := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar[:]) // this one is in the curve's range
	return key
}
