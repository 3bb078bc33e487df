package process

import (
	"bytes"
	"strings"
	"sync"
	"unicode"
)

// The bounds of a log's tail.
const (
	tailBytes = 4096
	tailLines = 20
)

// tail is a writer that keeps only the end of what it is given.
type tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool // text begins within a line
	// sought is looked for in all that passes, as the end may soon have moved on.
	sought []byte
	found  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.found = t.found || bytes.Contains(t.text, t.sought)
	if extra := len(t.text) - tailBytes; extra > 0 {
		t.cut = t.text[extra-1] != '\n'
		t.text = append(t.text[:0], t.text[extra:]...)
	}
	return len(p), nil
}

func (t *tail) hasSought() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.found || len(t.sought) == 0
}

// String returns the last lines, without the control characters that would steer a terminal.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	whole := t.text
	if t.cut { // the end of a credential could not be known for one
		_, whole, _ = bytes.Cut(whole, []byte("\n"))
		if len(bytes.TrimSpace(whole)) == 0 {
			return "(a line that is too long to show)"
		}
	}
	text := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, strings.ToValidUTF8(string(whole), "?"))
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(len(lines)-tailLines, 0):], "\n")
}
