package keys

import (
	"cmp"
	"fmt"

	"rpclab/internal/base/secret"
)

// Error is a fault in a key's value. A command whose flags have other names can word it anew from its parts.
type Error struct {
	// Key is the key's name, or that of the target or the call at fault.
	Key string
	// Where is "FILE:LINE". For a flag it is empty, and Flag is the flag's name.
	Where, Flag string
	Cause       error
}

func (e *Error) Error() string {
	if e.Where != "" {
		return e.Where + ": " + secret.Argument(e.Key) + ": " + e.Cause.Error()
	}
	return "--" + cmp.Or(e.Flag, e.Key) + ": " + e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }

// itemError is about one item of a key's value, which may be lines below the key.
type itemError struct {
	error
	where string
}

// At gives a place to a cause that has none.
func At(where string, cause error) error {
	switch cause.(type) { //nolint:errorlint // never wrapped
	case nil, *Error, itemError:
		return cause
	}
	return itemError{cause, where}
}

// Fault returns an *Error about the entry, unless the cause is nil or is one already.
func (e *Entry) Fault(cause error) error { return fault(Error{Key: e.Key, Where: e.Where}, cause) }

func (e *Entry) Faultf(format string, args ...any) error { return e.Fault(fmt.Errorf(format, args...)) }

// Fault is [Entry.Fault]. For a key that was not given, which is nil, it adds nothing.
func (s *Setting) Fault(cause error) error {
	if s == nil {
		return cause
	}
	return fault(Error{Key: s.Key.Name, Where: s.Where, Flag: s.Key.FlagName()}, cause)
}

func (s *Setting) Faultf(format string, args ...any) error {
	return s.Fault(fmt.Errorf(format, args...))
}

// Fault puts the layer's place and name before a cause that has none.
func (l *Layer) Fault(cause error) error {
	if l.Where == "" {
		return cause
	}
	return fault(Error{Key: cmp.Or(l.Name, "the scenario"), Where: l.Where}, cause)
}

func fault(e Error, cause error) error {
	switch cause := cause.(type) { //nolint:errorlint // never wrapped
	case nil, *Error:
		return cause
	case itemError:
		e.Where = cmp.Or(cause.where, e.Where)
	}
	e.Cause = cause
	return &e
}
