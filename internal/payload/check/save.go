package check

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"rpclab/internal/payload/feed"
)

// A Saver takes a value from a response. Its text is valid until the Saver returns.
type Saver func(name string, value feed.Value)

// A save takes a value from JSON.
type save struct {
	name    string
	path    path
	missing string
}

// A match takes one from any text.
type match struct {
	name    string
	pattern *regexp.Regexp
	missing string
}

func (c *Checks) compileSaves(paths, patterns map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		written := strings.TrimSpace(paths[name])
		path, rest, err := parsePath(written)
		if err == nil && rest != "" {
			err = badPath(written)
		}
		if err != nil {
			return fmt.Errorf("save %.60q: %w", name, err)
		}
		c.saves = append(c.saves, save{name, path, fmt.Sprintf("the response has no %.100q to save", written)})
	}
	for _, name := range slices.Sorted(maps.Keys(patterns)) {
		pattern, err := regexp.Compile(patterns[name])
		if err != nil {
			return fmt.Errorf("save-match %.60q: %w", name, err)
		}
		if groups := pattern.NumSubexp(); groups != 1 {
			return fmt.Errorf(`save-match %.60q: it has %d groups, and needs one around the value, as in 'value="([^"]+)"'; `+
				"write any other as (?:...)", name, groups)
		}
		c.matches = append(c.matches, match{name, pattern, fmt.Sprintf("the response has no match to save as %.60q", name)})
	}
	return nil
}

// Saves reports whether there are values to save. c may be nil.
func (c *Checks) Saves() bool { return c != nil && len(c.saves)+len(c.matches) > 0 }

// Find passes on what would be saved of a response, even of one that fails its checks or is cut short.
func (c *Checks) Find(response []byte, found Saver) {
	if c.Saves() {
		c.save(response, &document{root: rootOf(response)}, found)
	}
}

// save returns "", or the failure for the first value that is missing or null.
func (c *Checks) save(response []byte, parsed *document, keep Saver) (failure string) {
	for i, s := range c.saves {
		if got := parsed.find(len(c.fields)+i, s.path); got.Type == gjson.Null {
			failure = cmp.Or(failure, s.missing)
		} else if keep != nil {
			keep(s.name, feed.FromJSON(got))
		}
	}
	return cmp.Or(failure, c.saveMatches(response, keep))
}

func (c *Checks) saveMatches(response []byte, keep Saver) (failure string) {
	for _, m := range c.matches {
		if at := m.pattern.FindSubmatchIndex(response); at == nil || at[2] < 0 {
			failure = cmp.Or(failure, m.missing)
		} else if keep != nil {
			keep(m.name, feed.Value{Text: view(response[at[2]:at[3]]), Kind: feed.Untyped})
		}
	}
	return failure
}
