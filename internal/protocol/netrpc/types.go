package netrpc

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"rpclab/internal/base/spell"
)

// Limits on a type, far above real use.
const (
	maxTypeText = 64 << 10
	maxDepth    = 100
	maxFields   = 1000
	maxSize     = 64 << 20 // of one value, in bytes
)

var (
	errTooDeep = fmt.Errorf("it is nested past the limit of %d levels", maxDepth)
	timeType   = reflect.TypeFor[time.Time]()
)

var namedTypes = func() map[string]reflect.Type {
	named := map[string]reflect.Type{"byte": reflect.TypeFor[byte](), "rune": reflect.TypeFor[rune]()}
	for _, zero := range []any{
		false, "", 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0), uintptr(0),
		float32(0), float64(0), time.Time{}, time.Duration(0),
	} {
		named[reflect.TypeOf(zero).String()] = reflect.TypeOf(zero)
	}
	return named
}()

// parseType returns the type that a Go expression spells, without the pointers in front, which gob ignores.
func parseType(text string) (reflect.Type, error) {
	if len(text) > maxTypeText {
		return nil, errors.New("it passes the limit of 64 KiB")
	}
	text = strings.TrimLeft(text, "* ")
	expression, err := parser.ParseExpr(text)
	if err != nil {
		return nil, fmt.Errorf("it is not a Go type such as 'struct{ID int64; Name string}': %w", err)
	}
	return typeText(text).typeOf(expression, 0)
}

// typeText is the source of an expression.
type typeText string

// of returns a part of it, without spaces.
func (text typeText) of(part ast.Expr) string {
	return strings.Join(strings.Fields(string(text[part.Pos()-1:part.End()-1])), "") // positions count from 1
}

func (text typeText) typeOf(expression ast.Expr, depth int) (reflect.Type, error) {
	depth++
	if depth > maxDepth {
		return nil, errTooDeep
	}
	switch e := ast.Unparen(expression).(type) {
	case *ast.StarExpr:
		element, err := text.typeOf(e.X, depth)
		if err != nil {
			return nil, err
		}
		return reflect.PointerTo(element), nil
	case *ast.ArrayType:
		return text.arrayOf(e, depth)
	case *ast.MapType:
		return text.mapOf(e, depth)
	case *ast.StructType:
		return text.structOf(e, depth)
	}
	name := text.of(expression)
	if t, ok := namedTypes[name]; ok {
		return t, nil
	}
	if slices.Contains([]string{"any", "error", "interface{}", "complex64", "complex128"}, name) {
		return nil, fmt.Errorf("%s is not supported: leave that field out", name)
	}
	return nil, fmt.Errorf("%.60q is not a known type: spell out a type of your own%s",
		name, spell.Hint(name, slices.Sorted(maps.Keys(namedTypes))))
}

func (text typeText) arrayOf(e *ast.ArrayType, depth int) (reflect.Type, error) {
	element, err := text.typeOf(e.Elt, depth)
	if err != nil {
		return nil, err
	}
	if e.Len == nil {
		return reflect.SliceOf(element), nil
	}
	length, err := strconv.ParseUint(text.of(e.Len), 0, 31)
	if err != nil || length*uint64(max(element.Size(), 1)) > maxSize {
		return nil, errors.New("an array's length must be a number that keeps it within 64 MiB")
	}
	return reflect.ArrayOf(int(length), element), nil
}

func (text typeText) mapOf(e *ast.MapType, depth int) (reflect.Type, error) {
	key, err := text.typeOf(e.Key, depth)
	if err != nil {
		return nil, err
	}
	if zero := reflect.Zero(key); key.Kind() != reflect.String && !zero.CanInt() && !zero.CanUint() {
		return nil, errors.New("a map's keys must be strings or integers")
	}
	element, err := text.typeOf(e.Value, depth)
	if err != nil {
		return nil, err
	}
	return reflect.MapOf(key, element), nil
}

func (text typeText) structOf(e *ast.StructType, depth int) (reflect.Type, error) {
	var fields []reflect.StructField
	for _, declared := range e.Fields.List {
		if declared.Names == nil {
			return nil, fmt.Errorf("the field %.60q needs both a name and a type", text.of(declared.Type))
		}
		t, err := text.typeOf(declared.Type, depth)
		if err != nil {
			return nil, err
		}
		var tag string
		if declared.Tag != nil {
			tag, _ = strconv.Unquote(declared.Tag.Value) // the parser has checked it
		}
		for _, name := range declared.Names {
			fields = append(fields, reflect.StructField{Name: name.Name, Type: t, Tag: reflect.StructTag(tag)})
		}
	}
	return newStruct(fields)
}

func newStruct(fields []reflect.StructField) (reflect.Type, error) {
	if len(fields) > maxFields {
		return nil, fmt.Errorf("a struct passes the limit of %d fields", maxFields)
	}
	size := uint64(0)
	for i, field := range fields {
		size += uint64(field.Type.Size())
		switch {
		case !token.IsIdentifier(field.Name), !token.IsExported(field.Name):
			// A server drops, without a word, a field whose name it does not have.
			return nil, fmt.Errorf("%.60q is not the name of an exported Go field, and gob needs the server's exact spelling", field.Name)
		case slices.ContainsFunc(fields[:i], func(f reflect.StructField) bool { return f.Name == field.Name }):
			return nil, fmt.Errorf("there are two fields named %.60q", field.Name)
		case size > maxSize:
			return nil, errors.New("a struct passes the limit of 64 MiB")
		}
	}
	return reflect.StructOf(fields), nil
}

// inferType returns the plainest type for valid JSON: objects are structs, and numbers are int64
// unless they have a fraction or an exponent. A wrong guess is one that the server reports.
func inferType(data []byte) (reflect.Type, error) {
	if len(data) == 0 {
		return reflect.TypeFor[struct{}](), nil
	}
	return infer(gjson.ParseBytes(data), "the data", 0)
}

func infer(value gjson.Result, where string, depth int) (t reflect.Type, err error) {
	switch {
	case depth > maxDepth:
		return nil, errTooDeep
	case value.IsBool():
		return namedTypes["bool"], nil
	case value.Type == gjson.String:
		return namedTypes["string"], nil
	case value.Type == gjson.Number && strings.ContainsAny(value.Raw, ".eE"):
		return namedTypes["float64"], nil
	case value.Type == gjson.Number:
		return namedTypes["int64"], nil
	case value.IsObject():
		var fields []reflect.StructField
		for key, item := range value.ForEach {
			if t, err = infer(item, fmt.Sprintf("%.60q", key.Str), depth+1); err != nil {
				return nil, err
			}
			fields = append(fields, reflect.StructField{Name: key.Str, Type: t})
		}
		return newStruct(fields)
	case value.IsArray():
		for _, item := range value.ForEach {
			element, err := infer(item, where, depth+1)
			if err != nil {
				return nil, err
			}
			if t != nil && t.Elem() != element {
				return nil, fmt.Errorf("the items of %s differ in type", where)
			}
			t = reflect.SliceOf(element)
		}
	}
	if t == nil {
		return nil, fmt.Errorf("%s is null or empty, and shows no type", where)
	}
	return t, nil
}
