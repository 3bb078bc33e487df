package thriftschema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"
)

const (
	sampleUUID = `"00000000-0000-0000-0000-000000000000"`
	// sampleFields is how many fields a sample shows before it keeps to those that are required.
	sampleFields = 200
)

// Sample returns arguments that the method takes, as JSON on one line.
func (m *Method) Sample() string { return new(sampler).value(m.arguments) }

type sampler struct {
	open   []*valueType // the structs around the value in hand
	fields int
}

// stops reports whether to leave out a value that may be left out.
func (s *sampler) stops(t *valueType) bool {
	return s.fields >= sampleFields || slices.Contains(s.open, t)
}

func (s *sampler) value(t *valueType) string {
	switch {
	case t.wire == thrift.STRUCT:
		return s.structure(t)
	case t.wire == thrift.MAP && t.key.scalar() && s.stops(t.elem):
		return "{}"
	case t.wire == thrift.MAP && t.key.scalar():
		return fmt.Sprintf(`{"%s": %s}`, strings.Trim(s.value(t.key), `"`), s.value(t.elem))
	case t.elem != nil && (s.stops(t.elem) || s.stops(t.key)):
		return "[]"
	case t.wire == thrift.MAP:
		return fmt.Sprintf("[[%s, %s]]", s.value(t.key), s.value(t.elem))
	case t.elem != nil:
		return "[" + s.value(t.elem) + "]"
	case len(t.names) > 0:
		return `"` + t.names[slices.Min(slices.Collect(maps.Keys(t.names)))] + `"`
	case t.binary:
		return `"AA=="`
	case t.wire == thrift.STRING:
		return `"text"`
	case t.wire == thrift.UUID:
		return sampleUUID
	case t.wire == thrift.BOOL:
		return "false"
	}
	return "0"
}

func (s *sampler) structure(t *valueType) string {
	if slices.Contains(s.open, t) { // it requires itself, so no value would do
		return "{}"
	}
	s.open = append(s.open, t)
	var members []string
	for _, f := range t.fields {
		if t.union && (members != nil || slices.Contains(s.open, f.typ)) || !t.union && !f.required && s.stops(f.typ) {
			continue
		}
		s.fields++
		members = append(members, fmt.Sprintf("%q: %s", f.name, s.value(f.typ)))
	}
	s.open = s.open[:len(s.open)-1]
	return "{" + strings.Join(members, ", ") + "}"
}
