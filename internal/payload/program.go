package payload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	"rpclab/internal/base/action"
	"rpclab/internal/payload/feed"
)

// A program is a compiled template. Text and plain actions become steps; any other template is left
// to text/template, which is far slower.
type program struct {
	name      string
	index     int    // among its request's programs
	key       uint64 // of its randomness
	place     place
	limit     int // on the rendered size, in bytes
	usesSaved bool

	steps []step // nil unless the template is simple

	tree     *parse.Tree
	bindings map[field]binding // what tree reads
	files    map[string]*watchedFile
	// shortcuts are its plain actions. Each stands in tree as a text of one byte, and is known by that byte's address.
	shortcuts map[*byte]producer
}

// A step is constant text and then, unless produce is nil, a value.
type step struct {
	text    []byte
	produce producer
	place   place
}

// A producer appends the unescaped text of a value for the call being rendered.
type producer func(r *Renderer, dst []byte) ([]byte, feed.Kind, error)

// A compiler compiles one part.
type compiler struct {
	*program
	request *Request
	spec    *Spec
	plain   map[parse.Node]producer // of the commands that need no interpreter
	escaped []*parse.PipeNode       // of the actions that print
	assigns bool                    // some variable changes, so the walk cannot know what it stands for
}

func (r *Request) compile(spec *Spec, name string, text []byte, place place, limit int) (Part, error) {
	if spec.Literal || !bytes.Contains(text, []byte("{{")) {
		return Part{text: text}, nil
	}
	if len(text) > limit {
		return Part{}, tooLarge(name, limit)
	}
	if place == inJSON && json.Valid(text) {
		text = unescapeActions(text)
	}
	tree, err := parseTemplate(name, string(text))
	if err != nil {
		return Part{}, err
	}
	if r.ghz && place != inHeader {
		place = inText
	}
	p := &program{
		name: name, index: r.templates, key: r.source.key(name), place: place, limit: limit,
		tree: tree, bindings: map[field]binding{}, files: map[string]*watchedFile{},
	}
	c := compiler{program: p, request: r, spec: spec, plain: map[parse.Node]producer{}}
	if err := c.list(tree.Root, scope{".": {}, "$": {}}); err != nil {
		return Part{}, err
	}
	if p.steps, err = c.simpleSteps(); err != nil {
		return Part{}, err
	}
	if len(p.steps) == 1 {
		return Part{text: p.steps[0].text}, nil // it had only comments and constants
	}
	if p.steps == nil && !c.assigns {
		p.shortcuts = map[*byte]producer{}
		c.takeShortcuts(tree.Root)
	}
	for _, pipe := range c.escaped {
		pipeThroughEscaper(pipe)
	}
	r.templates++
	return Part{program: p}, nil
}

// unescapeActions turns {{file \"f\"}} into {{file "f"}}. In a template that is valid JSON as it
// stands, such as one converted from YAML, every action lies in a string and is escaped as one.
func unescapeActions(text []byte) []byte {
	return action.Pattern.ReplaceAllFunc(text, func(escaped []byte) []byte {
		var plain string
		if json.Unmarshal(slices.Concat([]byte(`"`), escaped, []byte(`"`)), &plain) != nil {
			return escaped
		}
		return []byte(plain)
	})
}

func parseTemplate(name, text string) (*parse.Tree, error) {
	if nestsTooDeep(text) {
		return nil, fmt.Errorf("%s: its blocks nest deeper than the limit of %d levels", name, deepestBlock)
	}
	tree, defined := parse.New(name), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck // the compiler checks, and can suggest a name
	if _, err := tree.Parse(text, "", "", defined); err != nil {
		return nil, templateError(err)
	}
	if len(defined) > 1 || defined[name] != tree {
		return nil, fmt.Errorf("%s: %w", name, errNested)
	}
	return tree, nil
}

// deepestBlock bounds nesting, on which the parser recurses. To it, each "else if" is a level too.
const deepestBlock = 10_000

var blockWord = regexp.MustCompile(`^-?\s*(?:(if|range|with|block|define)|(else\s+(?:if|with))|end)\b`)

func nestsTooDeep(text string) bool {
	if strings.Count(text, "{{") <= deepestBlock {
		return false
	}
	depth, outer := 0, []int{} // the depth around each block that is open
	for action := range strings.SplitSeq(text, "{{") {
		switch word := blockWord.FindStringSubmatch(action); {
		case word == nil:
		case word[1] != "":
			outer, depth = append(outer, depth), depth+1
		case word[2] != "":
			depth++
		case len(outer) > 0:
			outer, depth = outer[:len(outer)-1], outer[len(outer)-1]
		}
		if depth > deepestBlock {
			return true
		}
	}
	return false
}

var errNested = errors.New("define, block and template are not supported")

// templateError drops the prefix of text/template's errors, which go on to name the part.
func templateError(err error) error {
	return fmt.Errorf("%.500s", strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "template: ")), " "))
}

func tooLarge(name string, limit int) error {
	return fmt.Errorf("%s: larger than the limit of %d MiB for a template and what it renders", name, limit>>20)
}

// simpleSteps returns the template as steps, or nil if it needs the interpreter. A constant action becomes text.
func (c *compiler) simpleSteps() ([]step, error) {
	var (
		steps []step
		text  []byte
		json  jsonScanner
	)
	for _, node := range c.tree.Root.Nodes {
		var value expression
		switch node := node.(type) {
		case *parse.TextNode:
			text = append(text, node.Text...)
			json.scan(node.Text)
			continue
		case *parse.ActionNode:
			value = c.pipeExpression(node.Pipe)
		}
		if value.produce == nil {
			return nil, nil
		}
		place, err := json.refine(c.place)
		if err != nil {
			return nil, c.errorAt(node, err)
		}
		if !value.constant {
			steps, text = append(steps, step{text, value.produce, place}), nil
			continue
		}
		constant, kind, _ := value.produce(nil, nil)
		escaped := appendEscaped(nil, constant, kind, place)
		text = append(text, escaped...)
		json.scan(escaped)
	}
	return append(steps, step{text: text}), nil
}

// takeShortcuts spares the interpreter each plain action, which would cost it two calls by reflection.
func (c *compiler) takeShortcuts(list *parse.ListNode) {
	if list == nil {
		return
	}
	for i, node := range list.Nodes {
		var branch parse.BranchNode
		switch node := node.(type) {
		case *parse.IfNode:
			branch = node.BranchNode
		case *parse.WithNode:
			branch = node.BranchNode
		case *parse.RangeNode:
			branch = node.BranchNode
		case *parse.ActionNode:
			if produce := c.pipeExpression(node.Pipe).produce; produce != nil {
				mark := make([]byte, 1)
				c.shortcuts[&mark[0]] = produce
				list.Nodes[i] = &parse.TextNode{NodeType: parse.NodeText, Text: mark}
			}
		}
		c.takeShortcuts(branch.List)
		c.takeShortcuts(branch.ElseList)
	}
}

func (c *compiler) errorAt(node parse.Node, err error) error {
	location, _ := c.tree.ErrorContext(node)
	return fmt.Errorf("%s: %w", location, err)
}
