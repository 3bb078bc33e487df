package scenario

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"rpclab/internal/base/secret"
)

// Value is a key's value as it was written, in a file or after a flag. No number has been converted.
type Value struct {
	// Where is "FILE:LINE", or empty for a flag.
	Where string
	// Dir is the folder of the file, against which its paths resolve. Only a file's text has variables.
	Dir string

	Kind Kind
	Text string
	// Literal is the JSON for a number or a boolean.
	Literal string
	List    []Value
	Map     []Entry

	ambiguous bool // a number to YAML that is none to JSON, such as 0x10 or +1
	filled    bool // Text has had its variables filled in
}

// Kind is the form of a Value.
type Kind int

// The kinds.
const (
	Scalar Kind = iota
	Null
	List
	Map
)

// Entry is a key and its value.
type Entry struct {
	Key   string
	Where string
	Value Value
}

// Flag returns the entry for a flag that was given once for each text.
func Flag(key string, texts ...string) Entry {
	if len(texts) == 1 {
		return Entry{Key: key, Value: Value{Text: texts[0]}}
	}
	list := Value{Kind: List}
	for _, text := range texts {
		list.List = append(list.List, Value{Text: text})
	}
	return Entry{Key: key, Value: list}
}

// placed is an error that already says where it is.
type placed struct{ error }

// blamed is an error about one item of a key's value, which may be lines below the key.
type blamed struct {
	error
	where string
}

func (v *Value) blame(cause error) error {
	switch cause.(type) { //nolint:errorlint // never wrapped
	case nil, placed, blamed:
		return cause
	}
	return blamed{cause, v.Where}
}

// fault puts the entry's place and key before a cause that has none. Without an entry, it adds nothing.
func (e *Entry) fault(cause error) error {
	if e == nil {
		return cause
	}
	at := *e
	switch cause := cause.(type) { //nolint:errorlint // never wrapped
	case nil, placed:
		return cause
	case blamed:
		at.Where = cmp.Or(cause.where, at.Where)
	}
	return placed{fmt.Errorf("%s: %w", at.label(), cause)}
}

func (e *Entry) faultf(format string, args ...any) error { return e.fault(fmt.Errorf(format, args...)) }

func (e *Entry) label() string {
	if e.Where != "" {
		return e.Where + ": " + secret.Argument(e.Key)
	}
	return "--" + FlagName(e.Key)
}

// items returns a list's items. One value stands for a list of one.
func (v *Value) items() []Value {
	switch v.Kind {
	case List:
		return v.List
	case Null:
		return nil
	}
	return []Value{*v}
}

// oneLine makes a message fit to print, whatever names and values it quotes.
func oneLine(message string) string {
	const head, tail = 300, 200
	var out []rune
	for _, r := range message {
		if quoted := strconv.QuoteRune(r); unicode.IsGraphic(r) {
			out = append(out, r)
		} else {
			out = append(out, []rune(strings.Trim(quoted, "'"))...)
		}
	}
	if len(out) > head+tail {
		return string(out[:head]) + "…" + string(out[len(out)-tail:])
	}
	return string(out)
}

// bulk estimates the work of reading v, in bytes.
func (v *Value) bulk() int {
	n := 64 + len(v.Text)
	for i := range v.List {
		n += v.List[i].bulk()
	}
	for i := range v.Map {
		n += len(v.Map[i].Key) + v.Map[i].Value.bulk()
	}
	return n
}
