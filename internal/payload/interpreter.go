package payload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"text/template"
	"text/template/parse"

	"rpclab/internal/payload/feed"
)

const (
	escaperName = "escape"
	maxTurns    = 1_000_000 // of all the loops in one rendering, which could otherwise spin and print nothing
)

// An interpreter runs one program through text/template, for one renderer.
type interpreter struct {
	*Renderer
	program  *program
	template *template.Template
	root     map[string]any // the template's data, filled anew for each rendering

	out   []byte
	start int // of the part in out
	json  jsonScanner
	turns int
}

// A jsonString is a string that stays one outside quotes in JSON, even if it looks like a number.
// A plain string, such as a CSV cell or the result of printf, is feed.Untyped.
type jsonString string

// A rawString is one that is not to be escaped.
type rawString string

func pipeThroughEscaper(pipe *parse.PipeNode) {
	escaper := parse.NewIdentifier(escaperName).SetPos(pipe.Pos)
	pipe.Cmds = append(pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pipe.Pos, Args: []parse.Node{escaper}})
}

func (r *Renderer) interpret(dst []byte, p *program) (_ []byte, err error) {
	if r.interpreters[p.index] == nil {
		if r.interpreters[p.index], err = r.newInterpreter(p); err != nil {
			return nil, err
		}
	}
	in := r.interpreters[p.index]
	data, err := in.data()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	in.out = dst
	in.start = len(dst)
	in.json = jsonScanner{}
	in.turns = 0
	err = in.template.Execute(in, data)
	dst, in.out = in.out, nil
	if err != nil {
		return nil, templateError(err)
	}
	return dst, nil
}

func (r *Renderer) newInterpreter(p *program) (*interpreter, error) {
	in := &interpreter{Renderer: r, program: p, root: map[string]any{}}
	available := template.FuncMap{
		escaperName: in.escape,
		"file":      func(name string) jsonString { return jsonString(p.files[name].value()) },
		"cookie": func(name string) (jsonString, error) {
			value, err := r.values.cookie(name)
			return jsonString(value), err
		},
	}
	for name, f := range conversions {
		available[name] = func(value any) (any, error) { return in.convert(f, value) }
	}
	if r.request.ghz {
		available = r.sprigFunctions()
	}
	for name, f := range functionsOf(r.request.ghz) {
		available[name] = func(args ...any) (any, error) { return in.call(f, args) }
	}
	var err error
	in.template, err = template.New(p.name).Option("missingkey=error").Funcs(available).AddParseTree(p.name, p.tree)
	if err != nil {
		return nil, err
	}
	return in, nil
}

// Write takes the template's output.
func (in *interpreter) Write(text []byte) (int, error) {
	if text == nil { // the mark that the compiler puts in each loop
		in.turns++
		if in.turns > maxTurns {
			return 0, fmt.Errorf("%s: its loops pass the limit of %d turns", in.program.name, maxTurns)
		}
	}
	if len(text) == 1 {
		if produce := in.program.shortcuts[&text[0]]; produce != nil {
			return 1, in.print(produce)
		}
	}
	return len(text), in.write(text)
}

func (in *interpreter) print(produce producer) error {
	text, kind, err := produce(in.Renderer, in.scratch[:0])
	if kind == feed.JSON { // as the interpreter prints it
		text = text[:compact(text)]
	}
	if err == nil {
		text, err = in.escaped(text, kind)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", in.program.name, err)
	}
	return in.write(text)
}

func (in *interpreter) write(text []byte) error {
	if len(in.out)-in.start+len(text) > in.program.limit {
		return tooLarge(in.program.name, in.program.limit)
	}
	if in.program.place == inJSON {
		in.json.scan(text)
	}
	in.out = append(in.out, text...)
	return nil
}

// data returns the fields that the template reads.
func (in *interpreter) data() (map[string]any, error) {
	root := in.root
	if in.request.ghz { // sprig's functions can add to it
		clear(root)
	}
	for field, binding := range in.program.bindings {
		text, kind, err := binding.produce(in.Renderer, in.scratch[:0])
		if err != nil {
			return nil, err
		}
		in.scratch = text
		group := root
		if field.group != "" {
			group, _ = root[field.group].(map[string]any)
			if group == nil {
				group = map[string]any{}
				root[field.group] = group
			}
		}
		if kind == feed.Absent && !binding.named {
			delete(group, field.name)
		} else if group[field.name], err = in.decode(text, kind); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// call runs one of our functions, whose number of arguments the compiler has checked.
func (in *interpreter) call(f function, given []any) (any, error) {
	var args arguments
	for i, arg := range given {
		var err error
		if args[i], err = strconv.ParseInt(fmt.Sprint(arg), 10, 64); err != nil {
			return nil, errors.New(f.parameters[i] + " is not an integer of at most 64 bits")
		}
	}
	if err := f.check(args); err != nil {
		return nil, err
	}
	in.scratch = f.append(in.Renderer, in.scratch[:0], args)
	value, err := in.decode(in.scratch, f.kind)
	if number, ok := value.(int64); ok && in.request.ghz {
		return int(number), nil // as sprig's functions take it
	}
	return value, err
}

func (in *interpreter) convert(f conversion, value any) (any, error) {
	text, _, err := in.encode(value)
	if err != nil {
		return nil, err
	}
	in.scratch = f.append(text, text)
	return in.decode(in.scratch[len(text):], f.kind)
}

// decode returns a value as templates compare, index and range over it.
func (in *interpreter) decode(text []byte, kind feed.Kind) (any, error) {
	switch {
	case kind == feed.Null || kind == feed.Absent:
		return nil, nil
	case kind == rawKind:
		return rawString(text), nil
	case kind == feed.String && !in.request.ghz:
		return jsonString(text), nil
	case kind != feed.JSON:
		return string(text), nil
	case text[0] == '-' || isDigit(text[0]):
		return typed(json.Number(text)), nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	err := decoder.Decode(&value)
	return typed(value), err
}

// typed marks the strings of a decoded JSON value, and makes integers of the numbers that fit one.
func typed(value any) any {
	switch value := value.(type) {
	case string:
		return jsonString(value)
	case json.Number:
		if number, err := value.Int64(); err == nil && value != "-0" {
			return number
		}
	case []any:
		for i, element := range value {
			value[i] = typed(element)
		}
	case map[string]any:
		for key, element := range value {
			value[key] = typed(element)
		}
	}
	return value
}

// escape ends the pipeline of every action that prints.
func (in *interpreter) escape(value any) (string, error) {
	text, kind, err := in.encode(value)
	if err == nil {
		text, err = in.escaped(text, kind)
	}
	return string(text), err
}

// escaped takes and returns text in the scratch memory.
func (in *interpreter) escaped(text []byte, kind feed.Kind) ([]byte, error) {
	place, err := in.json.refine(in.program.place)
	in.scratch = appendEscaped(text, text, kind, place)
	return in.scratch[len(text):], err
}

// encode is the reverse of decode. The text is in the scratch memory.
func (in *interpreter) encode(value any) ([]byte, feed.Kind, error) {
	text := in.scratch[:0]
	switch value := value.(type) {
	case nil:
		return text, feed.Null, nil
	case string:
		return append(text, value...), feed.Untyped, nil
	case jsonString:
		return append(text, value...), feed.String, nil
	case rawString:
		return append(text, value...), rawKind, nil
	case int64:
		return strconv.AppendInt(text, value, 10), feed.JSON, nil
	}
	buffer := bytes.NewBuffer(text)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), feed.JSON, err
}
