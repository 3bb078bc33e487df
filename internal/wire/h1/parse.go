package h1

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
	"rpclab/internal/wire/events"
	"rpclab/result"
)

// headStop goes after each head: the parser takes lines that end in a bare LF only if it sees this too.
const headStop = "\r\n\r\n"

// The parser's content lengths for a head that gives none.
const (
	chunked    = -1
	undeclared = -2
)

var saysClose = regexp.MustCompile(`(?im)^connection:.*\bclose\b`)

// parse makes a whole head the worker's current one.
func (w *worker) parse(head []byte) error {
	err := w.read(head)
	if err != nil || !w.header.IsHTTP11() {
		var usual []byte
		if usual, err = usualForm(head); err == nil {
			err = w.read(usual)
		}
	}
	w.parsed = w.parsed[:0]
	w.listed = false
	if err != nil {
		return malformed("the response's head is malformed", cmp.Or(errors.Unwrap(err), err))
	}
	w.parsed, w.closes = append(w.parsed, head...), w.header.ConnectionClose()
	remember(&w.encoding, w.header.ContentEncoding())
	remember(&w.location, w.header.Peek("Location"))
	w.streams = events.FormatOf(w.header.ContentType()) != events.None
	if w.streams {
		remember(&w.streamType, w.header.ContentType())
	}
	w.timing = append(w.timing[:0], w.header.PeekAll(protocol.TimingField)...)
	// The parser takes a missing length for a close, but a response to HEAD needs none.
	if w.closes && w.header.ContentLength() == undeclared && w.header.IsHTTP11() {
		w.closes = saysClose.Match(head)
	}
	return nil
}

// allFields returns those of the current head. It copies only the names and values that differ from the latest list's.
func (w *worker) allFields() []wire.Field {
	if w.listed {
		return w.fields
	}
	w.fields = w.fields[:0]
	for name, value := range w.header.All() {
		w.fields = slices.Grow(w.fields, 1)[:len(w.fields)+1]
		f := &w.fields[len(w.fields)-1]
		if f.Spelling != string(name) {
			f.Spelling = string(name)
			f.Name = strings.ToLower(f.Spelling)
		}
		remember(&f.Value, value)
	}
	w.listed = true
	return w.fields
}

// remember allocates only for a value that has changed.
func remember(kept *string, value []byte) {
	if *kept != string(value) {
		*kept = string(value)
	}
}

func (w *worker) read(head []byte) error {
	w.parsed = append(append(w.parsed[:0], head...), headStop...)
	w.source.Reset(w.parsed)
	if w.reader.Size() <= len(w.parsed) { // the parser needs the whole head in the buffer
		w.reader = bufio.NewReaderSize(nil, min(2*len(w.parsed), wire.MaxHead+len(headStop)))
	}
	w.reader.Reset(&w.source)
	return w.header.Read(w.reader)
}

// usualForm rewrites the rare heads on which the parser parts from RFC 9112.
func usualForm(head []byte) (usual []byte, _ error) {
	var lengths []string
	for line := range bytes.Lines(head) {
		name, value, _ := strings.Cut(strings.ToLower(string(line)), ":")
		switch {
		case name == "transfer-encoding" && bytes.HasPrefix(head, []byte("HTTP/1.0")): // section 6.1
			return nil, errors.New("HTTP/1.0 has no Transfer-Encoding")
		case name == "trailer": // only a hint, and the parser refuses some names in it
		case name == "content-length": // section 6.3: one length may be repeated
			for length := range strings.SplitSeq(value, ",") {
				length = strings.TrimSpace(length)
				if len(lengths) < 2 && !slices.Contains(lengths, length) {
					lengths = append(lengths, length)
					usual = append(usual, "Content-Length: "+length+"\r\n"...)
				}
			}
		default:
			usual = append(usual, line...)
		}
	}
	if minor, ok := bytes.CutPrefix(usual, []byte("HTTP/1.")); ok && '1' < minor[0] && minor[0] <= '9' {
		minor[0] = '1' // section 2.3: a later minor version is read as the latest that we know
	}
	return usual, nil
}

// malformed gives a parser's reason without the input that it quotes, which may hold cookies.
func malformed(what string, err error) error {
	reason, _, _ := strings.Cut(err.Error(), `"`)
	return protocol.NewFault(result.StatusMalformed, what+": "+strings.TrimRight(reason, ": "))
}
