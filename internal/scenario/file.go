package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxFileSize = 8 << 20
	// maxValues and maxDepth bound what aliases can expand to.
	maxValues = 1_000_000
	maxDepth  = 100
)

// readFile reads a scenario in YAML, or in JSON, which is YAML too.
func readFile(name string) (Value, error) {
	v, err := ReadYAML(name)
	if err == nil && v.Kind != Map {
		err = fmt.Errorf("%s is not a scenario: it has no keys, such as url or targets", name)
	}
	return v, err
}

// ReadYAML reads a file of one YAML document.
func ReadYAML(name string) (Value, error) {
	file, err := os.Open(name)
	if err != nil {
		return Value{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return Value{}, err
	}
	if len(data) > maxFileSize {
		return Value{}, fmt.Errorf("%s is past the limit of 8 MiB; put large bodies in a data-file", name)
	}
	dir, err := filepath.Abs(filepath.Dir(name))
	if err != nil {
		return Value{}, err
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return Value{Kind: Null}, nil
	} else if err != nil {
		return Value{}, fmt.Errorf("%s: %s", name, strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return Value{}, fmt.Errorf("%s holds more than one YAML document", name)
	}
	return (&converter{name: name, dir: dir}).convert(document.Content[0], 0)
}

type converter struct {
	name, dir string
	values    int
}

func (c *converter) where(node *yaml.Node) string { return fmt.Sprintf("%s:%d", c.name, node.Line) }

func (c *converter) convert(node *yaml.Node, depth int) (v Value, err error) {
	v = Value{Where: c.where(node), Dir: c.dir}
	if c.values++; c.values > maxValues || depth > maxDepth {
		return v, fmt.Errorf("%s: the file is nested too deeply, or its aliases expand too far", v.Where)
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.convert(node.Alias, depth+1)
	case yaml.SequenceNode:
		v.Kind, v.List = List, make([]Value, len(node.Content))
		for i := 0; i < len(v.List) && err == nil; i++ {
			v.List[i], err = c.convert(node.Content[i], depth+1)
		}
	case yaml.MappingNode:
		v.Kind = Map
		v.Map, err = c.entries(node, depth)
	default:
		switch v.Text = node.Value; node.ShortTag() {
		case "!!null":
			v.Kind = Null
		case "!!bool":
			v.Literal = strings.ToLower(v.Text)
		case "!!int", "!!float": // any other spelling, such as 007 or 0x10, stays text
			if json.Valid([]byte(v.Text)) {
				v.Literal = v.Text
			}
		}
	}
	return v, err
}

func (c *converter) entries(node *yaml.Node, depth int) (entries []Entry, _ error) {
	var merged []Entry
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, where := pair[0].Value, c.where(pair[0])
		if pair[0].Kind != yaml.ScalarNode {
			return nil, fmt.Errorf(`%s: a value that begins with {{ needs quotes around it`, where)
		}
		value, err := c.convert(pair[1], depth+1)
		switch {
		case err != nil:
			return nil, err
		case pair[0].ShortTag() == "!!merge":
			for _, item := range value.items() {
				merged = append(merged, item.Map...)
			}
		case seen[key]:
			return nil, fmt.Errorf("%s: %s: it is given twice", where, key)
		default:
			seen[key], entries = true, append(entries, Entry{key, where, value})
		}
	}
	for _, entry := range merged {
		if !seen[entry.Key] {
			seen[entry.Key], entries = true, append(entries, entry)
		}
	}
	return entries, nil
}
