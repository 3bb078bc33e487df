package netrpc

import (
	"reflect"

	"rpclab/internal/base/jsontext"
)

// argument builds the values of one kind of templated call, on one worker. It keeps the first, and sets in that only
// the scalars that differ in later data.
type argument struct {
	typ     reflect.Type
	value   reflect.Value
	outline *jsontext.Outline[reflect.Value] // nil until the first
	changed []*jsontext.Leaf[reflect.Value]  // no longer as in the first
}

// from returns the value that data spells, which is valid until the next.
func (a *argument) from(data []byte) (_ reflect.Value, err error) {
	if a.outline == nil {
		var leaves []jsontext.Leaf[reflect.Value]
		a.value, err = filler{leaves: &leaves}.decode(data, a.typ)
		if err == nil {
			a.outline = jsontext.NewOutline(data, leaves)
		}
		return a.value, err
	}
	if a.update(data) {
		return a.value, nil
	}
	return decodeJSON(data, a.typ)
}

// update reports whether it could make the first value into that of data.
func (a *argument) update(data []byte) bool {
	changes, ok := a.outline.Changes(data)
	if !ok {
		return false
	}
	for _, leaf := range a.changed {
		_ = filler{}.fill(leaf.Note, leaf.Value) // it has fitted before
	}
	a.changed = a.changed[:0]
	for _, change := range changes {
		a.changed = append(a.changed, change.Leaf)
		if (filler{}).fill(change.Note, change.To) != nil {
			return false
		}
	}
	return true
}
