package transcode

import (
	"cmp"
	"slices"
)

// A Reader reads one response after another, for one worker. Its zero value is ready.
// What it returns is valid until its next call, and while the response does not change.
type Reader struct {
	selection *Selection
	wire      []byte

	json     []byte
	defaults bool  // write the fields that are at their defaults
	err      error // the library's, of a part that was left to it
	// Of each message and each map that is open.
	sections []section
	entries  []entry
}

type entry struct {
	key   scalar
	value []byte // the section
}

// Open takes a response, or declines it. It looks at all of it, so that no malformed response passes a check.
func (r *Reader) Open(s *Selection, wire []byte) (ok bool) {
	r.selection = s
	r.wire = wire
	return s.root.isOrdinary(wire, 0)
}

// JSON returns all of the response, with or without the fields that are at their defaults.
func (r *Reader) JSON(defaults bool) ([]byte, error) {
	r.restart(defaults)
	r.json = slices.Grow(r.json, len(r.wire)/2*3) // spares a large response most of the copies that growing takes
	r.message(r.selection.root, r.wire, false)
	return r.json, r.err
}

func (r *Reader) restart(defaults bool) {
	r.json = r.json[:0]
	r.defaults = defaults
	r.err = nil
}

// message leaves a merged one to the library, as to merge again at each level would take memory for each.
func (r *Reader) message(l *layout, wire []byte, merged bool) {
	if l.hasOwnForm || merged {
		json, err := l.method.DecodeAs(l.desc, wire, r.defaults)
		r.json = append(r.json, json...)
		r.err = cmp.Or(r.err, err)
		return
	}
	base := len(r.sections)
	r.sections = l.appendSections(r.sections, wire)
	r.json = append(r.json, '{')
	for i := range l.fields {
		if f, section := &l.fields[i], r.sections[base+i].of(wire); r.shows(f, section) {
			r.json = append(r.json, f.label...)
			r.field(f, section)
			r.json = append(r.json, ',')
		}
	}
	r.close('}')
	r.sections = r.sections[:base]
}

// close ends an object or an array, in place of the comma that follows its last value.
func (r *Reader) close(bracket byte) {
	if last := len(r.json) - 1; r.json[last] == ',' {
		r.json = r.json[:last]
	}
	r.json = append(r.json, bracket)
}

func (r *Reader) shows(f *field, section []byte) bool {
	if f.hasPresence {
		return len(section) > 0
	}
	if r.defaults {
		return true
	}
	given := f.valuesIn(section)
	return given.next() && (f.isList || f.isMap || !given.isZero())
}

func (r *Reader) field(f *field, section []byte) {
	switch {
	case f.isMap:
		r.object(f, section)
	case f.isList:
		r.json = append(r.json, '[')
		for element := f.valuesIn(section); element.next(); {
			r.value(f, element.scalar, false)
			r.json = append(r.json, ',')
		}
		r.close(']')
	default:
		value, merged := f.single(section)
		r.value(f, value, merged)
	}
}

func (r *Reader) value(f *field, value scalar, merged bool) {
	if f.isMessage {
		r.message(f.message(), value.data, merged)
	} else {
		r.json = f.appendJSON(r.json, value)
	}
}

// object writes a map. Of entries with one key, the last stands.
func (r *Reader) object(f *field, section []byte) {
	keyField, valueField := f.entry()
	base := len(r.entries)
	for given := f.valuesIn(section); given.next(); {
		r.entries = append(r.entries, r.entry(f, given.data))
	}
	entries := r.entries[base:]
	slices.SortStableFunc(entries, func(a, b entry) int { return keyField.compare(a.key, b.key) })
	r.json = append(r.json, '{')
	for i, e := range entries {
		if i+1 == len(entries) || keyField.compare(e.key, entries[i+1].key) != 0 {
			r.json = append(keyField.appendKey(r.json, e.key), ':')
			r.field(valueField, e.value)
			r.json = append(r.json, ',')
		}
	}
	r.close('}')
	r.entries = r.entries[:base]
}

func (r *Reader) entry(f *field, wire []byte) entry {
	keyField, valueField := f.entry()
	sections := r.sectionsOf(f.message(), wire)
	key, _ := keyField.single(sections[keyField.index].of(wire))
	return entry{key, sections[valueField.index].of(wire)}
}

// sectionsOf returns those of a message. They are valid until the reader next needs any.
func (r *Reader) sectionsOf(l *layout, wire []byte) []section {
	base := len(r.sections)
	all := l.appendSections(r.sections, wire)
	r.sections = all[:base]
	return all[base:]
}
