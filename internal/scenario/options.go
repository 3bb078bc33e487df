package scenario

import (
	"errors"
	"maps"

	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

// options is what the keys set. Each layer is applied to a copy of those further out.
type options struct {
	*reader
	mode Mode
	// given has the innermost setting of each key, by name, but for defaults.
	given map[string]*keys.Setting

	// These are the scenario's own types, as far as they are filled in.
	target Target
	group  spec.Group
	call   spec.Call

	// These hold what is settled only once all layers are known.
	plan    planOptions
	server  serverOptions
	load    loadOptions
	request requestOptions
	limits  []keys.Entry // each threshold, and where it was given
}

// with returns the options after the layers. A setter never changes memory that o shares.
func (o options) with(layers ...keys.Layer) (options, error) {
	given := map[string]*keys.Setting{}
	maps.Copy(given, o.given)
	o.given = given
	for _, l := range layers {
		for i := range l.Settings {
			s := &l.Settings[i]
			if err := o.set(s.Key, s.Value); err != nil {
				return o, o.hide(s.Fault(err))
			}
			if !l.Defaults {
				given[s.Key.Name] = s
			}
		}
	}
	return o, nil
}

// hide takes the credentials that have been read so far out of a key's error.
func (o *options) hide(err error) error {
	if fault, ok := errors.AsType[*keys.Error](err); ok {
		fault.Key = o.secrets.Hide(fault.Key)
		fault.Cause = errors.New(o.secrets.Hide(fault.Cause.Error()))
	}
	return err
}

func (o *options) set(key *keys.Key, v keys.Value) error {
	if b, own := key.Type.Binding.(binding); own {
		return b.set(o, v)
	}
	value, err := key.Type.Read(o, v)
	values := o.valuesOf(key)
	*values = values.With(key, value)
	return err
}

// valuesOf returns where a protocol's key goes.
func (o *options) valuesOf(key *keys.Key) *keys.Values {
	if key.Scope == keys.CallScope {
		return &o.call.Keys
	}
	return &o.group.Keys
}

// binding ties one of the scenario's own keys to the options, and to a field if it has one.
type binding struct {
	set setter
	// field points to that field in the options, and fields to every such field of a finished target.
	field  func(*options) any
	fields func(*Target) []any
}

type setter func(*options, keys.Value) error

// by is the type of a key that a function of its own reads and applies.
func by(form keys.Form, set setter) keys.Type {
	return keys.Type{Form: form, Binding: binding{set: set}}
}

// to is the type of a key that replaces one field of the options.
func to[T any](parser keys.Parser[T], field func(*options) *T) keys.Type {
	return parser.Type(binding{
		field: func(o *options) any { return field(o) },
		set: func(o *options, v keys.Value) (err error) {
			*field(o), err = parser.Read(o.reader, v)
			return err
		},
	})
}

// part is a struct that keys fill: the one in the options, and all that a finished target has.
type part[P any] struct {
	in  func(*options) *P
	all func(*Target) []*P
}

var (
	ofPlan    = part[Plan]{func(o *options) *Plan { return &o.plan.Plan }, func(*Target) []*Plan { return nil }}
	ofTarget  = part[Target]{func(o *options) *Target { return &o.target }, func(t *Target) []*Target { return []*Target{t} }}
	ofProcess = part[Process]{func(o *options) *Process { return &o.target.Process }, (*Target).processes}
	ofGroup   = part[spec.Group]{func(o *options) *spec.Group { return &o.group }, (*Target).groups}
	ofCall    = part[spec.Call]{func(o *options) *spec.Call { return &o.call }, (*Target).calls}
)

// in is the type of a key that replaces one field of a part.
func in[P, T any](p part[P], parser keys.Parser[T], field func(*P) *T) keys.Type {
	return endsIn(p, to(parser, func(o *options) *T { return field(p.in(o)) }), field)
}

// endsIn names the field in which a key's value ends up, for masking it, carrying its file or leaving it out of a fingerprint.
func endsIn[P, T any](p part[P], t keys.Type, field func(*P) *T) keys.Type {
	b := t.Binding.(binding)
	b.field = func(o *options) any { return field(p.in(o)) }
	b.fields = func(t *Target) (fields []any) {
		for _, each := range p.all(t) {
			fields = append(fields, field(each))
		}
		return fields
	}
	t.Binding = b
	return t
}

// fieldsOf returns a pointer to each field of the target that one of the scenario's own keys ends in.
func (t *Target) fieldsOf(key *keys.Key) []any {
	if b, own := key.Type.Binding.(binding); own && b.fields != nil {
		return b.fields(t)
	}
	return nil
}

func (t *Target) processes() []*Process {
	all := []*Process{&t.Process}
	for i := range t.Services {
		all = append(all, &t.Services[i].Process)
	}
	for i := range t.Replicas {
		all = append(all, &t.Replicas[i].Process)
	}
	return all
}

func (t *Target) groups() (all []*spec.Group) {
	for i := range t.Groups {
		all = append(all, &t.Groups[i])
	}
	return all
}

func (t *Target) calls() (all []*spec.Call) {
	for _, g := range t.Groups {
		for i := range g.Calls {
			all = append(all, &g.Calls[i])
		}
	}
	return all
}

// values returns the protocols' keys of each group and each call.
func (t *Target) values() (all []*keys.Values) {
	for _, g := range t.groups() {
		all = append(all, &g.Keys)
	}
	for _, call := range t.calls() {
		all = append(all, &call.Keys)
	}
	return all
}
