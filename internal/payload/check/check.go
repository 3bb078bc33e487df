// Package check judges a response by its content, and picks out the values that later calls need.
//
// Numbers compare exactly, never through a float. A failure's text is fixed when the checks are
// compiled, so failures can be counted by it and it cannot carry anything from a response.
package check

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"rpclab/internal/base/jsontext"
)

// longestQuoted bounds, in bytes, an expected text that a failure repeats.
const longestQuoted = 60

const notJSON = "the response is not JSON"

// Checks are the checks and saves of one call. They are safe for concurrent use.
type Checks struct {
	texts   []text
	fields  []field
	saves   []save
	matches []match
}

type text struct {
	want    []byte
	missing string
}

type field struct {
	path             path
	want             *expectation // nil if any value but null will do
	missing, differs string
}

// Compile prepares the texts that a response must contain, its fields ("path=value", or "path" for one
// that must exist and not be null) and the values to save: by name, their paths and their regular expressions.
// It returns nil if there is nothing to do.
func Compile(texts, fields []string, paths, patterns map[string]string) (*Checks, error) {
	if len(texts)+len(fields)+len(paths)+len(patterns) == 0 {
		return nil, nil
	}
	c := new(Checks)
	for i, want := range texts {
		if want == "" {
			return nil, errors.New("expect-text is empty, so every response would pass")
		}
		missing := fmt.Sprintf("the response lacks the text %q", want)
		if len(want) > longestQuoted {
			missing = fmt.Sprintf("the response lacks expected text %d", i+1)
		}
		c.texts = append(c.texts, text{[]byte(want), missing})
	}
	for _, written := range fields {
		f, err := compileField(written)
		if err != nil {
			return nil, fmt.Errorf("expect-field: %w", err)
		}
		c.fields = append(c.fields, f)
	}
	if err := c.compileSaves(paths, patterns); err != nil {
		return nil, err
	}
	return c, nil
}

func compileField(written string) (field, error) {
	written = strings.TrimSpace(written)
	path, rest, err := parsePath(written)
	if err != nil {
		return field{}, err
	}
	name := fmt.Sprintf("%.100q", strings.TrimSpace(strings.TrimSuffix(written, rest)))
	f := field{path: path, missing: "the response has no field " + name, differs: "field " + name + " is null"}
	if rest == "" {
		return f, nil
	}
	value, ok := strings.CutPrefix(rest, "=")
	if !ok {
		return field{}, fmt.Errorf("only = can follow the path %s, as in items[0].id=7", name)
	}
	f.want = expect(strings.TrimSpace(strings.TrimPrefix(value, "=")))
	f.differs = "field " + name + " has another value than expected"
	return f, nil
}

// ExplainMissing adds to the failure for a missing field what why says of its path, which may be "".
// Call it before the checks are in use.
func (c *Checks) ExplainMissing(why func(path []string) string) {
	if c == nil {
		return
	}
	for i, f := range c.fields {
		c.fields[i].missing += f.path.because(why)
	}
	for i, s := range c.saves {
		c.saves[i].missing += s.path.because(why)
	}
}

// Apply checks a response's body, and returns "" or the first failure. If the checks hold, it passes each value
// to save, which may be nil. Nil Checks pass everything.
func (c *Checks) Apply(response []byte, save Saver) (failure string) {
	if c == nil {
		return ""
	}
	for _, t := range c.texts {
		if !bytes.Contains(response, t.want) {
			return t.missing
		}
	}
	var parsed document
	if c.ReadsJSON() {
		if !jsontext.Valid(withoutMark(response)) { // gjson finds fields in broken JSON too
			return notJSON
		}
		parsed.root = rootOf(response)
	}
	if failure := c.checkFields(&parsed); failure != "" {
		return failure
	}
	return c.save(response, &parsed, save)
}

func (c *Checks) checkFields(response *document) (failure string) {
	for i := range c.fields {
		f := &c.fields[i]
		switch got := response.find(i, f.path); {
		case !got.Exists():
			return f.missing
		case f.want == nil && got.Type == gjson.Null, f.want != nil && !f.want.matches(got):
			return f.differs
		}
	}
	return ""
}

func withoutMark(response []byte) []byte { return bytes.TrimPrefix(response, []byte("\ufeff")) }

// rootOf does not copy the response, so nothing that is found in it may be kept.
func rootOf(response []byte) gjson.Result {
	return gjson.Parse(view(bytes.TrimSpace(withoutMark(response))))
}

func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
