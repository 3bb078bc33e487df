// Package keys says what a key is, and reads keys from flags, YAML, JSON and Go values.
//
// A key declares all its properties where it is defined. Flags, help, the schema, the manual, the stored form and
// the fingerprint are loops over a [Table]. The package
// knows no key itself: the scenario declares its own, and each protocol those that only it has.
package keys

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/bits"
	"reflect"
)

// Key is a scenario key, and the flag of the same name.
type Key struct {
	Name string
	// Flag is the flag's name where it differs, and Short its one letter.
	Flag, Short string
	// Arg names the value in help, where the type's own word does not do.
	Arg   string
	Type  Type
	Topic string
	Help  string
	// Default is the value that it has unless it is given. If there is no such value, Unset says what happens instead.
	Default, Unset string
	// Commands are those that have its flag. In adds what differs in one of them.
	Commands Commands
	In       map[Commands]Use
	Scope    Scope
	// Needs are what it needs in order to have an effect.
	Needs  []Need
	Effect Effect
	// Store gives its value for a result, in place of the type's own way.
	Store Storer
	// File is set if it names a file that is read after the scenario.
	File *File
	// Family names keys that rule each other out. Conflict says why, of two that both have it.
	Family, Conflict string
	// Undoes is a key whose value from further out it drops.
	Undoes string
	// Bare reports whether a target that is only a text is this key's value. The first such key takes it.
	Bare   func(text string) bool
	Traits Traits
}

// Use is what one command does differently with a key. An empty field changes nothing.
type Use struct {
	Help, Default, Unset string
	// Hidden is for a flag that the command takes only to say why it cannot use it.
	Hidden bool
}

type Commands uint

// The commands that take keys as flags.
const (
	Run Commands = 1 << iota
	Compare
	Capacity
	Call
	Advise
	Diff
	Report
	// FileOnly stands for none: the key has no flag.
	FileOnly

	// Loading are those that put load on a target, and Sending those that send it anything.
	Loading = Run | Compare | Capacity
	Sending = Loading | Call
)

// String returns the name of one command.
func (c Commands) String() string {
	return [...]string{"run", "compare", "capacity", "call", "advise", "diff", "report", "none"}[bits.TrailingZeros(uint(c|FileOnly))]
}

// Scope is the innermost place where a key has a meaning of its own. It may stand there or further out.
type Scope int

const (
	TopScope Scope = iota + 1
	TargetScope
	GroupScope
	CallScope
)

// Effect says what a key's value means for whether two results are of the same measurement.
type Effect int

// The effects, from the strongest.
const (
	// Shapes is for a key that is in the fingerprint.
	Shapes Effect = iota + 1
	// Routes is Shapes, except among shards, each of which may reach the server in its own way.
	Routes
	// Compared is for one that counts only as it is stored, such as the name of a certificate that may be renewed.
	Compared
	// Incidental is for one that changes nothing that is measured.
	Incidental
)

// Traits are a key's properties that are either there or not.
type Traits uint

const (
	Merges     Traits = 1 << iota // an inner value adds to the outer one, by name
	Adds                          // a flag's items hold besides the file's
	CallOnly                      // it cannot stand outside a call
	Defines                       // it makes a group or a call what it is, so one flag cannot stand for several of them
	OwnServer                     // it is meant for the user's own servers, so a stack among them does not inherit it
	Agreed                        // all files that give it must give the same
	Unvaried                      // no sweep may vary it; nor may any vary a key that is masked
	Bulky                         // its value may be as large as a file
	Public                        // it takes any text, and yet is stored as it was written
	Recorded                      // a result has its value even if it was not given
	Unstored                      // the stored scenario lacks it, as a result has a place of its own for it
	Unrepeated                    // the command that repeats a result leaves it out
)

// File says how the files that a key names go to another machine, and into a fingerprint.
type File struct {
	// Folder is true of a place where other keys' files are sought. Their packed form needs none.
	Folder bool
	// Sources lists all that is read for the named files, with their imports. If it is nil, they stand alone.
	Sources func(names []string, with Values) []string
	// Pack compiles the named files into one that needs no import and no compiler. If it is nil, each is copied as it is.
	Pack func(ctx context.Context, names []string, with Values) ([]byte, error)
	// Extension is that of the packed file.
	Extension string
	// PackedAs is the key that takes the packed file, if that is another.
	PackedAs *Key
}

// Need is something that a key needs in order to have an effect.
type Need struct {
	What string // ends "it needs ..."
	// Met judges the need on the one of the sites that is of the type which NewNeed was given.
	Met func(sites ...any) bool
	// By names the keys, or their families, whose flags can make it unmet. No flag can take a file's key away,
	// so that key is then forgiven.
	By []string
	// Strict is true if every call that gets a value other than zero must meet it. Any other need is met by one call,
	// so that a key at the top may suit only some targets.
	Strict bool
}

// NewNeed returns a need that is judged on a site of type S.
func NewNeed[S any](what string, met func(S) bool, by ...string) Need {
	return Need{What: what, By: by, Met: func(sites ...any) bool {
		for _, site := range sites {
			if site, ok := site.(S); ok {
				return met(site)
			}
		}
		panic("no site can judge the need of " + what)
	}}
}

func (k *Key) Is(traits Traits) bool { return k.Traits&traits != 0 }

func (k *Key) FlagName() string { return cmp.Or(k.Flag, k.Name) }

// ArgName returns what help shows after the flag. It is empty for a switch.
func (k *Key) ArgName() string { return cmp.Or(k.Arg, k.Type.Arg) }

// HelpIn returns its help in one command, with the default in parentheses.
func (k *Key) HelpIn(command Commands) string {
	use := k.In[command]
	help := cmp.Or(use.Help, k.Help)
	if without := cmp.Or(use.Unset, use.Default, k.Unset, k.Default); without != "" && !k.Type.Switch {
		help += " (" + without + ")"
	}
	return help
}

// StandsIn reports whether a layer of that scope may have the key.
func (k *Key) StandsIn(scope Scope) bool {
	return k.Scope >= min(scope, GroupScope) && (!k.Is(CallOnly) || scope == CallScope)
}

// Places says in words where the key may stand.
func (k *Key) Places() string {
	switch {
	case k.Is(CallOnly):
		return "on a call"
	case k.Scope == TopScope:
		return "at the top"
	case k.Scope == TargetScope:
		return "at the top or on a target"
	}
	return "anywhere"
}

// slot is the same for all keys of a family.
func (k *Key) slot() string { return cmp.Or(k.Family, k.Name) }

// RulesOut reports whether the two are one key, or of one family.
func (k *Key) RulesOut(other *Key) bool {
	return k == other || k.Family != "" && k.Family == other.Family
}

// Collides reports whether the two keys set the same thing.
func (k *Key) Collides(other *Key) bool {
	return k.RulesOut(other) || k.Undoes == other.Name || other.Undoes == k.Name
}

// Replaces reports whether a flag of the key leaves nothing of the other.
func (k *Key) Replaces(other *Key) bool {
	return k.Collides(other) && !k.Is(Merges|Adds) && other.Undoes != k.Name
}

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
