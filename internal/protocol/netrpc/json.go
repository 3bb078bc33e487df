package netrpc

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"rpclab/internal/base/jsontext"
	"rpclab/internal/base/spell"
)

// validJSON takes no data at all as null.
func validJSON(data []byte) error {
	if len(data) == 0 || jsontext.Valid(data) {
		return nil
	}
	return fmt.Errorf("the data is not JSON: %w", json.Unmarshal(data, new(json.RawMessage)))
}

// decodeJSON returns the value of that type which data spells. It follows encoding/json, but names
// the place of every fault, and takes a number in quotes, as a template in YAML has to be.
func decodeJSON(data []byte, t reflect.Type) (reflect.Value, error) { return filler{}.decode(data, t) }

// filler sets values from JSON.
type filler struct {
	// leaves, unless nil, collects the scalars that can be set again in place.
	leaves *[]jsontext.Leaf[reflect.Value]
}

func (f filler) decode(data []byte, t reflect.Type) (reflect.Value, error) {
	v := reflect.New(t).Elem()
	if err := validJSON(data); err != nil {
		return v, err
	}
	if err := f.fill(v, gjson.ParseBytes(data)); err != nil {
		return v, fmt.Errorf("data%w", err)
	}
	return v, nil
}

// fill sets v. Its error begins with the path from v to the fault.
func (f filler) fill(v reflect.Value, given gjson.Result) error {
	if given.Type == gjson.Null {
		return nil
	}
	if f.leaves != nil && given.Type != gjson.JSON && v.Kind() != reflect.Pointer {
		*f.leaves = append(*f.leaves, jsontext.Leaf[reflect.Value]{Value: given, Note: v})
	}
	switch t := v.Type(); {
	case t == timeType:
		at, err := time.Parse(time.RFC3339, given.Str)
		v.Set(reflect.ValueOf(at))
		return unless(err == nil, `a time such as "2030-01-02T15:04:05Z"`)
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		return f.fill(v.Elem(), given)
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !given.IsArray():
		data, err := base64.StdEncoding.DecodeString(given.Str)
		v.SetBytes(data)
		return unless(err == nil && given.Type == gjson.String, "bytes in base64")
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return f.fillList(v, given)
	case t.Kind() == reflect.Map:
		return f.fillMap(v, given)
	case t.Kind() == reflect.Struct:
		return f.fillStruct(v, given)
	case given.Type == gjson.String:
		return fillScalar(v, given.Str)
	case t.Kind() == reflect.String:
		return unless(false, "a string")
	}
	return fillScalar(v, given.Raw)
}

func unless(ok bool, want string) error {
	if ok {
		return nil
	}
	return errors.New(" must be " + want)
}

func fillScalar(v reflect.Value, text string) (err error) {
	switch {
	case v.CanInt():
		var n int64
		n, err = strconv.ParseInt(text, 10, v.Type().Bits())
		v.SetInt(n)
	case v.CanUint():
		var n uint64
		n, err = strconv.ParseUint(text, 10, v.Type().Bits())
		v.SetUint(n)
	case v.CanFloat():
		var n float64
		n, err = strconv.ParseFloat(text, v.Type().Bits())
		v.SetFloat(n)
	case v.Kind() == reflect.Bool:
		v.SetBool(text == "true")
		return unless(text == "true" || text == "false", "true or false")
	default:
		v.SetString(text)
	}
	if err != nil {
		return unless(false, "a number that fits "+v.Kind().String())
	}
	return nil
}

// fillItem sets an element of a list or a map, where gob has no way to send a nil pointer.
func (f filler) fillItem(v reflect.Value, given gjson.Result) error {
	if v.Kind() == reflect.Pointer && given.Type == gjson.Null {
		return errors.New(" is null, which gob cannot send in a list or a map")
	}
	return f.fill(v, given)
}

func (f filler) fillList(v reflect.Value, given gjson.Result) error {
	if !given.IsArray() {
		return unless(false, "an array")
	}
	items := given.Array()
	if v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	} else if len(items) != v.Len() {
		return fmt.Errorf(" must have %d items", v.Len())
	}
	for i, item := range items {
		if err := f.fillItem(v.Index(i), item); err != nil {
			return fmt.Errorf("[%d]%w", i, err)
		}
	}
	return nil
}

func (f filler) fillMap(v reflect.Value, given gjson.Result) error {
	if !given.IsObject() {
		return unless(false, "an object")
	}
	f.leaves = nil // a map holds copies
	v.Set(reflect.MakeMap(v.Type()))
	for name, item := range given.ForEach {
		key := reflect.New(v.Type().Key()).Elem()
		element := reflect.New(v.Type().Elem()).Elem()
		if err := fillScalar(key, name.Str); err != nil {
			return fmt.Errorf(" has a key that%w", err)
		}
		if err := f.fillItem(element, item); err != nil {
			return fmt.Errorf("[%.60q]%w", name.Str, err)
		}
		v.SetMapIndex(key, element)
	}
	return nil
}

func (f filler) fillStruct(v reflect.Value, given gjson.Result) error {
	if !given.IsObject() {
		return unless(false, "an object")
	}
	names := fieldNames(v.Type())
	before := f.count()
	set := make([]bool, len(names))
	for key, item := range given.ForEach {
		i := slices.Index(names, key.Str)
		if i < 0 {
			i = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key.Str) })
		}
		if i < 0 {
			return fmt.Errorf(" has the key %.60q, which is no field of its type%s", key.Str, spell.Hint(key.Str, names))
		}
		if set[i] && f.leaves != nil { // the last stands, so setting an earlier one again would be wrong
			*f.leaves = (*f.leaves)[:before]
		}
		set[i] = true
		if err := f.fill(v.Field(i), item); err != nil {
			return fmt.Errorf(".%s%w", names[i], err)
		}
	}
	return nil
}

func (f filler) count() int {
	if f.leaves == nil {
		return 0
	}
	return len(*f.leaves)
}

// knownNames has fieldNames's answers by type, as reflection takes longer to list a struct's fields than to fill them.
var knownNames sync.Map

// fieldNames returns the names that a struct's fields have in JSON.
func fieldNames(t reflect.Type) []string {
	if names, ok := knownNames.Load(t); ok {
		return names.([]string)
	}
	var names []string
	for field := range t.Fields() {
		tagged, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, cmp.Or(tagged, field.Name))
	}
	knownNames.Store(t, names)
	return names
}
