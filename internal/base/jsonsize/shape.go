package jsonsize

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Shape is what a survey knows of a place in a Go value.
type Shape struct {
	size      int64             // the bytes that a value there adds, without those of its members
	tableSize int64             // what a map's first entry adds besides
	fields    map[string]*Shape // of a struct, by quoted name in lower case
	item      *Shape            // of a list or a map
	isMarked  bool
}

// ShapeOf returns the shape of a T. A survey finds the values of the marked type, which may be nil, and must not hold itself.
func ShapeOf[T any](marked reflect.Type) *Shape {
	return builder{marked, map[reflect.Type]map[string]*Shape{}}.of(reflect.TypeFor[T](), 0)
}

// ignored is the shape of what decoding passes over.
var ignored = &Shape{}

// memberNamed matches a quoted key as encoding/json does. It may change the key.
func (s *Shape) memberNamed(quoted []byte) *Shape {
	if s.fields == nil {
		return cmp.Or(s.item, ignored)
	}
	for i, c := range quoted {
		if c == '\\' || c >= utf8.RuneSelf {
			return s.fieldOddlyNamed(quoted)
		}
		if 'A' <= c && c <= 'Z' {
			quoted[i] += 'a' - 'A'
		}
	}
	return cmp.Or(s.fields[string(quoted)], ignored)
}

func (s *Shape) fieldOddlyNamed(quoted []byte) *Shape {
	var key string
	_ = json.Unmarshal(quoted, &key) // what is no string matches nothing
	// By way of upper case, ſ becomes s.
	return cmp.Or(s.fields[strconv.Quote(strings.ToLower(strings.ToUpper(key)))], ignored)
}

type builder struct {
	marked reflect.Type
	fields map[reflect.Type]map[string]*Shape // of each struct met so far, since one may hold itself
}

// of returns the shape of a place of that type, which itself takes size bytes of what holds it.
func (b builder) of(t reflect.Type, size int64) *Shape {
	const (
		spare     = 8   // in a list that has grown
		entrySize = 32  // in a map: a key, and room to grow
		tableSize = 256 // a map's header and first slots
	)
	s := &Shape{size: size, isMarked: t == b.marked}
	switch t.Kind() {
	case reflect.Pointer:
		return b.of(t.Elem(), size+int64(t.Elem().Size()))
	case reflect.Slice:
		s.item = b.of(t.Elem(), spare+int64(t.Elem().Size()))
	case reflect.Map:
		s.tableSize = tableSize
		s.item = b.of(t.Elem(), entrySize+int64(t.Elem().Size()))
	case reflect.Interface:
		s.tableSize = tableSize
		s.item = &Shape{size: 2 * entrySize, tableSize: tableSize}
		s.item.item = s.item
	case reflect.Struct:
		s.fields = b.fieldsOf(t)
	}
	return s
}

func (b builder) fieldsOf(t reflect.Type) map[string]*Shape {
	if b.fields[t] == nil {
		b.fields[t] = map[string]*Shape{}
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() {
				b.fields[t][strconv.Quote(strings.ToLower(cmp.Or(name, field.Name)))] = b.of(field.Type, 0)
			}
		}
	}
	return b.fields[t]
}
