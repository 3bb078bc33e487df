// Package payload turns the templates of a request into the bytes of each call.
//
// Templates are Go's, compiled once. What they insert is escaped for where it lands, and what is
// random depends only on the seed and the call, never on the worker. Rendering takes no lock, and
// a template of text and plain actions runs without reflection or allocation.
package payload

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"rpclab/internal/base/spell"
	"rpclab/internal/engine/pace"
	"rpclab/internal/payload/feed"
)

// ErrExhausted says that a feed whose order is "once" has no row left.
var ErrExhausted = errors.New("every row has been used once")

// A Feed is a table and the order in which calls take its rows.
type Feed struct {
	Table *feed.Table
	Order string // "sequential" (the default; it wraps), "random" or "once"
}

var orders = []string{"sequential", "random", "once"}

// A Source holds what the calls of one trial share: the seed, the counter, the position in each
// feed and the files being re-read. It is safe for concurrent use.
type Source struct {
	seed  uint64
	share pace.Share
	feeds []*cursor // by name
	files fileWatcher
	calls counter
}

// A counter has a cache line to itself, so that workers that add to it do not slow down those that
// read its neighbours.
type counter struct {
	_ [64]byte
	n atomic.Int64
	_ [56]byte
}

// next returns 0, then 1, and so on.
func (c *counter) next() int64 { return c.n.Add(1) - 1 }

// A cursor is a trial's position in a feed.
type cursor struct {
	Feed
	name  string
	index int    // in Source.feeds and Values.rows
	key   uint64 // of its random rows
	taken counter
}

// NewSource returns the source of one trial. Close it when the trial ends.
func NewSource(seed uint64, feeds map[string]Feed) *Source {
	s := &Source{seed: seed}
	for i, name := range slices.Sorted(maps.Keys(feeds)) {
		s.feeds = append(s.feeds, &cursor{Feed: feeds[name], name: name, index: i, key: s.key("feed " + name)})
	}
	return s
}

// Divide narrows a source that is not in use yet to a share's call numbers and rows, which no other
// share has. Random values follow from a call's number, so they differ between shares too.
func (s *Source) Divide(share pace.Share) { s.share = share }

// Close ends the re-reading of files. Templates keep the last values read.
func (s *Source) Close() { s.files.close() }

// Secrets returns every value that {{file}} has read.
func (s *Source) Secrets() []string { return s.files.values() }

func (s *Source) checkFeeds() error {
	for _, f := range s.feeds {
		if Fold(f.name) == SavedGroup {
			return fmt.Errorf("a feed cannot be named %q, which templates use for saved values", f.name)
		}
		if f.Order != "" && !slices.Contains(orders, f.Order) {
			return fmt.Errorf("feed %q: unknown order %.60q%s", f.name, f.Order, spell.Hint(f.Order, orders))
		}
	}
	return nil
}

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
	Saved    []string // the names that earlier calls of its chain or flow save
	Users    bool     // its Values are a virtual user's
	Cookies  bool     // they have a jar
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

// Texts returns the constant texts of a template that has one value between each two of them, or nil for any other part.
// Do not modify them.
func (p Part) Texts() (texts [][]byte) {
	if p.program == nil {
		return nil
	}
	for _, step := range p.program.steps {
		texts = append(texts, step.text)
	}
	return texts
}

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
	if r.Path, err = r.compile(&spec, "path", []byte(spec.Path), inPath, largestLine); err != nil {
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
	place := map[BodyKind]place{JSON: inJSON, Form: inForm, Text: inText}[spec.BodyKind]
	if r.Body, err = r.compile(&spec, "body", spec.Body, place, largestBody); err != nil {
		return nil, err
	}
	return r, nil
}
