package result

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"strings"
)

// Encode writes r as indented JSON. It holds one interval's text at a time, since the series are
// most of a file, and a long run should need no more memory than a short one.
func (r *Result) Encode(w io.Writer) error {
	e := newEncoder(w)
	outline := *r
	outline.Trials = []Trial{}
	outline.Scenario = orEmpty(r.Scenario)
	e.withList(&outline, 0, "trials", 1, len(r.Trials), func(i int) {
		if r.Trials[i].Imported() {
			e.write(e.marshal(r.Trials[i].sparse(), 2))
			return
		}
		intervals := r.Trials[i].Series.Intervals
		e.withList(r.Trials[i].outline(), 2, "intervals", 4, len(intervals), func(j int) {
			e.write(e.marshal(&intervals[j], 5))
		})
	})
	e.write([]byte("\n"))
	return cmp.Or(e.err, e.out.Flush())
}

// outline returns t without its intervals, and with no list or map that would be written as null.
func (t Trial) outline() *Trial {
	t.Series.Intervals = []Interval{}
	t.Warnings = append([]Warning{}, t.Warnings...)
	t.Settings = orEmpty(t.Settings)
	t.Statuses = orEmpty(t.Statuses)
	t.Errors = orEmpty(t.Errors)
	t.Addresses = orEmpty(t.Addresses)
	return &t
}

// encoder writes indented JSON a piece at a time. Depths count levels of indentation.
type encoder struct {
	out  *bufio.Writer
	json *json.Encoder // into text
	text bytes.Buffer
	err  error // the first; nothing is written after it
}

func newEncoder(w io.Writer) *encoder {
	e := &encoder{out: bufio.NewWriter(w)}
	e.json = json.NewEncoder(&e.text)
	e.json.SetEscapeHTML(false)
	return e
}

func (e *encoder) write(text []byte) {
	if e.err == nil {
		_, e.err = e.out.Write(text)
	}
}

func indent(depth int) string { return strings.Repeat("  ", depth) }

// marshal returns value's text, which is valid until the next call.
func (e *encoder) marshal(value any, depth int) []byte {
	e.text.Reset()
	e.json.SetIndent(indent(depth), indent(1))
	if e.err == nil {
		e.err = e.json.Encode(value)
	}
	return bytes.TrimSpace(e.text.Bytes())
}

// withList writes outline, and fills its empty list under key with the n items that item writes.
func (e *encoder) withList(outline any, depth int, key string, keyDepth, n int, item func(int)) {
	// No JSON string holds a raw line break, so only a key at that depth can match.
	opening := "\n" + indent(keyDepth) + `"` + key + `": [`
	before, after, _ := strings.Cut(string(e.marshal(outline, depth)), opening)
	e.write([]byte(before + opening))
	for i := range n {
		e.write([]byte("\n" + indent(keyDepth+1)))
		item(i)
		if i < n-1 {
			e.write([]byte(","))
		} else {
			e.write([]byte("\n" + indent(keyDepth)))
		}
	}
	e.write([]byte(after))
}
