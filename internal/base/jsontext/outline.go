package jsontext

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Outline is a JSON text and some of its scalars, each with a note. The texts that one template makes mostly differ only
// in a few scalars, so whoever has converted one of them need convert only those in the next.
type Outline[Note any] struct {
	text    []byte
	leaves  []Leaf[Note] // in the order of the text
	changes []Change[Note]
}

// Leaf is a scalar of an outline.
type Leaf[Note any] struct {
	// Value comes from gjson.Parse of the whole text.
	Value gjson.Result
	Note  Note
}

// Change is the value that stands in a leaf's place in another text.
type Change[Note any] struct {
	*Leaf[Note]
	To gjson.Result
}

// NewOutline copies text, which must be valid JSON, and takes over its leaves.
func NewOutline[Note any](text []byte, leaves []Leaf[Note]) *Outline[Note] {
	slices.SortFunc(leaves, func(a, b Leaf[Note]) int { return cmp.Compare(a.Value.Index, b.Value.Index) })
	return &Outline[Note]{text: bytes.Clone(text), leaves: leaves}
}

// Changes returns the leaves that are different in text, until it is next called. It returns false unless all else is
// the same, byte for byte, and each new value is a valid scalar other than null.
func (o *Outline[Note]) Changes(text []byte) (_ []Change[Note], ok bool) {
	o.changes = o.changes[:0]
	leaves, done := o.leaves, 0 // text is what follows o.text[:done]
	for {
		same := commonPrefix(o.text[done:], text)
		if same == len(text) && done+same == len(o.text) {
			return o.changes, true
		}
		// A number that has grown differs only after its end.
		i, _ := slices.BinarySearchFunc(leaves, done+same, func(l Leaf[Note], at int) int { return cmp.Compare(l.end(), at) })
		if i == len(leaves) || leaves[i].Value.Index > done+same {
			return nil, false
		}
		leaf := &leaves[i]
		text = text[leaf.Value.Index-done:]
		token := text[:scalarLength(text)]
		if !gjson.ValidBytes(token) || !utf8.Valid(token) || string(token) == "null" {
			return nil, false
		}
		o.changes = append(o.changes, Change[Note]{leaf, gjson.ParseBytes(token)})
		leaves = leaves[i+1:]
		done = leaf.end()
		text = text[len(token):]
	}
}

func (l *Leaf[Note]) end() int { return l.Value.Index + len(l.Value.Raw) }

func commonPrefix(a, b []byte) (n int) {
	const word = 8
	limit := min(len(a), len(b))
	for n+word <= limit && binary.LittleEndian.Uint64(a[n:]) == binary.LittleEndian.Uint64(b[n:]) {
		n += word
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

// scalarLength returns where the scalar at the start of text must end, if it is one.
func scalarLength(text []byte) int {
	if len(text) == 0 || text[0] != '"' {
		return len(text) - len(bytes.TrimLeft(text, "0123456789+-.Eaeflnrstu"))
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return 0
}
