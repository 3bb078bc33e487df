package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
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

// Error is a fault in the user's flags or files.
type Error struct{ Err error }

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an *Error.
func Errorf(format string, args ...any) error { return &Error{fmt.Errorf(format, args...)} }

// placed is an error that already says where it is.
type placed struct{ error }

// fault puts the entry's place and key before a cause that has none.
func (e *Entry) fault(cause error) error {
	if _, ok := cause.(placed); ok || cause == nil { //nolint:errorlint // never wrapped
		return cause
	}
	return placed{fmt.Errorf("%s: %w", e.label(), cause)}
}

func (e *Entry) faultf(format string, args ...any) error { return e.fault(fmt.Errorf(format, args...)) }

func (e *Entry) label() string {
	if e.Where != "" {
		return e.Where + ": " + e.Key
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

// appendJSON writes v as JSON, or as a template of JSON. Numbers keep their digits.
func (r *reader) appendJSON(out []byte, v Value) ([]byte, error) {
	var err error
	switch {
	case v.Kind == Null:
		return append(out, "null"...), nil
	case v.Kind == List:
		out = append(out, '[')
		for i := 0; i < len(v.List) && err == nil; i++ {
			if i > 0 {
				out = append(out, ',')
			}
			out, err = r.appendJSON(out, v.List[i])
		}
		return append(out, ']'), err
	case v.Kind == Map:
		out = append(out, '{')
		for i := 0; i < len(v.Map) && err == nil; i++ {
			if i > 0 {
				out = append(out, ',')
			}
			out, err = r.appendJSON(append(appendString(out, v.Map[i].Key), ':'), v.Map[i].Value)
		}
		return append(out, '}'), err
	case v.Literal != "":
		return append(out, v.Literal...), nil
	}
	text, err := r.text(v)
	return appendString(out, text), err
}

func appendString(out []byte, text string) []byte {
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}
