// Package thriftschema converts between JSON and Thrift values, by a schema that is loaded at run time.
//
// The thrift compiler parses the IDL, and this package reads that compiler's JSON dump. It
// knows no wire format, as it writes through apache/thrift's protocols and reads through thriftwire. Integers
// never pass through a float, and an error names a place in the data without repeating its value.
package thriftschema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"

	"rpclab/internal/base/spell"
)

// maxDepth bounds nesting, in data and in responses. It is the limit of Thrift's own libraries.
const maxDepth = thrift.DEFAULT_RECURSION_DEPTH

// Schema is the services of an IDL file and of those that it includes. It never changes.
type Schema struct {
	// Services begins with those of the file itself.
	Services []*Service

	programs []*program // that of the file itself first
}

// Service is a service with its methods, inherited ones last.
type Service struct {
	Name    string
	Methods []*Method
}

// Method is a function of a service.
type Method struct {
	Name   string
	Oneway bool

	arguments *valueType
	// result has the returned value as field 0, unless there is none, and a field for each exception.
	result *valueType
}

// valueType is a type with its typedefs resolved.
type valueType struct {
	name string
	wire thrift.TType

	binary    bool       // a string of any bytes
	key, elem *valueType // a map's values are its elements
	fields    []field
	union     bool
	numbers   map[string]int32 // an enum's members
	names     map[int32]string
}

type field struct {
	id                 int16
	name               string
	typ                *valueType
	required, optional bool   // a field may be neither
	preset             string // its default, as the dump writes it; empty if it has none
}

// Service finds a service by its name.
func (s *Schema) Service(name string) (*Service, error) {
	var names []string
	for _, service := range s.Services {
		names = append(names, service.Name)
		if service.Name == name {
			return service, nil
		}
	}
	return nil, fmt.Errorf("the schema has no service %.100q%s", name, spell.Hint(name, names))
}

// Method finds a method by its name.
func (s *Service) Method(name string) (*Method, error) {
	var names []string
	for _, method := range s.Methods {
		names = append(names, method.Name)
		if method.Name == name {
			return method, nil
		}
	}
	return nil, fmt.Errorf("%s has no method %.100q%s", s.Name, name, spell.Hint(name, names))
}

// Returns names the type of the method's result.
func (m *Method) Returns() string {
	if value := m.result.field(0); value != nil {
		return value.typ.name
	}
	return "void"
}

// Exceptions names the exceptions that the method declares.
func (m *Method) Exceptions() (names []string) {
	for _, f := range m.result.fields {
		if f.id != 0 {
			names = append(names, f.typ.name)
		}
	}
	return names
}

// field returns nil if a struct has no field with that id.
func (t *valueType) field(id int16) *field {
	if i := int(id) - 1; 0 <= i && i < len(t.fields) && t.fields[i].id == id { // most are numbered from 1
		return &t.fields[i]
	}
	if i := slices.IndexFunc(t.fields, func(f field) bool { return f.id == id }); i >= 0 {
		return &t.fields[i]
	}
	return nil
}

// scalar reports whether a value can be written as the name of an object's member.
func (t *valueType) scalar() bool { return t.wire != thrift.STRUCT && t.elem == nil }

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
