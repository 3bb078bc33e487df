package keys

import (
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/base/spell"
)

// Field is a key of a small map that fills a T.
type Field[T any] struct {
	Name, Help string
	Form       Form
	Set        func(Reader, *T, Value) error
}

// Into returns a field that replaces one part of a T.
func Into[T, F any](name, help string, parser Parser[F], part func(*T) *F) Field[T] {
	return Field[T]{name, help, parser.Form, func(r Reader, into *T, v Value) (err error) {
		*part(into), err = parser.Read(r, v)
		return err
	}}
}

// Record takes a map of those fields, and sets them in a copy of start.
func Record[T any](start T, fields ...Field[T]) Parser[T] {
	var names []string
	properties := Schema{}
	storers := map[string]Storer{}
	for _, field := range fields {
		names = append(names, field.Name)
		properties[field.Name] = Described(field.Help, field.Form.Schema)
		storers[field.Name] = field.Form.Store
	}
	sorted := slices.Sorted(slices.Values(names))
	form := Form{Schema: ObjectOf(properties), Store: StoreParts(func(name string) Storer { return storers[name] })}
	return Parser[T]{form, func(r Reader, v Value) (T, error) {
		record := start
		if v.Kind != Map {
			return record, fmt.Errorf("it takes a map with the keys %s", strings.Join(sorted, ", "))
		}
		seen := map[int]bool{}
		for _, entry := range v.Map {
			i := slices.Index(names, Canonical(entry.Key))
			if i < 0 {
				return record, entry.Faultf("there is no such key here%s", spell.Hint(entry.Key, sorted))
			}
			if seen[i] {
				return record, entry.Faultf("it is given twice")
			}
			seen[i] = true
			if err := fields[i].Set(r, &record, entry.Value); err != nil {
				return record, entry.Fault(err)
			}
		}
		return record, nil
	}}
}
