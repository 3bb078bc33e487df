package scenario

import (
	"encoding/json"
	"io"
	"unicode/utf8"

	"rpclab/internal/spec"
)

// Input returns what the scenario was read from, for a shard to read again. It has the content of the data files
// too, as one may be a pipe, or may change.
func (s *Scenario) Input() Input {
	in := s.input
	in.Files = s.files.data
	return in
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

// Input is what a command was given.
type Input struct {
	Mode Mode
	// Targets are each a URL, a stack's or a study's name, or a scenario file.
	Targets []string
	// Defaults are the command's own, and the outermost layer. Flags override a file's top.
	Defaults, Flags []Entry
	// Files has the content of data files that have been read already, by name. "-" is standard input.
	Files map[string][]byte `json:",omitempty"`
	// Carried is set where the input was given on another machine.
	Carried *Carried  `json:",omitempty"`
	Stdin   io.Reader `json:"-"`
	// Protocols are those that a URL can pick, with their keys.
	Protocols spec.Protocols `json:"-"`
	// Executable is rpclab itself, which serves the stacks.
	Executable string `json:"-"`
}
