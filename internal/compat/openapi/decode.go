package openapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"go.yaml.in/yaml/v3"

	"rpclab/internal/base/lazy"
)

// decode reads JSON or YAML as the values of encoding/json. An integer that a float64 may round, such as a 64-bit id, is a json.Number.
func decode(text []byte) (value any, err error) {
	if json.Valid(text) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		err = decoder.Decode(&value)
	} else {
		value, err = decodeYAML(text) // its error has a line, and holds for JSON too
	}
	if err != nil {
		cause := strings.Join(strings.Fields(err.Error()), " ")
		return nil, errors.New(strings.TrimPrefix(strings.TrimPrefix(cause, "yaml: "), "unmarshal errors: "))
	}
	return normalized(value)
}

// maxMarks bounds the punctuation of YAML, since the parser takes some hundred bytes for each value that a mark may begin.
const maxMarks = 3_000_000

func decodeYAML(text []byte) (value any, err error) {
	marks := 0
	for _, mark := range []string{",", "[", "{", ":", "? ", "- ", "-\t", "?\t", "\n", "\r"} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks-bytes.Count(text, []byte("\r\n")) > maxMarks {
		return nil, errors.New("as YAML it is past the limit of 3,000,000 lines, keys and items; convert it to JSON")
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return nil, err
	}
	keepAsText(&root)
	err = root.Decode(&value) // it merges, and bounds what aliases expand to
	return value, err
}

// keepAsText marks dates and keys, such as the status 200, as the strings that they are in JSON.
func keepAsText(parent *yaml.Node) {
	for i, child := range parent.Content {
		isKey := parent.Kind == yaml.MappingNode && i%2 == 0
		if child.Kind == yaml.ScalarNode && (child.Tag == "!!timestamp" || isKey && child.Tag != "!!merge") {
			child.Tag = "!!str"
		}
		keepAsText(child)
	}
}

var longInteger = lazy.Regexp(`^-?\d{16,}$`)

// normalized changes the numbers within a list or an object in place.
func normalized(value any) (_ any, err error) {
	switch value := value.(type) {
	case int, int64, uint64:
		return normalized(json.Number(fmt.Sprint(value)))
	case json.Number:
		if longInteger().MatchString(string(value)) {
			return value, nil
		}
		number, _ := value.Float64() // infinite if it is out of range
		return normalized(number)
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return nil, errors.New("it has a number that is not finite")
		}
	case []any:
		for i, item := range value {
			if value[i], err = normalized(item); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for name, field := range value {
			if value[name], err = normalized(field); err != nil {
				return nil, err
			}
		}
	case map[any]any:
		return nil, errors.New("it has a key that is not a string")
	}
	return value, nil
}
