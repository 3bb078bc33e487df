package scenario

import (
	"io"

	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

// Input is what a command was given. As JSON it can be sent to a shard, which adds what JSON leaves out.
type Input struct {
	Mode Mode
	// Command is the one whose defaults apply, if that is not the mode's own.
	Command keys.Commands `json:",omitempty"`
	// Targets are each a URL, a stack's or a study's name, or a scenario file. Documents follow them.
	Targets   []string
	Documents []Document `json:",omitempty"`
	// Defaults are the outermost layer, over the keys' own. Flags override a file's keys. [keys.Set] makes one from a Go value.
	Defaults, Flags []keys.Entry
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

// Document is a scenario that is in no file. It has the keys that a file would, and its name stands for a file's in errors.
type Document struct {
	Name string
	// Keys is a map, as [keys.Of] or [Study] returns.
	Keys keys.Value
}

// Input returns what the scenario was read from, for a shard to read again. It has the content of the data files
// too, as one may be a pipe, or may change.
func (s *Scenario) Input() Input {
	input := s.input
	input.Files = s.files.data
	return input
}
