package protoschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// nestsTooDeep counts brackets outside strings. It is cheap enough to run before every parse.
func nestsTooDeep(data []byte) bool {
	if len(data) <= maxJSONDepth || bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= maxJSONDepth {
		return false
	}
	depth, inString := 0, false
	for i := 0; i < len(data) && depth <= maxJSONDepth; i++ {
		switch c := data[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > maxJSONDepth
}

// A node is a JSON value, with its members in order and any repeated name kept.
type node struct {
	name     string // within an object
	raw      []byte
	children []node // of an object or an array
}

const (
	jsonObject = "object"
	jsonArray  = "array"
	jsonString = "string"
	jsonNull   = "null"
)

// kind describes a value without giving it away.
func (n node) kind() string {
	switch n.raw[0] {
	case '{':
		return jsonObject
	case '[':
		return jsonArray
	case '"':
		return jsonString
	case 'n':
		return jsonNull
	case 't', 'f':
		return "boolean"
	}
	return "number"
}

// text returns a string without its quotes, and any other value as it is written.
func (n node) text() string {
	text := string(n.raw)
	if n.kind() == jsonString {
		_ = json.Unmarshal(n.raw, &text) // it has been parsed before
	}
	return text
}

func parseJSON(data []byte) (node, error) {
	// The added space makes an early end the only error that lies past the data.
	err := json.Unmarshal(append(bytes.Clone(data), ' '), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return node{}, syntaxError(data, int(syntax.Offset)-1)
	}
	return newNode(data, gjson.ParseBytes(data)), nil
}

func newNode(data []byte, value gjson.Result) node {
	n := node{raw: bytes.TrimSpace(data[value.Index:][:len(value.Raw)])}
	if value.Type != gjson.JSON {
		return n
	}
	for name, member := range value.ForEach {
		child := newNode(data, member)
		child.name = name.Str
		n.children = append(n.children, child)
	}
	return n
}

// syntaxError places a fault and names its cause, without the parser's words, which quote the data.
func syntaxError(data []byte, offset int) error {
	offset = min(max(offset, 0), len(data))
	before, after := data[:offset], data[offset:]
	line := bytes.Count(before, []byte("\n")) + 1
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1

	var cause string
	switch next, _ := utf8.DecodeRune(after); {
	case len(after) == 0:
		cause = ": it ends too soon"
	case json.Valid(before):
		cause = ": more follows the end of the message"
	case (next == '}' || next == ']') && bytes.HasSuffix(bytes.TrimSpace(before), []byte(",")):
		cause = ": a comma comes before the closing bracket"
	case next == '\'' || next == '“' || !bytes.ContainsRune(data, '"'):
		cause = `: names and strings need plain double quotes (")`
	}
	return fmt.Errorf("the data is not valid JSON at line %d, column %d%s", line, column, cause)
}
