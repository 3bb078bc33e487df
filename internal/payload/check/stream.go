package check

import (
	"bytes"
	"slices"

	"github.com/tidwall/gjson"

	"rpclab/internal/base/jsontext"
	"rpclab/internal/payload/feed"
)

// Stream applies checks to a body that is a stream of messages, as it passes. A text may stand anywhere in
// the body, a field must hold in every message, and a value is saved from the last message that has it.
type Stream struct {
	checks *Checks
	found  []bool // of the texts
	saved  []bool
	tail   []byte // the body's latest bytes, in which a text may have begun
	// overlap is one byte less than the longest text.
	overlap int
}

// ReadsJSON reports whether a stream's messages are needed whole. c may be nil.
func (c *Checks) ReadsJSON() bool { return c != nil && len(c.fields)+len(c.saves) > 0 }

// Reset comes before each stream. With nil checks only Scan may follow.
func (s *Stream) Reset(c *Checks) {
	*s = Stream{checks: c, found: s.found[:0], saved: s.saved[:0], tail: s.tail[:0]}
	if c == nil {
		return
	}
	for _, t := range c.texts {
		s.found = append(s.found, false)
		s.overlap = max(s.overlap, len(t.want)-1)
	}
	for range c.saves {
		s.saved = append(s.saved, false)
	}
}

// Scan takes the next piece of the body.
func (s *Stream) Scan(piece []byte) {
	if !slices.Contains(s.found, false) {
		return
	}
	s.tail = append(s.tail, piece...)
	for i, t := range s.checks.texts {
		s.found[i] = s.found[i] || bytes.Contains(s.tail, t.want)
	}
	s.tail = slices.Delete(s.tail, 0, max(len(s.tail)-s.overlap, 0))
}

// Message takes the next message, and returns "" or its first failure.
func (s *Stream) Message(message []byte, keep Saver) (failure string) {
	c := s.checks
	if !c.ReadsJSON() {
		return ""
	}
	if !jsontext.Valid(withoutMark(message)) {
		if len(c.fields) > 0 {
			return "an event of the stream is not JSON"
		}
		return ""
	}
	root := rootOf(message)
	if failure := c.checkFields(&document{root: root}); failure != "" {
		return failure
	}
	for i, wanted := range c.saves {
		if got := wanted.path.find(root); got.Type != gjson.Null {
			s.saved[i] = true
			keep(wanted.name, feed.FromJSON(got))
		}
	}
	return ""
}

// End returns "" or the failure for what the stream lacked. body is needed only for the patterns to save.
func (s *Stream) End(body []byte, keep Saver) (failure string) {
	if i := slices.Index(s.found, false); i >= 0 {
		return s.checks.texts[i].missing
	}
	if i := slices.Index(s.saved, false); i >= 0 {
		return s.checks.saves[i].missing
	}
	return s.checks.saveMatches(body, keep)
}
