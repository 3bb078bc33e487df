// Package thriftwire reads Thrift's three protocols from bytes as they arrive.
//
// The library's own readers copy each number, and allocate each string, even one that is skipped. That costs as much as a
// server spends on the whole call. These allocate nothing for a value, and believe no size that a message declares.
package thriftwire

import (
	"errors"

	"github.com/apache/thrift/lib/go/thrift"
)

// The faults of a message's size.
var (
	ErrTooLarge = errors.New("it is too large")
	ErrCutShort = errors.New("it ends in the middle")
)

// Reader reads the parts of a message in order. After a fault, which Err keeps, it returns zero values.
// Any bytes that it returns are valid until its next call.
type Reader interface {
	Message() Header
	EndMessage()
	// Field begins a struct's next field, given the id of the one before or 0. At the struct's end the type is STOP.
	Field(first bool, previous int16) (_ thrift.TType, id int16)

	// List begins a list or a set, which every protocol writes alike. Element comes before each of its values.
	List() (element thrift.TType, size int)
	Element()
	EndList()
	// Map begins a map. Key comes before each of its keys, and Value before each of its values.
	Map() (key, value thrift.TType, size int)
	Key(first bool)
	Value()
	EndMap()

	Bool() bool
	// Integer reads a BYTE, an I16, an I32 or an I64.
	Integer(thrift.TType) int64
	Double() float64
	UUID() thrift.Tuuid
	Text() []byte
	Binary() []byte
	// SkipText passes over a string or a binary.
	SkipText()

	Err() error
}

// Header begins a message. Its Name lasts until the next message.
type Header struct {
	Name     []byte
	Type     thrift.TMessageType
	Sequence int32
}

// unpunctuated is for the protocols that have nothing between values.
type unpunctuated struct{}

func (unpunctuated) EndMessage() {}
func (unpunctuated) Element()    {}
func (unpunctuated) EndList()    {}
func (unpunctuated) Key(bool)    {}
func (unpunctuated) Value()      {}
func (unpunctuated) EndMap()     {}

// narrow keeps the bits that an integer's type has, as the library does: some languages write a byte as unsigned.
func narrow(n int64, wire thrift.TType) int64 {
	switch wire {
	case thrift.BYTE:
		return int64(int8(n))
	case thrift.I16:
		return int64(int16(n))
	case thrift.I32:
		return int64(int32(n))
	}
	return n
}
