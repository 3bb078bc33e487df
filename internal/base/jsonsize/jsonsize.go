// Package jsonsize works out the memory that decoding some JSON would take, since the three bytes of "{}," can ask
// for thousands. It reads a block at a time, and leaves the syntax to encoding/json.
package jsonsize

import (
	"bytes"
	"cmp"
	"errors"
	"io"
)

const (
	// maxDepth is encoding/json's.
	maxDepth = 10_000
	// maxKeySize is above that of any field's quoted name, even if all of it is escaped.
	maxKeySize = 256
	blockSize  = 64 << 10
)

// Allowed returns how many bytes the values of a file may take. For their text, the trials of imported benchmarks take
// the most: 7 times, or 12 once jq -c has taken their indentation. Of rpclab's own trials, the idlest take 2.5 times.
func Allowed(fileSize int64) int64 {
	return max(min(32<<20+12*fileSize, 1<<30), 3*fileSize)
}

// ErrHollow refuses a file whose values would take more than is allowed.
var ErrHollow = errors.New("its values are so many and so empty that they are past the limit on memory for a file of its size")

// Stretch is some of a file's bytes.
type Stretch struct{ From, To int64 }

// Survey is what a file holds, as far as it can be JSON.
type Survey struct {
	Memory int64 // in bytes, without the text of strings
	// Marked are the values of the marked type. One that never closes is empty.
	Marked []Stretch
}

// Check refuses a text that is hollow as a T.
func Check[T any](text []byte) error {
	_, err := ShapeOf[T](nil).Survey(bytes.NewReader(text), int64(len(text)))
	return err
}

// Survey reads a file of that size, and stops as soon as it is found to be hollow.
func (s *Shape) Survey(file io.ReaderAt, size int64) (Survey, error) {
	scan := scanner{open: []container{{shape: ignored, member: s}}}
	buffer := make([]byte, min(size, blockSize))
	for offset := int64(0); offset < size; offset += blockSize {
		block := buffer[:min(size-offset, blockSize)]
		if n, err := file.ReadAt(block, offset); n < len(block) {
			return Survey{}, err
		}
		more := scan.scan(block, offset)
		if scan.Memory > Allowed(size) {
			return Survey{}, ErrHollow
		}
		if !more {
			break
		}
	}
	return scan.Survey, nil
}

type scanner struct {
	Survey
	open     []container
	inString bool
	escaped  bool   // the byte before was a backslash that escapes
	key      []byte // the start of the last string, with its quotes
}

// container is an object or a list that has not closed.
type container struct {
	shape, member *Shape // its own, and that of the value being read
	isList        bool
}

// scan takes the block at that offset. It returns false at what cannot be JSON.
func (s *scanner) scan(block []byte, offset int64) bool {
	for i := 0; i < len(block); i++ {
		if s.inString {
			i += s.scanString(block[i:]) - 1
			continue
		}
		for block[i] == ' ' && i+1 < len(block) { // most of a file
			i++
		}
		in := &s.open[len(s.open)-1]
		switch c := block[i]; c {
		case '"':
			s.inString = true
			s.key = append(s.key[:0], c)
		case ':':
			if in.member == nil {
				s.Memory += in.shape.tableSize
			}
			in.member = in.shape.memberNamed(s.key)
			s.Memory += in.member.size
		case ',':
			if in.isList {
				s.Memory += in.member.size
			}
		case '{', '[':
			if len(s.open) > maxDepth {
				return false
			}
			s.enter(cmp.Or(in.member, ignored), c == '[', offset+int64(i))
		case '}', ']':
			if len(s.open) == 1 {
				return false
			}
			if in.shape.isMarked {
				s.Marked[len(s.Marked)-1].To = offset + int64(i) + 1
			}
			s.open = s.open[:len(s.open)-1]
		}
	}
	return true
}

// scanString returns how much of the text belongs to the string that is open.
func (s *scanner) scanString(text []byte) (length int) {
	for length < len(text) && s.inString {
		c := text[length]
		s.inString = c != '"' || s.escaped
		s.escaped = c == '\\' && !s.escaped
		length++
	}
	s.key = append(s.key, text[:min(length, maxKeySize-len(s.key))]...)
	return length
}

func (s *scanner) enter(value *Shape, isList bool, offset int64) {
	opened := container{shape: value, isList: isList}
	if isList {
		opened.member = cmp.Or(value.item, ignored)
		s.Memory += opened.member.size
	}
	if value.isMarked {
		s.Marked = append(s.Marked, Stretch{offset, offset})
	}
	s.open = append(s.open, opened)
}
