package keys

import (
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// Value is a key's value as it was written: in a file, after a flag or in Go. No number has been converted.
type Value struct {
	// Where is "FILE:LINE", or empty for a flag.
	Where string `json:",omitempty"`
	// Dir is the folder of the file, against which its paths resolve. Only a file's text has variables.
	Dir string `json:",omitempty"`

	Kind Kind   `json:",omitempty"`
	Text string `json:",omitempty"`
	// Literal is the JSON for a number or a boolean.
	Literal string  `json:",omitempty"`
	List    []Value `json:",omitempty"`
	Map     []Entry `json:",omitempty"`

	// Ambiguous is true of a number to YAML that is none to JSON, such as 0x10 or +1.
	Ambiguous bool `json:",omitempty"`
	// Expanded is true once Text has had its variables filled in.
	Expanded bool `json:",omitempty"`
}

// Kind is the form of a Value.
type Kind int

// The kinds.
const (
	Single Kind = iota
	Null
	List
	Map
)

// Entry is a key's name and its value.
type Entry struct {
	Key   string
	Where string `json:",omitempty"`
	Value Value
}

// Flag returns the entry for a flag that was given once for each text.
func Flag(key string, texts ...string) Entry {
	if len(texts) == 1 {
		return Set(key, texts[0])
	}
	return Set(key, texts)
}

// Canonical forgives a key's letter case, and an underscore for a hyphen.
func Canonical(key string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "_", "-")
}

// Items returns a list's items. One value stands for a list of one.
func (v *Value) Items() []Value {
	switch v.Kind {
	case List:
		return v.List
	case Null:
		return nil
	}
	return []Value{*v}
}

// WithText returns a value in the same place with another text, whose variables have been filled in.
func (v Value) WithText(text string) Value {
	return Value{Where: v.Where, Dir: v.Dir, Text: text, Expanded: true}
}

// Walk calls visit for v and for each value within it.
func (v *Value) Walk(visit func(*Value)) {
	visit(v)
	for i := range v.List {
		v.List[i].Walk(visit)
	}
	for i := range v.Map {
		v.Map[i].Value.Walk(visit)
	}
}

// Bulk estimates the work of reading v, in bytes.
func (v *Value) Bulk() (n int) {
	v.Walk(func(v *Value) {
		n += 64 + len(v.Text)
		for _, entry := range v.Map {
			n += len(entry.Key)
		}
	})
	return n
}

// plainValue is a Value without its methods.
type plainValue Value

// sentValue is a Value in JSON, whose strings cannot hold every byte that a flag can.
type sentValue struct {
	plainValue
	Bytes []byte `json:",omitempty"` // in place of Text
}

// MarshalJSON keeps a text that is not UTF-8.
func (v Value) MarshalJSON() ([]byte, error) {
	sent := sentValue{plainValue: plainValue(v)}
	if !utf8.ValidString(v.Text) {
		sent.Text, sent.Bytes = "", []byte(v.Text)
	}
	return json.Marshal(sent)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (v *Value) UnmarshalJSON(data []byte) error {
	var sent sentValue
	err := json.Unmarshal(data, &sent)
	*v = Value(sent.plainValue)
	v.Text += string(sent.Bytes)
	return err
}
