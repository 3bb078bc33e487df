package keys

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// NamesJSON reports whether a file has that extension.
func NamesJSON(name string) bool { return strings.EqualFold(filepath.Ext(name), ".json") }

// CheckJSON returns how many JSON values data holds, one after another, or what is wrong with it.
func CheckJSON(name string, data []byte) (values int, _ error) {
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; values++ {
		start := decoder.InputOffset()
		err := decoder.Decode(new(json.RawMessage))
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		if err == nil {
			continue
		}
		var syntax *json.SyntaxError // a decoder's own offset skips white space
		if errors.Is(err, io.ErrUnexpectedEOF) || !errors.As(json.Unmarshal(data[start:], new(json.RawMessage)), &syntax) {
			return 0, fmt.Errorf("%s:%d: the JSON ends too soon", name, lineAt(data, len(data)))
		}
		at := int(start+syntax.Offset) - 1
		return 0, fmt.Errorf("%s:%d: it is not valid JSON: %s", name, lineAt(data, at), jsonSlip(data[:at], data[at:], syntax))
	}
}

func jsonSlip(before, after []byte, err error) string {
	switch next, _ := utf8.DecodeRune(after); {
	case strings.ContainsRune(curlyQuotes+"'", next):
		return "it takes only straight double quotes"
	case next == '`':
		return fenced
	case next == '/' || next == '#':
		return "it cannot hold comments"
	case (next == '}' || next == ']') && bytes.HasSuffix(bytes.TrimSpace(before), []byte(",")):
		return "no comma may come before " + string(next)
	case next >= utf8.RuneSelf:
		return fmt.Sprintf("%#U cannot stand outside quotes", next)
	}
	return err.Error()
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

// parseJSON returns the nodes that YAML would, or nil for an empty document. The YAML parser itself
// refuses some JSON, such as escaped surrogate pairs, and reads a comment as part of a key.
func parseJSON(name string, data []byte) (*yaml.Node, error) {
	values, err := CheckJSON(name, data)
	if values == 0 {
		return nil, err
	}
	if values > 1 {
		return nil, fmt.Errorf("%s holds more than one JSON value", name)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	open := []*yaml.Node{{}}
	for line, offset := 1, int64(0); ; offset = decoder.InputOffset() {
		token, err := decoder.Token()
		if err != nil { // the end, as the text is valid
			return open[0].Content[0], nil
		}
		line += bytes.Count(data[offset:decoder.InputOffset()], []byte("\n"))
		parent := open[len(open)-1]
		node := &yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: fmt.Sprint(token)}
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			node.Kind, open = yaml.MappingNode, append(open, node)
		case json.Delim('['):
			node.Kind, open = yaml.SequenceNode, append(open, node)
		case nil:
			node.Tag = "!!null"
		case true, false:
			node.Tag = "!!bool"
		}
		if _, ok := token.(string); ok {
			node.Style = yaml.DoubleQuotedStyle
		}
		parent.Content = append(parent.Content, node)
	}
}

// AppendJSON writes v as JSON. Numbers keep their digits.
func AppendJSON(r Reader, out []byte, v Value) (_ []byte, err error) {
	switch {
	case v.Kind == Null:
		return append(out, "null"...), nil
	case v.Kind == List:
		out = append(out, '[')
		for i := 0; i < len(v.List) && err == nil; i++ {
			if i > 0 {
				out = append(out, ',')
			}
			out, err = AppendJSON(r, out, v.List[i])
		}
		return append(out, ']'), err
	case v.Kind == Map:
		out = append(out, '{')
		for i := 0; i < len(v.Map) && err == nil; i++ {
			if i > 0 {
				out = append(out, ',')
			}
			out, err = AppendJSON(r, out, Value{Where: v.Map[i].Where, Dir: v.Dir, Text: v.Map[i].Key})
			if err == nil {
				out, err = AppendJSON(r, append(out, ':'), v.Map[i].Value)
			}
		}
		return append(out, '}'), err
	case v.Literal != "":
		return append(out, v.Literal...), nil
	case v.Ambiguous:
		return nil, At(v.Where, errors.New("a value could be a number or text; "+
			"write it as JSON does, such as 16 or 0.5, or put it in quotes"))
	}
	text, err := Text.Read(r, v)
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), At(v.Where, err)
}
