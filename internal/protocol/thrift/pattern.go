package thrift

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"rpclab/internal/base/jsontext"
	"rpclab/internal/payload/thriftschema"
)

// pattern is the first request of a kind of call. No codec gives the size of a struct, so a request whose data differs
// only in scalars is the same bytes, with those encoded anew.
type pattern struct {
	outline *jsontext.Outline[slot]
	message []byte
	head    int // its length
}

// slot is where a scalar is in a pattern's message.
type slot struct {
	thriftschema.Scalar
	end  int
	size int // 0 until it is needed
}

// encodeFirst encodes a request in full, and keeps it as the pattern of its kind.
func (w *writer) encodeFirst(k *kind, data []byte) (message []byte, head int, err error) {
	var leaves []jsontext.Leaf[slot]
	message, head, err = w.encode(k, data, func(value gjson.Result, s thriftschema.Scalar) {
		_ = w.out.Flush(background)
		leaves = append(leaves, jsontext.Leaf[slot]{Value: value, Note: slot{Scalar: s, end: w.buffer.Len()}})
	})
	if err == nil {
		w.patterns[k] = &pattern{outline: jsontext.NewOutline(data, leaves), message: slices.Clone(message), head: head}
	}
	return message, head, err
}

// follow returns the request for data, or false if that does not fit the pattern.
func (w *writer) follow(p *pattern, data []byte) (_ []byte, ok bool) {
	changes, ok := p.outline.Changes(data)
	if !ok {
		return nil, false
	}
	// Fields are written in the schema's order, not in the data's.
	slices.SortFunc(changes, func(a, b jsontext.Change[slot]) int { return cmp.Compare(a.Note.end, b.Note.end) })
	w.spliced = w.spliced[:0]
	done := 0
	for _, change := range changes {
		s := &change.Note
		if s.size == 0 {
			s.size = len(w.scalar(s, change.Value))
		}
		encoded := w.scalar(s, change.To)
		if encoded == nil {
			return nil, false
		}
		w.spliced = append(append(w.spliced, p.message[done:s.end-s.size]...), encoded...)
		done = s.end
	}
	w.spliced = append(w.spliced, p.message[done:]...)
	return w.spliced, true
}

// scalar returns a value as it is encoded on its own, or nil if it does not suit its slot.
func (w *writer) scalar(s *slot, value gjson.Result) []byte {
	w.buffer.Reset()
	if s.Write(w.alone, value) != nil {
		return nil
	}
	_ = w.alone.Flush(background)
	return w.buffer.Bytes()
}
