package check

import "github.com/tidwall/gjson"

// A Path leads to a value that is checked or saved.
type Path struct {
	Keys []Key
	// OnlyPresence is true if any value but null will do.
	OnlyPresence bool
}

// A Key is a name or an index. Where an object lacks Name, Camel is tried, which may be the same.
type Key struct {
	Name, Camel string
	// IsLength is true if it stands for an array's length.
	IsLength bool
}

// A Finder finds values in a response that is not JSON, without converting the rest of it.
type Finder interface {
	// Find follows the first keys of one of Checks.Paths. It returns how many, and what they lead to in the response's JSON.
	// That is valid until the next Find.
	Find(path int) (value gjson.Result, keys int)
}

// Paths returns those of the fields, and then those of the values to save. c may be nil.
func (c *Checks) Paths() (paths []Path) {
	if c == nil {
		return nil
	}
	for _, f := range c.fields {
		paths = append(paths, Path{f.path.keys(), f.want == nil})
	}
	for _, s := range c.saves {
		paths = append(paths, Path{Keys: s.path.keys()})
	}
	return paths
}

func (p path) keys() (keys []Key) {
	for _, s := range p {
		key := Key{Name: s.key, Camel: s.key, IsLength: s.exact == "#"}
		if s.camel != "" {
			key.Camel = camelCase(s.key)
		}
		keys = append(keys, key)
	}
	return keys
}

// ReadsText reports whether any check needs the whole response as text. c may be nil.
func (c *Checks) ReadsText() bool { return c != nil && len(c.texts)+len(c.matches) > 0 }

// ApplyFound is Apply for checks that read no text.
func (c *Checks) ApplyFound(finder Finder, save Saver) (failure string) {
	response := document{finder: finder}
	if failure := c.checkFields(&response); failure != "" {
		return failure
	}
	return c.save(nil, &response, save)
}

// A document is a response's JSON, unless it has a finder.
type document struct {
	root   gjson.Result
	finder Finder
}

// find follows the path that has that place in Checks.Paths.
func (d *document) find(place int, p path) gjson.Result {
	if d.finder == nil {
		return p.find(d.root)
	}
	value, keys := d.finder.Find(place)
	return p[keys:].find(value)
}
