package payload

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
)

// Limits on one rendered part, in bytes.
const (
	largestBody = 64 << 20
	largestLine = 1 << 20 // a path or a header's value
)

// A BodyKind says how the values inserted in a body are escaped.
type BodyKind int

const (
	JSON   BodyKind = iota
	Form            // application/x-www-form-urlencoded
	Text            // nothing is escaped
	Binary          // never a template
)

// A Field is a header. Only its value is a template.
type Field struct{ Name, Value string }

// A Spec is a request as the user wrote it.
type Spec struct {
	Path     string // with its query
	Header   []Field
	Body     []byte
	BodyKind BodyKind
	Dir      string   // the base of the paths in {{file}}
	Saved    []string // the names that earlier calls of its chain save
	Literal  bool     // nothing is a template
	Ghz      *GhzCall // selects ghz's dialect
}

// A Request is a compiled Spec. Workers share it, and render it with a Renderer each.
type Request struct {
	Path   Part
	Header []HeaderPart
	Body   Part

	source    *Source
	feeds     []*cursor // those that it uses
	ghz       bool
	usesTime  bool
	templates int // how many of its parts vary
	renderers atomic.Int64
}

// A HeaderPart is a header's name and its compiled value.
type HeaderPart struct {
	Name string
	Part
}

// A Part is a path, a header's value or a body. The zero Part is empty.
type Part struct {
	text    []byte
	program *program // nil if the part is constant
}

// Constant returns the text of a part that is the same in every call. Do not modify it.
func (p Part) Constant() (text []byte, ok bool) { return p.text, p.program == nil }

// UsesSaved reports whether the part needs a value from an earlier response. A preview has only a
// stand-in for that value, so a fault in the part's preview proves nothing.
func (p Part) UsesSaved() bool { return p.program != nil && p.program.usesSaved }

// Varies reports whether any part differs between calls.
func (r *Request) Varies() bool { return r.templates > 0 }

// Compile parses a request's templates, checks every name in them and reads their files.
func (s *Source) Compile(spec Spec) (*Request, error) {
	if err := s.checkFeeds(); err != nil {
		return nil, err
	}
	r := &Request{source: s, ghz: spec.Ghz != nil}
	var err error
	if r.Path, err = r.compile(&spec, "path", []byte(spec.Path), inURL, largestLine); err != nil {
		return nil, err
	}
	repeats := map[string]int{}
	for _, field := range spec.Header {
		// The name is the key of the part's randomness, so no two parts may share one.
		name := "header " + strings.ToLower(field.Name)
		repeats[name]++
		if repeats[name] > 1 {
			name = fmt.Sprintf("%s (%d)", name, repeats[name])
		}
		part, err := r.compile(&spec, name, []byte(field.Value), inHeader, largestLine)
		if err != nil {
			return nil, err
		}
		part.text = bytes.Trim(part.text, " \t\r\n")
		if slices.ContainsFunc(part.text, isControl) {
			return nil, fmt.Errorf("header %.60q has a line break or another control character in its value", field.Name)
		}
		r.Header = append(r.Header, HeaderPart{field.Name, part})
	}
	if spec.BodyKind == Binary {
		r.Body = Part{text: spec.Body}
		return r, nil
	}
	place := map[BodyKind]place{JSON: inJSON, Form: inURL, Text: inText}[spec.BodyKind]
	if r.Body, err = r.compile(&spec, "body", spec.Body, place, largestBody); err != nil {
		return nil, err
	}
	return r, nil
}
