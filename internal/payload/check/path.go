package check

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// A path leads to one value. gjson's queries and wildcards are left out: they compare through
// floats, and a mistyped one just finds nothing.
type path []segment

// A segment is a key or an index, as a gjson path.
type segment struct {
	key   string // as it was typed
	exact string
	camel string // the key as protojson spells it; "" if that is the same
}

// segmentSyntax matches .key, [0], ["key"] or ['key'].
var segmentSyntax = regexp.MustCompile(`^(?:\.([^.\[\]=!<>~*?()"']+)|\.?\[(?:(\d+)|"([^"]+)"|'([^']+)')\])`)

// parsePath reads the path at the start of written, and returns what follows it.
func parsePath(written string) (p path, rest string, err error) {
	rest = written
	after, rooted := strings.CutPrefix(written, "$")
	after = strings.TrimSpace(after)
	if rooted && (after == "" || strings.ContainsAny(after[:1], ".[=")) {
		rest = after
	} else if !strings.HasPrefix(written, ".") {
		rest = "." + written
	}
	for {
		match := segmentSyntax.FindStringSubmatch(rest)
		if match == nil {
			break
		}
		rest = strings.TrimSpace(rest[len(match[0]):])
		bare := strings.TrimSpace(match[1])
		key := bare + match[2] + match[3] + match[4]
		next := segment{key: key, exact: gjson.Escape(key)}
		if bare == "#" {
			next.exact = bare // an array's length
		} else if camel := camelCase(bare); camel != bare {
			next.camel = gjson.Escape(camel)
		}
		p = append(p, next)
	}
	if rest != "" && !strings.ContainsAny(rest[:1], "=!<>~") {
		return nil, "", badPath(written)
	}
	return p, rest, nil
}

func badPath(written string) error {
	path, _, _ := strings.Cut(written, "=") // the value may be a credential
	return fmt.Errorf(`%.100q is not a path; write one like order.items[0].id, items.# or labels["a.b"], without wildcards or filters`,
		path)
}

// camelCase returns the JSON name that protobuf gives a field.
func camelCase(name string) string {
	words := strings.Split(name, "_")
	if words[0] == "" {
		return name
	}
	for i, word := range words[1:] {
		if word != "" && 'a' <= word[0] && word[0] <= 'z' {
			words[i+1] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// because returns ": " and the reason that why gives for the path, if it gives one.
func (p path) because(why func(path []string) string) string {
	var keys []string
	for _, s := range p {
		keys = append(keys, s.key)
	}
	if reason := why(keys); reason != "" {
		return ": " + reason
	}
	return ""
}

func (p path) find(value gjson.Result) gjson.Result {
	for _, s := range p {
		if value.Type != gjson.JSON {
			return gjson.Result{} // gjson would look for JSON inside a string
		}
		next := value.Get(s.exact)
		if !next.Exists() && s.camel != "" {
			next = value.Get(s.camel)
		}
		value = next
	}
	return value
}
