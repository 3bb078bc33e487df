package payload

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"text/template/parse"

	"rpclab/internal/base/spell"
	"rpclab/internal/payload/feed"
)

// The walk visits every node of a template once. It checks each name, notes what the template
// reads, and makes each action that prints pass its value through the escaper.

// A path leads from the root of a template's data: it is empty, or a feed, or a feed and a column.
// It is nil for a value that is known only at run time.
type path []string

// A scope says what dot and each variable stand for.
type scope map[string]path

func (c *compiler) list(list *parse.ListNode, s scope) error {
	if list == nil {
		return nil
	}
	for _, node := range list.Nodes {
		var err error
		switch node := node.(type) {
		case *parse.ActionNode:
			err = c.action(node, s, list == c.tree.Root)
		case *parse.IfNode:
			err = c.branch(&node.BranchNode, s)
		case *parse.WithNode:
			err = c.branch(&node.BranchNode, s)
		case *parse.RangeNode:
			err = c.branch(&node.BranchNode, s)
			// Empty text makes every turn of the loop a write, which the interpreter counts.
			node.List.Nodes = slices.Insert(node.List.Nodes, 0, parse.Node(&parse.TextNode{NodeType: parse.NodeText}))
		case *parse.TemplateNode:
			err = c.errorAt(node, errNested)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *compiler) action(action *parse.ActionNode, s scope, unconditional bool) error {
	value, err := c.pipe(action.Pipe, s)
	if err != nil || len(action.Pipe.Decl) > 0 {
		return err
	}
	if unconditional {
		if err := c.checkPresent(value); err != nil {
			return c.errorAt(action, err)
		}
	}
	last := action.Pipe.Cmds[len(action.Pipe.Cmds)-1]
	escapedByHand := (c.place == inPath || c.place == inForm) && functionName(last) == "urlquery"
	if !c.request.ghz && !escapedByHand {
		c.escaped = append(c.escaped, action.Pipe)
	}
	return nil
}

func (c *compiler) branch(branch *parse.BranchNode, outer scope) error {
	s := maps.Clone(outer)
	value, err := c.pipe(branch.Pipe, s)
	if err != nil {
		return err
	}
	if err := c.list(branch.ElseList, maps.Clone(s)); err != nil {
		return err
	}
	switch branch.NodeType {
	case parse.NodeWith:
		s["."] = value
	case parse.NodeRange:
		s["."] = nil
		for _, variable := range branch.Pipe.Decl {
			s[variable.Ident[0]] = nil
		}
	}
	return c.list(branch.List, s)
}

func (c *compiler) pipe(pipe *parse.PipeNode, s scope) (value path, err error) {
	for i, command := range pipe.Cmds {
		if value, err = c.command(command, s, i > 0); err != nil {
			return nil, err
		}
	}
	c.assigns = c.assigns || pipe.IsAssign
	for _, variable := range pipe.Decl {
		s[variable.Ident[0]] = value
	}
	return value, nil
}

// command checks a command. If piped, the one before it supplies its last argument.
func (c *compiler) command(command *parse.CommandNode, s scope, piped bool) (path, error) {
	name, args := functionName(command), command.Args[1:]
	if name == "index" && len(args) > 0 && !piped {
		if keys := constantKeys(args[1:]); keys != nil {
			return c.reference(command, args[0], keys, s)
		}
	}
	if name == "" && len(args) == 0 {
		return c.reference(command, command.Args[0], nil, s)
	}
	if name == "" {
		args = command.Args
	} else if err := c.call(command, name, args, piped); err != nil {
		return nil, c.errorAt(command, err)
	}
	var converted path
	for _, arg := range args {
		value, err := c.reference(arg, arg, nil, s)
		if err != nil {
			return nil, err
		}
		if _, converts := conversions[name]; converts {
			converted = value
		}
	}
	return converted, nil
}

// reference checks an operand and the keys that follow it. whole is the node that spans them all.
func (c *compiler) reference(whole, operand parse.Node, keys []*string, s scope) (path, error) {
	var (
		base   path
		fields []string
	)
	switch operand := operand.(type) {
	case *parse.DotNode:
		base = s["."]
	case *parse.FieldNode:
		base, fields = s["."], operand.Ident
	case *parse.VariableNode:
		base, fields = s[operand.Ident[0]], operand.Ident[1:]
	case *parse.ChainNode:
		_, err := c.reference(operand, operand.Node, nil, s)
		return nil, err
	case *parse.PipeNode:
		_, err := c.pipe(operand, s)
		return nil, err
	case *parse.IdentifierNode:
		if err := c.call(operand, operand.Ident, nil, false); err != nil {
			return nil, c.errorAt(operand, err)
		}
	}
	if base == nil {
		return nil, nil
	}
	var names []*string
	for _, name := range base {
		names = append(names, &name)
	}
	for i := range fields {
		names = append(names, &fields[i])
	}
	value, produce, err := c.resolve(append(names, keys...))
	if err != nil {
		return nil, c.errorAt(whole, err)
	}
	if len(base) == 0 { // any other may stand for a conversion of what it names
		c.plain[whole] = produce
	}
	return value, nil
}

// call checks a function's name and, as far as they are constant, its arguments.
func (c *compiler) call(node parse.Node, name string, args []parse.Node, piped bool) error {
	given := len(args)
	if piped {
		given++
	}
	switch _, converts := conversions[name]; {
	case c.request.ghz:
	case name == "file":
		return c.file(node, args, piped)
	case name == "cookie":
		return c.cookie(node, args, piped)
	case name == "user" && !c.spec.Users:
		return errors.New("user is the number of a virtual user, and so needs a setup or a flow; a call's own number is {{counter}}")
	case converts && given != 1:
		return fmt.Errorf("%s takes one value, as in {{%[1]s .saved.token}}", name)
	case converts:
		return nil
	}
	f, ours := functionsOf(c.request.ghz)[name]
	if !ours {
		if known := functionNames(c.request.ghz); !slices.Contains(known, name) {
			return fmt.Errorf("unknown function %.60q%s", name, spell.Hint(name, known))
		}
		c.request.usesTime = c.request.usesTime || name == "now"
		return nil
	}
	c.request.usesTime = c.request.usesTime || f.usesTime
	if given != len(f.parameters) {
		return f.usage(name)
	}
	var numbers arguments
	for i, arg := range args {
		number, ok := arg.(*parse.NumberNode)
		if !ok {
			return nil
		}
		if !number.IsInt {
			return f.usage(name)
		}
		numbers[i] = number.Int64
	}
	if piped {
		return nil
	}
	if err := f.check(numbers); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	c.plain[node] = f.producer(numbers)
	return nil
}

func (c *compiler) file(node parse.Node, args []parse.Node, piped bool) error {
	names := constantKeys(args)
	if len(names) != 1 || piped {
		return errors.New(`file takes one name in quotes, as in {{file "token.txt"}}`)
	}
	file, err := c.request.source.files.watch(c.spec.Dir, *names[0])
	if err != nil {
		return err
	}
	c.files[*names[0]] = file
	c.plain[node] = func(_ *Renderer, dst []byte) ([]byte, feed.Kind, error) {
		return append(dst, file.value()...), feed.String, nil
	}
	return nil
}

// functionName returns the function that a command calls, or "".
func functionName(command *parse.CommandNode) string {
	if name, ok := command.Args[0].(*parse.IdentifierNode); ok {
		return name.Ident
	}
	return ""
}

// constantKeys returns the text of each argument, or nil unless all are string constants.
func constantKeys(args []parse.Node) []*string {
	var keys []*string
	for _, arg := range args {
		key, ok := arg.(*parse.StringNode)
		if !ok {
			return nil
		}
		keys = append(keys, &key.Text)
	}
	return keys
}
