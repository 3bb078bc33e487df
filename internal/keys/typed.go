package keys

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
)

// TopicProtocol is the topic of the keys that only some protocols have, unless they name another.
const TopicProtocol = "Other protocols"

// Typed is a protocol's key, whose value is a T. The value reaches the protocol in [Values].
type Typed[T any] struct {
	Key
	fallback T
}

// Declare returns a protocol's key. Unless it says otherwise, it shapes the measurement, and every command that sends
// has its flag. Declare panics if the parser refuses the key's default.
func Declare[T any](parser Parser[T], key Key) *Typed[T] {
	key.Type = parser.Type(nil)
	key.Topic = cmp.Or(key.Topic, TopicProtocol)
	key.Commands = cmp.Or(key.Commands, Sending)
	key.Effect = cmp.Or(key.Effect, Shapes)
	typed := &Typed[T]{Key: key}
	if key.Default == "" {
		return typed
	}
	var err error
	typed.fallback, err = parser.Read(nil, Value{Text: key.Default})
	if err != nil {
		panic(fmt.Sprintf("the default of %s: %v", key.Name, err))
	}
	return typed
}

// In returns the key's value, or else its default.
func (t *Typed[T]) In(values Values) T {
	if !t.Given(values) {
		return t.fallback
	}
	return values[t.slot()].Value.(T)
}

// Given reports whether the values have the key.
func (t *Typed[T]) Given(values Values) bool { return values.Of(&t.Key) != nil }

// Set returns the values with this one in place of any of its family.
func (t *Typed[T]) Set(values Values, value T) Values { return values.With(&t.Key, value) }

// Values holds protocols' keys, one of each family. It is never changed in place, as calls and groups share it.
type Values map[string]Given

// Given is a key and what its parser has read.
type Given struct {
	Key   *Key
	Value any
}

// MarshalJSON writes the value alone, as which key of a family gave it makes no difference to a fingerprint.
func (g Given) MarshalJSON() ([]byte, error) { return json.Marshal(g.Value) }

// Of returns a key's value, or nil.
func (v Values) Of(key *Key) any {
	if given := v[key.slot()]; given.Key == key {
		return given.Value
	}
	return nil
}

// With returns the values with this one in place of any of its family. Nil takes the key away. So does a zero
// that is the default anyway, such as a switch that is off, so that equal calls have equal values.
func (v Values) With(key *Key, value any) Values {
	with := Values{}
	maps.Copy(with, v)
	with[key.slot()] = Given{key, value}
	if value == nil || reflect.ValueOf(value).IsZero() && (key.Default == "" || key.Default == fmt.Sprint(value)) {
		delete(with, key.slot())
	}
	if len(with) == 0 {
		return nil
	}
	return with
}
