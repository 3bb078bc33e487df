package scenario

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"rpclab/internal/base/secret"
	"rpclab/internal/keys"
)

var (
	shellOperator = regexp.MustCompile(`^(&&?$|\|\|?$|;$|<$|[12&]?>)`)
	assignment    = regexp.MustCompile(`^\w+=`)
	// What splitting drops without a word: a Windows path's backslashes, and the end of a script's line.
	lostInSplit = regexp.MustCompile(`\\\w|[^\\]\n`)
	// The argument after one of these is a script, such as that of sh -c.
	scriptOption = regexp.MustCompile(`(?i)^(-[a-z]{0,3}[ce]|/c|-command)$`)
)

// command takes a list of arguments, or a line.
var command = keys.NewParser(keys.Form{
	Schema: keys.AnyOf(keys.AnyString, keys.Schema{"type": "array", "items": keys.AnyScalar, "minItems": 1}),
	Store:  storeProgram,
}, readCommand)

// storeProgram keeps a command's program alone.
func storeProgram(v keys.Value, _ secret.Set) any {
	var words []string
	for _, item := range v.Items() {
		words = append(words, strings.Fields(item.Text)...)
	}
	if len(words) > 1 {
		return []string{words[0], secret.Mask}
	}
	return words
}

func readCommand(r keys.Reader, v keys.Value) (_ Command, err error) {
	items := v.Items()
	if v.Kind == keys.Single {
		items, err = splitLine(v)
		if err != nil {
			return Command{}, err
		}
	}
	if len(items) > keys.MaxItems {
		return Command{}, keys.ErrTooMany
	}
	var args []string
	previous := ""
	for _, item := range items {
		text := keys.Strict
		if scriptOption.MatchString(previous) {
			text = keys.Text
		}
		arg, err := text.Read(r, item)
		if err != nil {
			return Command{}, keys.At(item.Where, err)
		}
		args = append(args, arg)
		previous = arg
	}
	if len(args) == 0 || args[0] == "" {
		return Command{}, errors.New("it names no program")
	}
	if assignment.MatchString(args[0]) {
		return Command{}, errors.New("no shell reads a command, so it cannot begin with NAME=VALUE; put that in env")
	}
	r.Secrets().AddArguments(args[1:])
	return Command{args, v.Dir}, nil
}

// splitLine comes before the variables are filled in, so a variable's value is always one argument.
func splitLine(line keys.Value) (items []keys.Value, _ error) {
	text := variable.ReplaceAllStringFunc(strings.TrimSpace(line.Text), func(found string) string {
		if strings.HasSuffix(found, "}") {
			return strings.Join(strings.Fields(found), "")
		}
		return found
	})
	words, err := shellquote.Split(text)
	if err != nil {
		return nil, errors.New("a quote is not closed")
	}
	if i := slices.IndexFunc(words, shellOperator.MatchString); i >= 0 {
		return nil, fmt.Errorf(`no shell reads a command, so %s would be an argument; write [sh, -c, "..."]`,
			shellOperator.FindString(words[i]))
	}
	if len(lostInSplit.FindAllString(text, -1)) > len(lostInSplit.FindAllString(strings.Join(words, " "), -1)) {
		return nil, errors.New(`a backslash or a line break outside quotes would be lost; write a list of arguments, or [sh, -c, "..."]`)
	}
	for _, line.Text = range words {
		items = append(items, line)
	}
	return items, nil
}
