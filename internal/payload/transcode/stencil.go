package transcode

import (
	"bytes"
	"slices"

	"github.com/tidwall/gjson"

	"rpclab/internal/base/jsontext"
	"rpclab/internal/payload/protoschema"
)

// A Stencil is a request's template in wire form: constant bytes, with holes for the JSON values that vary.
// It is safe for concurrent use.
type Stencil struct {
	root   *layout
	pieces []piece // nil if the whole message is one hole
}

// A piece is constant bytes and then, unless field is nil, a hole or a message that has holes.
type piece struct {
	constant []byte
	field    *field
	inner    []piece // of a message
	from, to position
	// isElement is true if the hole is one element of a list, and not a whole field.
	isElement bool
}

// A position in a rendering is an offset into one of the template's constant texts.
type position struct{ text, offset int }

func (p position) in(ends []int) int {
	if p.text == 0 {
		return p.offset
	}
	return ends[p.text-1] + p.offset
}

// Compile returns the stencil of a template that has a value between each two of the texts.
// Without texts, or where they do not show the message's shape, all of each rendering is encoded afresh.
func Compile(method *protoschema.Method, texts [][]byte) *Stencil {
	s := &Stencil{root: layoutOf(method, method.Desc.Input())}
	// A digit is valid in a string, in a number and as a value of its own.
	outline := bytes.Join(texts, []byte("1"))
	if len(texts) < 2 || !isValid(outline) {
		return s
	}
	c := compiler{starts: []int{0}}
	for i, text := range texts[:len(texts)-1] {
		c.starts = append(c.starts, c.starts[i]+len(text)+1)
	}
	s.pieces = c.message(s.root, gjson.ParseBytes(outline))
	return s
}

func isValid(json []byte) bool { return protoschema.CheckLimits(json) == nil && gjson.ValidBytes(json) }

// A compiler reads the outline of a template.
type compiler struct {
	Encoder
	starts []int // of each text in the outline
}

func (c *compiler) position(offset int) position {
	after, _ := slices.BinarySearch(c.starts, offset+1)
	return position{after - 1, offset - c.starts[after-1]}
}

func (c *compiler) span(json gjson.Result) (from, to position) {
	return c.position(json.Index), c.position(json.Index + len(json.Raw))
}

func (c *compiler) varies(json gjson.Result) bool {
	from, to := c.span(json)
	return from.text != to.text
}

// message returns nil if the message has to be one hole.
func (c *compiler) message(l *layout, json gjson.Result) []piece {
	if l.hasOwnForm || !json.IsObject() {
		return nil
	}
	for name := range json.ForEach {
		if c.varies(name) {
			return nil
		}
	}
	members, ok := c.pushFields(l, &json)
	if !ok {
		return nil
	}
	pieces := []piece{{}}
	for _, m := range members {
		if !m.field.isList || m.field.isPacked || !m.value.IsArray() || !c.varies(m.value) {
			pieces = c.add(pieces, piece{field: m.field}, m.value)
			continue
		}
		for _, element := range m.value.ForEach {
			pieces = c.add(pieces, piece{field: m.field, isElement: true}, element)
		}
	}
	return pieces
}

// add adds a field or an element to the last of the pieces, which has only constant bytes so far.
// A constant that is declined becomes a hole, and so is declined in each rendering.
func (c *compiler) add(pieces []piece, p piece, json gjson.Result) []piece {
	last := &pieces[len(pieces)-1]
	p.constant = last.constant
	c.wire = last.constant
	if !c.varies(json) && c.fill(&p, &json) {
		last.constant = c.wire
		return pieces
	}
	p.from, p.to = c.span(json)
	if f := p.field; f.isMessage && !f.isMap && f.isList == p.isElement {
		p.inner = c.message(f.message(), json)
	}
	*last = p
	return append(pieces, piece{})
}

// Append appends a request in wire form, or declines. If data is a whole rendering of the stencil's template,
// ends may say where each of its values ends.
func (e *Encoder) Append(dst []byte, s *Stencil, data []byte, ends []int) (_ []byte, ok bool) {
	e.wire = dst
	e.members = append(e.members[:0], member{})
	json := &e.members[0].value
	switch {
	case protoschema.CheckLimits(data) != nil:
	case s.pieces != nil && ends != nil:
		ok = e.pieces(s.pieces, asString(data), ends, json)
	case gjson.ValidBytes(data):
		*json = gjson.Parse(asString(data))
		ok = e.message(s.root, json)
	}
	if ok {
		dst = e.wire
	}
	e.wire = nil
	return dst, ok
}

// pieces takes a hole only if it holds one whole JSON value. The rendering then has the shape of the outline, whatever was put in raw.
func (e *Encoder) pieces(pieces []piece, data string, ends []int, json *gjson.Result) bool {
	for i := range pieces {
		p := &pieces[i]
		e.wire = append(e.wire, p.constant...)
		switch {
		case p.inner != nil:
			var start int
			e.wire, start = p.field.begin(e.wire)
			if !e.pieces(p.inner, data, ends, json) {
				return false
			}
			e.wire = p.field.end(e.wire, start)
		case p.field != nil:
			if !parseHole(data[p.from.in(ends):p.to.in(ends)], json) || !e.fill(p, json) {
				return false
			}
		}
	}
	return true
}

// parseHole reads most holes, which are strings without an escape, in one pass.
func parseHole(hole string, json *gjson.Result) (ok bool) {
	if last := len(hole) - 1; last > 0 && hole[0] == '"' && hole[last] == '"' && jsontext.PlainPrefix(hole[1:]) == last-1 {
		*json = gjson.Result{Type: gjson.String, Raw: hole, Str: hole[1:last]}
		return true
	}
	*json = gjson.Parse(hole)
	return gjson.Valid(hole)
}

func (e *Encoder) fill(p *piece, json *gjson.Result) bool {
	if p.isElement {
		return e.value(p.field, json)
	}
	return e.field(p.field, json)
}
