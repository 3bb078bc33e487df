package keys

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Set returns the entry for a key and a Go value, which [Of] converts.
func Set(key string, value any) Entry { return Entry{Key: key, Value: Of(value)} }

// Of converts a string, a number, a boolean, a [fmt.Stringer] such as a duration, or a slice or a map of those. A slice of
// entries is a map that keeps their order; any other map is sorted by name. No variable is read in a text.
// Of panics on another type, as that is the programmer's slip.
func Of(value any) Value {
	switch value := value.(type) {
	case nil:
		return Value{Kind: Null}
	case Value:
		return value
	case []Entry:
		return Value{Kind: Map, Map: value}
	case []byte:
		return Value{Text: string(value)}
	case fmt.Stringer:
		return Value{Text: value.String()}
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.String:
		return Value{Text: v.String()}
	case v.Kind() == reflect.Bool || v.CanInt() || v.CanUint():
		return literal(fmt.Sprint(value))
	case v.CanFloat():
		return literal(strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()))
	case v.Kind() == reflect.Slice:
		list := Value{Kind: List}
		for _, item := range v.Seq2() {
			list.List = append(list.List, Of(item.Interface()))
		}
		return list
	case v.Kind() == reflect.Map:
		var entries []Entry
		for name, item := range v.Seq2() {
			entries = append(entries, Set(fmt.Sprint(name), item.Interface()))
		}
		slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
		return Of(entries)
	}
	panic(fmt.Sprintf("a key cannot take a %T", value))
}

func literal(text string) Value {
	if !json.Valid([]byte(text)) { // NaN or an infinity, which a parser refuses by its text
		return Value{Text: text}
	}
	return Value{Text: text, Literal: text}
}

// Plain returns v as maps, slices, strings, booleans and [json.Number].
func (v Value) Plain() any {
	switch {
	case v.Kind == Null:
		return nil
	case v.Kind == List:
		list := []any{}
		for _, item := range v.List {
			list = append(list, item.Plain())
		}
		return list
	case v.Kind == Map:
		entries := map[string]any{}
		for _, entry := range v.Map {
			entries[entry.Key] = entry.Value.Plain()
		}
		return entries
	case v.Literal == "true" || v.Literal == "false":
		return v.Literal == "true"
	case v.Literal != "":
		return json.Number(v.Literal)
	}
	return v.Text
}

// Find returns the value under those names, in maps within maps, or nil. So does a nil v.
func (v *Value) Find(names ...string) *Value {
	if v == nil || len(names) == 0 {
		return v
	}
	for i := range v.Map {
		if Canonical(v.Map[i].Key) == Canonical(names[0]) {
			return v.Map[i].Value.Find(names[1:]...)
		}
	}
	return nil
}

// Put sets a name in a map to a Go value. Like Delete, it does nothing to a nil v.
func (v *Value) Put(name string, value any) {
	if old := v.Find(name); old != nil {
		*old = Of(value)
	} else if v != nil {
		v.Map = append(v.Map, Set(name, value))
	}
}

// Delete takes a name out of a map.
func (v *Value) Delete(name string) {
	if v != nil {
		v.Map = slices.DeleteFunc(v.Map, func(e Entry) bool { return Canonical(e.Key) == Canonical(name) })
	}
}

// From returns a copy of v in which all that has no place has that one, and so counts as a file's and not as a flag's.
func (v Value) From(where string) Value {
	v.Walk(func(v *Value) {
		v.List, v.Map = slices.Clone(v.List), slices.Clone(v.Map)
		if v.Where == "" {
			v.Where = where
		}
		for i := range v.Map {
			if v.Map[i].Where == "" {
				v.Map[i].Where = where
			}
		}
	})
	return v
}
