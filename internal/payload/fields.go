package payload

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"rpclab/internal/base/jsontext"
	"rpclab/internal/base/spell"
	"rpclab/internal/payload/feed"
)

// SavedGroup is the field under which a template finds saved values.
const SavedGroup = "saved"

// A field is {{.group.name}}, where group is a feed or SavedGroup. ghz's variables have no group.
type field struct{ group, name string }

// A binding gives the interpreter a field's value.
type binding struct {
	produce producer
	named   bool // the template names the field itself, so it must be there even if the row lacks it
}

// resolve checks the names that lead from the root of the data, respells them as the data does,
// and binds what they reach. The producer is nil unless they reach exactly one field.
func (c *compiler) resolve(names []*string) (path, producer, error) {
	if c.request.ghz {
		return c.resolveGhz(names)
	}
	groups := c.groups()
	if len(names) == 0 {
		for _, group := range groups {
			c.bindGroup(group)
		}
		return path{}, nil, nil
	}
	if !respell(names[0], groups) {
		return nil, nil, unknownGroup(*names[0], groups)
	}
	group := *names[0]
	if len(names) == 1 {
		c.bindGroup(group)
		return path{group}, c.rowProducer(group), nil
	}
	if members := c.members(group); !respell(names[1], members) {
		hint := spell.Hint(*names[1], members)
		if group == SavedGroup {
			return nil, nil, fmt.Errorf("no earlier call saves %.60q%s", *names[1], hint)
		}
		return nil, nil, fmt.Errorf("feed %q has no column %.60q in %s%.100s", group, *names[1], c.feed(group).Table.Origin(), hint)
	}
	f := field{group, *names[1]}
	produce := c.producer(group, slices.Index(c.members(group), f.name))
	c.bindings[f] = binding{produce, true}
	if len(names) > 2 {
		return nil, nil, nil // inside a JSON value
	}
	return path{group, f.name}, produce, nil
}

func unknownGroup(name string, groups []string) error {
	switch function := name; {
	case name == SavedGroup:
		return fmt.Errorf("no earlier call saves a value; {{.%s}} is for those that follow one, in then or flow", SavedGroup)
	case respell(&function, slices.Collect(maps.Keys(functions))):
		return fmt.Errorf("unknown feed %q; the function is written {{%s}}", name, function)
	case len(groups) == 0:
		return fmt.Errorf("unknown feed %.60q; there are no feeds", name)
	}
	return fmt.Errorf("unknown feed %.60q%s", name, spell.Hint(name, groups))
}

// checkPresent refuses to print a column that some row lacks, which would send a request with a hole.
func (c *compiler) checkPresent(value path) error {
	if len(value) != 2 || value[0] == SavedGroup {
		return nil
	}
	if row, ok := c.feed(value[0]).Table.FirstAbsent(slices.Index(c.members(value[0]), value[1])); ok {
		return fmt.Errorf("row %d of feed %q has no key %.60q; add it, or use it under {{with}} or {{if}}", row+1, value[0], value[1])
	}
	return nil
}

func (c *compiler) groups() []string {
	var names []string
	for _, f := range c.request.source.feeds {
		names = append(names, f.name)
	}
	if len(c.spec.Saved) > 0 {
		names = append(names, SavedGroup)
	}
	return names
}

func (c *compiler) members(group string) []string {
	if group == SavedGroup {
		return c.spec.Saved
	}
	return c.feed(group).Table.Columns()
}

func (c *compiler) feed(name string) *cursor {
	feeds := c.request.source.feeds
	return feeds[slices.IndexFunc(feeds, func(f *cursor) bool { return f.name == name })]
}

func (c *compiler) bindGroup(group string) {
	for i, name := range c.members(group) {
		if f := (field{group, name}); !c.bindings[f].named {
			c.bindings[f] = binding{produce: c.producer(group, i)}
		}
	}
}

// producer returns the producer of a group's member, and notes that the request uses the group.
func (c *compiler) producer(group string, member int) producer {
	if group == SavedGroup {
		c.usesSaved = true
		name := c.spec.Saved[member]
		return func(r *Renderer, dst []byte) ([]byte, feed.Kind, error) { return r.values.appendSaved(dst, name) }
	}
	f := c.feed(group)
	if !slices.Contains(c.request.feeds, f) {
		c.request.feeds = append(c.request.feeds, f)
	}
	return func(r *Renderer, dst []byte) ([]byte, feed.Kind, error) {
		value := f.Table.Cell(int(r.values.rows[f.index]), member)
		return append(dst, value.Text...), value.Kind, nil
	}
}

// rowProducer returns the producer of a feed's whole row, as a compact JSON object with its keys sorted. For saved values it is nil.
func (c *compiler) rowProducer(group string) producer {
	if group == SavedGroup {
		return nil
	}
	f := c.feed(group)
	names := f.Table.Columns()
	places := make(map[string]int, len(names))
	for i, name := range names {
		places[name] = i
	}
	var columns []int
	for _, name := range slices.Sorted(maps.Keys(places)) {
		columns = append(columns, places[name])
	}
	return func(r *Renderer, dst []byte) ([]byte, feed.Kind, error) {
		dst = append(dst, '{')
		first := len(dst)
		for _, column := range columns {
			cell := f.Table.Cell(int(r.values.rows[f.index]), column)
			if cell.Kind == feed.Absent {
				continue
			}
			if len(dst) > first {
				dst = append(dst, ',')
			}
			dst = append(jsontext.AppendString(dst, names[column]), ':')
			switch cell.Kind {
			case feed.JSON:
				start := len(dst)
				dst = append(dst, cell.Text...)
				dst = dst[:start+compact(dst[start:])]
			case feed.Null:
				dst = append(dst, "null"...)
			default:
				dst = jsontext.AppendString(dst, cell.Text)
			}
		}
		return append(dst, '}'), feed.JSON, nil
	}
}

// respell replaces a name with the only known one that folds to the same, unless it is known itself.
func respell(name *string, known []string) bool {
	if slices.Contains(known, *name) {
		return true
	}
	folded := Fold(*name)
	matches := slices.DeleteFunc(slices.Clone(known), func(k string) bool { return Fold(k) != folded })
	if len(matches) == 1 {
		*name = matches[0]
	}
	return len(matches) == 1
}

// Fold drops case, spaces, hyphens and underscores, so that .first_name finds "First Name".
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '-' || r == '_' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
