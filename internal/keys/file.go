package keys

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"rpclab/internal/base/lazy"
	"rpclab/internal/base/userfile"
)

const (
	// MaxFileSize bounds a document, and a value whose variables have been filled in.
	MaxFileSize = 2 << 20
	// These bound a file after its aliases are expanded.
	maxValues   = 100_000
	maxTextSize = 4 * MaxFileSize
	maxDepth    = 100
	// maxSearched is the largest file that is parsed again to find the line of a fault.
	maxSearched = 128 << 10
)

const (
	curlyQuotes = "“”„‘’«"
	fenced      = "it is within Markdown's ``` lines; remove them"
)

// ReadFile reads a file of one YAML or JSON document.
func ReadFile(name string) (Value, error) {
	data, err := userfile.Read(name, MaxFileSize)
	if errors.Is(err, userfile.ErrTooLarge) {
		return Value{}, fmt.Errorf("%w; put large bodies in a data-file", err)
	}
	if err != nil {
		return Value{}, err
	}
	data, err = DecodeText(name, data)
	if err != nil {
		return Value{}, err
	}
	return Parse(name, data)
}

// Parse reads a YAML or JSON document of that name.
func Parse(name string, data []byte) (Value, error) {
	dir, err := filepath.Abs(filepath.Dir(name))
	if err != nil {
		return Value{}, err
	}
	parse := parseYAML
	if NamesJSON(name) || json.Valid(data) {
		parse = parseJSON
	}
	root, err := parse(name, data)
	if root == nil || err != nil {
		return Value{Kind: Null}, err
	}
	return (&converter{name: name, dir: dir}).convert(root, 0)
}

var (
	yamlError = lazy.Regexp(`^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// yamlSlips are what people most often do wrong, which the parser describes only in its own terms.
	yamlSlips = []struct {
		sign   func() *regexp.Regexp
		remedy string
	}{
		{lazy.Regexp(`^ *\t\s*\S`), "it is indented with a tab, and YAML takes only spaces"},
		{lazy.Regexp(`(^ *|[:-])\x{a0}`), "it has a no-break space, and YAML takes only plain ones"},
		{lazy.Regexp("^```"), fenced},
		{lazy.Regexp(`[:\[,-] *[` + curlyQuotes + `]`), "it has curly quotes, and YAML takes only straight ones"},
		{lazy.Regexp(`^[^"'#]*(\{\{|[\[{].*\$\{)`), "put quotes around a value that has {{...}} or ${...}"},
		{lazy.Regexp(`"[A-Za-z]:\\[^\\]`), "put a Windows path in single quotes"},
	}
)

// parseYAML returns nil for an empty document.
func parseYAML(name string, data []byte) (*yaml.Node, error) {
	root, second, err := decodeYAML(data)
	if err != nil {
		return nil, syntaxError(name, data, err)
	}
	if second != nil {
		return nil, fmt.Errorf("%s:%d: a second YAML document begins here, and a file holds only one", name, second.Line)
	}
	return root, nil
}

// decodeYAML returns the root of the first document, and the next document that is not empty.
func decodeYAML(data []byte) (root, second *yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		document := new(yaml.Node)
		switch err := decoder.Decode(document); {
		case errors.Is(err, io.EOF):
			return root, nil, nil
		case err != nil:
			return nil, nil, err
		case root == nil:
			root = document.Content[0]
		case document.Content[0].Tag != "!!null":
			return root, document, nil
		}
	}
}

func syntaxError(name string, data []byte, err error) error {
	match := yamlError().FindStringSubmatch(err.Error())
	lines, cause := bytes.SplitAfter(data, []byte("\n")), match[2]
	number, _ := strconv.Atoi(match[1])
	// The parser gives the line where the enclosing block begins. The one at fault is the first
	// with which the file fails in the same way.
	if len(data) <= maxSearched {
		number = sort.Search(len(lines), func(n int) bool {
			_, _, early := decodeYAML(bytes.Join(lines[:n], nil))
			return early != nil && early.Error() == err.Error()
		})
	}
	number = min(max(number, 1), len(lines))
	for n := number; n >= max(number-1, 1); n-- { // some slips show only on the next line
		for _, slip := range yamlSlips {
			if slip.sign().Match(lines[n-1]) {
				return fmt.Errorf("%s:%d: %s", name, n, slip.remedy)
			}
		}
	}
	if strings.HasPrefix(cause, "unknown anchor") { // its name may be a password
		cause = "an alias has no anchor before it; put quotes around a value that begins with *"
	}
	return fmt.Errorf("%s:%d: it is not valid YAML: %s", name, number, cause)
}

// converter expands aliases and merges, and refuses what YAML would silently read as something else.
type converter struct {
	name, dir        string
	values, textSize int
}

func (c *converter) where(node *yaml.Node) string { return c.name + ":" + strconv.Itoa(node.Line) }

var (
	jsonNumber = lazy.Regexp(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	paddedID   = lazy.Regexp(`^0\d+$`)
	knownTags  = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq"}
)

func (c *converter) convert(node *yaml.Node, depth int) (v Value, err error) {
	v = Value{Where: c.where(node), Dir: c.dir}
	c.values++
	c.textSize += len(node.Value)
	switch {
	case depth > maxDepth:
		return v, fmt.Errorf("%s: it is nested past the limit of %d levels, or an alias holds itself", v.Where, maxDepth)
	case c.values > maxValues || c.textSize > maxTextSize:
		return v, fmt.Errorf("%s: with its aliases expanded, the file is past the limit of 100,000 values or 8 MiB", v.Where)
	case node.Style&yaml.TaggedStyle != 0 && !slices.Contains(knownTags, node.Tag):
		return v, fmt.Errorf("%s: rpclab does not read this tag; put quotes around a value that begins with an exclamation mark", v.Where)
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.convert(node.Alias, depth+1)
	case yaml.SequenceNode:
		v.Kind = List
		for i := 0; i < len(node.Content) && err == nil; i++ {
			var item Value
			item, err = c.convert(node.Content[i], depth+1)
			v.List = append(v.List, item)
		}
	case yaml.MappingNode:
		v.Kind = Map
		v.Map, err = c.entries(node, depth)
	default:
		err = v.setScalar(node)
	}
	return v, err
}

func (v *Value) setScalar(node *yaml.Node) error {
	v.Text = node.Value
	first, _ := utf8.DecodeRuneInString(v.Text)
	plain := node.Style == 0
	number := node.Tag == "!!int" || node.Tag == "!!float"
	switch {
	case node.Tag == "!!null":
		v.Kind = Null
	case node.Tag == "!!bool":
		v.Literal = strconv.FormatBool(strings.EqualFold(v.Text, "true"))
	case (plain || number) && jsonNumber().MatchString(v.Text): // YAML takes one too large for a float as text
		v.Literal = v.Text
	case number:
		v.Ambiguous = !paddedID().MatchString(v.Text)
	case plain && strings.ContainsRune(curlyQuotes, first):
		return fmt.Errorf("%s: it has curly quotes, and YAML takes only straight ones", v.Where)
	case plain && first == '\u00a0':
		return fmt.Errorf("%s: it has a no-break space, and YAML takes only plain ones", v.Where)
	}
	return nil
}

func (c *converter) entries(node *yaml.Node, depth int) (entries []Entry, _ error) {
	var merged []Entry
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, err := c.convert(pair[0], depth+1)
		if err != nil {
			return nil, err
		}
		entry := Entry{Key: key.Text, Where: c.where(pair[0])}
		entry.Value, err = c.convert(pair[1], depth+1)
		switch {
		case err != nil:
			return nil, err
		case key.Kind == Map || key.Kind == List:
			return nil, fmt.Errorf("%s: a value that begins with {{ needs quotes around it", entry.Where)
		case node.Style&yaml.FlowStyle != 0 && entry.Value.Kind == Null && entry.Value.Text == "":
			return nil, fmt.Errorf("%s: a key in {...} has no value; "+
				"put a space after each colon, and quotes around text that has a comma", entry.Where)
		case pair[0].Tag == "!!merge":
			for _, item := range entry.Value.Items() {
				merged = append(merged, item.Map...)
				if item.Kind != Map {
					return nil, entry.Faultf("it takes a map, such as *name, or a list of maps")
				}
			}
		case seen[entry.Key]:
			return nil, entry.Faultf("it is given twice")
		default:
			seen[entry.Key] = true
			entries = append(entries, entry)
		}
	}
	for _, entry := range merged {
		if !seen[entry.Key] {
			seen[entry.Key] = true
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// IsText reports whether data is UTF-8 without a zero byte.
func IsText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// DecodeText returns a file's content as UTF-8 without a byte order mark.
func DecodeText(name string, data []byte) ([]byte, error) {
	text := userfile.Text(data)
	if !IsText(text) {
		line := lineAt(text, max(bytes.IndexFunc(text, func(r rune) bool { return r == 0 || r == utf8.RuneError }), 0))
		return nil, fmt.Errorf("%s:%d: the text is not UTF-8; save the file in that encoding", name, line)
	}
	return text, nil
}
