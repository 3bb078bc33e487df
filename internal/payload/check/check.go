// Package check judges a response by its content, and picks out the values that later calls need.
//
// Numbers compare exactly, never through a float. A failure's text is fixed when the checks are
// compiled, so failures can be counted by it and it cannot carry anything from a response.
package check

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// longestQuoted bounds, in bytes, an expected text that a failure repeats.
const longestQuoted = 60

const notJSON = "the response is not JSON"

// Checks are the checks and saves of one call. They are safe for concurrent use.
type Checks struct {
	texts  []text
	fields []field
	saves  []save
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

type save struct {
	name    string
	path    path
	missing string
}

// Compile prepares the texts that a response must contain, its fields ("path=value", or "path" for one
// that must exist and not be null) and the values to save (name to path). It returns nil if there
// is nothing to do.
func Compile(texts, fields []string, saves map[string]string) (*Checks, error) {
	if len(texts)+len(fields)+len(saves) == 0 {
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
	for _, name := range slices.Sorted(maps.Keys(saves)) {
		written := strings.TrimSpace(saves[name])
		path, rest, err := parsePath(written)
		if err == nil && rest != "" {
			err = badPath(written)
		}
		if err != nil {
			return nil, fmt.Errorf("save %.60q: %w", name, err)
		}
		c.saves = append(c.saves, save{name, path, fmt.Sprintf("the response has no %.100q to save", written)})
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

// Apply checks a response's body, and returns "" or the first failure. It calls save with each value to
// save, as JSON, until one is missing or null. Nil Checks pass everything.
func (c *Checks) Apply(response []byte, save func(name string, json []byte)) (failure string) {
	if c == nil {
		return ""
	}
	for _, t := range c.texts {
		if !bytes.Contains(response, t.want) {
			return t.missing
		}
	}
	if len(c.fields)+len(c.saves) == 0 {
		return ""
	}
	// gjson finds fields in broken JSON too, and its own validator has no bound on depth.
	response = bytes.TrimPrefix(response, []byte("\ufeff"))
	if !json.Valid(response) {
		return notJSON
	}
	root := gjson.ParseBytes(bytes.TrimSpace(response))
	for _, f := range c.fields {
		switch got := f.path.find(root); {
		case !got.Exists():
			return f.missing
		case f.want == nil && got.Type == gjson.Null, f.want != nil && !f.want.matches(got):
			return f.differs
		}
	}
	for _, s := range c.saves {
		got := s.path.find(root)
		if got.Type == gjson.Null {
			return s.missing
		}
		if save != nil {
			save(s.name, []byte(got.Raw))
		}
	}
	return ""
}
