package transcode

import (
	"strconv"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/reflect/protoreflect"

	"rpclab/internal/payload/check"
	"rpclab/internal/payload/protoschema"
)

// A Selection is the paths that checks follow into a method's responses. It is safe for concurrent use.
type Selection struct {
	root   *layout
	routes []route
}

// A route is as much of a path as can be followed on the wire. The rest, such as the keys in a Struct, is followed in JSON.
type route struct {
	steps []step
	keys  int // how many of the path's the steps take
	// onlyPresence is true if the value at its end is not needed, and cannot be null.
	onlyPresence bool
}

// A step leads from a message to a field, and on into it if it is a list or a map and the path says how.
type step struct {
	field  *field
	into   inside
	index  int
	wanted []scalar // the keys to try, in order
}

type inside int

const (
	nowhere inside = iota
	toLength
	toElement
	toEntry
)

// Select compiles paths into the JSON that a response has with its fields at their defaults.
func Select(method *protoschema.Method, paths []check.Path) *Selection {
	s := &Selection{root: layoutOf(method, method.Desc.Output())}
	for _, path := range paths {
		s.routes = append(s.routes, s.root.route(path))
	}
	return s
}

func (l *layout) route(path check.Path) (r route) {
	keys := path.Keys
	var reached *field
	for len(keys) > 0 && !l.hasOwnForm {
		s := step{field: l.onlyField(keys[0])}
		if s.field == nil {
			break
		}
		keys = keys[1:]
		if len(keys) > 0 && s.enter(keys[0]) {
			keys = keys[1:]
		}
		r.steps = append(r.steps, s)
		reached = s.field
		if s.into == toEntry {
			_, reached = reached.entry()
		}
		if !reached.isMessage || reached.isMap || reached.isList && s.into != toElement {
			break
		}
		l = reached.message()
	}
	r.keys = len(path.Keys) - len(keys)
	r.onlyPresence = path.OnlyPresence && len(keys) == 0 && reached != nil && !reached.takesNull
	return r
}

// onlyField returns the field that a key stands for, or nil if there is none or more than one.
func (l *layout) onlyField(key check.Key) (found *field) {
	for i := range l.fields {
		if name := l.fields[i].desc.JSONName(); name != key.Name && name != key.Camel {
			continue
		}
		if found != nil {
			return nil
		}
		found = &l.fields[i]
	}
	return found
}

func (s *step) enter(key check.Key) (ok bool) {
	index, err := strconv.ParseUint(key.Name, 10, 31)
	switch {
	case s.field.isList && key.IsLength:
		s.into = toLength
	case s.field.isList && err == nil:
		s.into, s.index = toElement, int(index)
	case s.field.isMap && key.Name != "" && !key.IsLength:
		s.into = toEntry
		keyField, _ := s.field.entry()
		for _, name := range []string{key.Name, key.Camel} {
			if wanted, ok := keyField.parseKey(name); ok {
				s.wanted = append(s.wanted, wanted)
			}
		}
	}
	return s.into != nowhere
}

// Find follows one of the selection's paths in the response that is open, as a check.Finder does.
func (r *Reader) Find(path int) (_ gjson.Result, keys int) {
	route := &r.selection.routes[path]
	return r.follow(route), route.keys
}

func (r *Reader) follow(route *route) gjson.Result {
	r.restart(true)
	var (
		f      *field
		value  = scalar{data: r.wire}
		merged bool
	)
	for i := range route.steps {
		s := &route.steps[i]
		f = s.field
		section := r.sectionsOf(f.parent, value.data)[f.index].of(value.data)
		found := !f.hasPresence || len(section) > 0
		switch {
		case s.into == toLength:
			r.json = strconv.AppendInt(r.json, f.length(section), 10)
			return r.written()
		case s.into == toElement:
			value, found = f.element(section, s.index)
		case s.into == toEntry:
			section, found = r.lookUp(f, section, s.wanted)
			_, f = f.entry()
			value, merged = f.single(section)
		case !f.isList && !f.isMap:
			value, merged = f.single(section)
		case !route.onlyPresence:
			r.field(f, section)
			return r.written()
		}
		if !found {
			return gjson.Result{}
		}
	}
	switch {
	case route.onlyPresence:
		return gjson.Result{Type: gjson.True}
	case f == nil:
		r.message(r.selection.root, r.wire, false)
	case f.kind == protoreflect.StringKind:
		return gjson.Result{Type: gjson.String, Str: asString(value.data)}
	default:
		r.value(f, value, merged)
	}
	return r.written()
}

func (r *Reader) written() gjson.Result {
	if r.err != nil {
		return gjson.Result{}
	}
	return gjson.Parse(asString(r.json))
}

func (f *field) length(section []byte) (n int64) {
	for element := f.valuesIn(section); element.next(); {
		n++
	}
	return n
}

func (f *field) element(section []byte, index int) (_ scalar, found bool) {
	for element := f.valuesIn(section); element.next(); index-- {
		if index == 0 {
			return element.scalar, true
		}
	}
	return scalar{}, false
}

// lookUp returns the section of the value of the first key that a map has.
func (r *Reader) lookUp(f *field, section []byte, keys []scalar) (value []byte, found bool) {
	keyField, _ := f.entry()
	for i := 0; i < len(keys) && !found; i++ {
		for given := f.valuesIn(section); given.next(); {
			if e := r.entry(f, given.data); keyField.compare(e.key, keys[i]) == 0 {
				value, found = e.value, true
			}
		}
	}
	return value, found
}
