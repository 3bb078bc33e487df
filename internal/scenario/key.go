package scenario

import (
	"time"

	"rpclab/internal/analysis/verdict"
	"rpclab/internal/engine/pace"
	"rpclab/internal/spec"
)

// Scope is the innermost place where a key has a meaning of its own. It may stand there or further out.
type Scope int

// The scopes. A call that has a key of TopicLoad becomes a group of its own.
const (
	TopScope Scope = iota
	TargetScope
	GroupScope
	CallScope
)

// Key is a scenario key, and the flag of the same name.
type Key struct {
	Name, Short string
	// Arg names the value in help. It is empty for a switch.
	Arg   string
	Help  string
	Topic string
	Scope Scope
	// Repeats is true if it takes a list, or the flag more than once.
	Repeats bool
	// FileOnly is true if it has no flag.
	FileOnly bool

	family   string // keys that rule each other out
	merges   bool   // an inner value adds to the outer one, by name
	adds     bool   // a flag's items hold besides the file's
	undoes   string // a key whose value from further out it drops
	callOnly bool   // it cannot stand further out
	// defines is true if it makes a group or a call what it is, so that one flag cannot stand for several of them.
	defines bool
	// needs are what it needs in order to have an effect.
	needs []need
	// store gives its value for the result file. If it is nil, the value is stored as it was written, without credentials.
	store storer
	set   setter
}

// FlagName returns the name of a key's flag. Only one differs, as its flag gives a single item.
func FlagName(key string) string {
	if key == "feeds" {
		return "feed"
	}
	return key
}

// options is what the keys set.
type options struct {
	*reader
	given map[string]*Entry // the innermost entry of each key, but for a command's defaults
	Plan
	Target
	spec.Group
	spec.Call
	costOptions
	proxyOptions
	relayOptions

	mode      Mode
	axes      []axis
	url       string
	authority string
	baseline  string
	path      string
	// shownURL and shownPath are those two with their ${env.NAME} left in.
	shownURL, shownPath string
	duration            time.Duration
	held                int
	pids                []int
	pprofs, pages       []string
	then                []string
	template            []byte   // what Data is if templates are on, where it was written as YAML
	limitPlaces         []string // of each of Thresholds
}

func defaults() options {
	var o options
	o.Size, o.ReadyTimeout = DefaultSize, 30*time.Second
	o.Shape = pace.Steady(50, 0)
	o.Arrival = "even"
	o.MaxInFlight = 10_000
	o.Timeout, o.Templates = 10*time.Second, "rpclab"
	o.Rules.Margin, o.LatencyAt = verdict.DefaultMargin, 0.5
	return o
}

type setter func(*options, Value) error

// to makes a setter that replaces one field.
func to[T any](parse parser[T], field func(*options) *T) setter {
	return func(o *options, v Value) (err error) {
		*field(o), err = parse(o.reader, v)
		return err
	}
}

func topic(name string, scope Scope, keys []Key) []Key {
	for i := range keys {
		keys[i].Topic, keys[i].Scope = name, scope
	}
	return keys
}

func keyOf(name string) *Key { return &Keys[keyIndex(name)] }

// keyIndex returns a key's place in Keys, or -1.
func keyIndex(name string) int {
	for i := range Keys {
		if Keys[i].Name == name {
			return i
		}
	}
	return -1
}
