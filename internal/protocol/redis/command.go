package redis

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"rpclab/internal/base/action"
	"rpclab/internal/base/userfile"
)

const blanks = " \t\r\n"

// splitCommand returns the arguments in a line or a JSON array, with their templates as written.
func splitCommand(data []byte, templated bool) (arguments []string, err error) {
	if text := strings.Trim(string(userfile.Text(data)), blanks); strings.HasPrefix(text, "[") {
		arguments, err = splitArray(text)
	} else {
		arguments, err = splitLine(text, templated)
	}
	if err == nil && len(arguments) == 0 {
		err = errors.New("there is no command: give one as the data, such as -d 'GET key'")
	}
	return arguments, err
}

func splitArray(text string) (arguments []string, _ error) {
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("the command is not a JSON array, with any templates inside its strings: %w", err)
	}
	for i, item := range gjson.Parse(text).Array() {
		switch item.Type {
		case gjson.String:
			arguments = append(arguments, item.Str)
		case gjson.Number:
			arguments = append(arguments, item.Raw)
		default:
			return nil, fmt.Errorf("item %d of the command is neither a string nor a number: write it as a string", i+1)
		}
	}
	return arguments, nil
}

// splitLine follows redis-cli, except that a template's action is never split or unquoted.
func splitLine(line string, templated bool) (arguments []string, _ error) {
	for line != "" {
		argument, rest, err := cutArgument(line, templated)
		if err != nil {
			return nil, fmt.Errorf("argument %d of the command %w", len(arguments)+1, err)
		}
		arguments = append(arguments, argument)
		line = strings.TrimLeft(rest, blanks)
		if strings.ContainsAny(rest[:len(rest)-len(line)], "\r\n") {
			return nil, errors.New("the data has several lines, and a call is one command: list several under calls")
		}
	}
	return arguments, nil
}

func cutArgument(line string, templated bool) (argument, rest string, _ error) {
	var out []byte
	var quote byte
	for line != "" && (quote != 0 || !isBlank(line[0])) {
		c, n := line[0], 1
		switch {
		case templated && strings.HasPrefix(line, "{{"):
			end := strings.Index(line, "}}")
			if end < 0 {
				return "", "", errors.New("has a {{ without its }}")
			}
			out, line = append(out, line[:end+2]...), line[end+2:]
			continue
		case quote == 0 && (c == '"' || c == '\''):
			quote, line = c, line[1:]
			continue
		case quote != 0 && c == quote:
			if len(line) > 1 && !isBlank(line[1]) {
				return "", "", errors.New("goes on after its closing quote: put JSON in single quotes")
			}
			return string(out), line[1:], nil
		case quote == '\'' && strings.HasPrefix(line, `\'`):
			c, n = '\'', 2
		case quote == '"' && c == '\\' && len(line) > 1:
			c, n = unescape(line)
		}
		out, line = append(out, c), line[n:]
	}
	if quote != 0 {
		return "", "", errors.New("has no closing quote")
	}
	return string(out), line, nil
}

func isBlank(c byte) bool { return strings.IndexByte(blanks, c) >= 0 }

// unescape returns the byte that the backslash at the start of text stands for, and its length there.
func unescape(text string) (byte, int) {
	if len(text) >= 4 && text[1] == 'x' {
		if b, err := hex.DecodeString(text[2:4]); err == nil {
			return b[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", text[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return text[1], 2
}

// joinArguments returns one template for all the arguments: each percent-encoded, with & between.
// Values are inserted in it as in a form, so none can add an argument, whatever it holds.
func joinArguments(arguments []string, templated bool) []byte {
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	escaped := make([]string, len(arguments))
	for i, argument := range arguments {
		if templated {
			escaped[i] = action.ConvertOutside(argument, escape)
		} else {
			escaped[i] = escape(argument)
		}
	}
	return []byte(strings.Join(escaped, "&"))
}

// encoder turns joined arguments into a command. Its zero value is ready.
type encoder struct {
	pipelined   bool
	plain, name []byte
	arguments   [][]byte
}

func (e *encoder) append(out, joined []byte) ([]byte, error) {
	e.plain, e.arguments = e.plain[:0], e.arguments[:0]
	for escaped := range bytes.SplitSeq(joined, []byte("&")) {
		start := len(e.plain)
		for {
			before, after, found := bytes.Cut(escaped, []byte("%"))
			e.plain = append(e.plain, before...)
			if !found {
				break
			}
			e.plain, _ = hex.AppendDecode(e.plain, after[:2]) // every % is one that we wrote
			escaped = after[2:]
		}
		e.arguments = append(e.arguments, e.plain[start:])
	}
	return appendCommand(out, e.arguments), e.permit()
}

func appendCommand(out []byte, arguments [][]byte) []byte {
	out = appendLength(out, '*', len(arguments))
	for _, argument := range arguments {
		out = appendLength(out, '$', len(argument))
		out = append(append(out, argument...), "\r\n"...)
	}
	return out
}

func appendLength(out []byte, marker byte, length int) []byte {
	out = strconv.AppendInt(append(out, marker), int64(length), 10)
	return append(out, "\r\n"...)
}

const (
	notOneResponse = "it does not get exactly one response"
	changesLink    = "it changes the connection for the calls that follow"
	blocks         = "it blocks, and would hold up the calls behind it"
	marksNext      = "it applies to the next command, which is another call's"
)

// refused says why each of these commands cannot be a call.
var refused = map[string]string{
	"SUBSCRIBE": notOneResponse, "PSUBSCRIBE": notOneResponse, "SSUBSCRIBE": notOneResponse,
	"UNSUBSCRIBE": notOneResponse, "PUNSUBSCRIBE": notOneResponse, "SUNSUBSCRIBE": notOneResponse,
	"MONITOR": notOneResponse, "SYNC": notOneResponse, "PSYNC": notOneResponse, "REPLCONF": notOneResponse, "CLIENT REPLY": notOneResponse,
	"HELLO": changesLink, "RESET": changesLink, "QUIT": changesLink, "SCRIPT DEBUG": changesLink,
	"MULTI":  changesLink + "; use EVAL",
	"AUTH":   "it is part of connecting; write redis://user:password@host",
	"SELECT": "it is part of connecting; end the URL with the database's number",
}

// notPipelined says the same of those that can be a call only on a connection of their own.
var notPipelined = map[string]string{
	"BLPOP": blocks, "BRPOP": blocks, "BRPOPLPUSH": blocks, "BLMOVE": blocks, "BLMPOP": blocks,
	"BZPOPMIN": blocks, "BZPOPMAX": blocks, "BZMPOP": blocks, "WAIT": blocks, "WAITAOF": blocks,
	"XREAD": blocks, "XREADGROUP": blocks,
	"ASKING": marksNext, "CLIENT CACHING": marksNext,
}

// readsWithoutBlocking reports whether the latest command is an XREAD or an XREADGROUP without the option BLOCK.
func (e *encoder) readsWithoutBlocking() bool {
	if !bytes.HasPrefix(e.name, []byte("XREAD")) {
		return false
	}
	for i := 1; i < len(e.arguments); i++ {
		switch option := e.arguments[i]; {
		case bytes.EqualFold(option, []byte("BLOCK")):
			return false
		case bytes.EqualFold(option, []byte("STREAMS")):
			return true
		case bytes.EqualFold(option, []byte("GROUP")):
			i += 2 // a group and a consumer may have any name
		}
	}
	return true
}

// permit refuses the latest command by its first word, or its first two.
func (e *encoder) permit() error {
	const longest = len("PUNSUBSCRIBE")
	e.name = e.name[:0]
	for _, word := range e.arguments[:min(len(e.arguments), 2)] {
		for _, c := range word[:min(len(word), longest+1)] {
			if 'a' <= c && c <= 'z' {
				c -= 'a' - 'A'
			}
			e.name = append(e.name, c)
		}
		if why, ok := refused[string(e.name)]; ok {
			return fmt.Errorf("%s cannot be a call: %s", e.name, why)
		}
		if why, ok := notPipelined[string(e.name)]; ok && e.pipelined && !e.readsWithoutBlocking() {
			return fmt.Errorf("%s cannot be in a pipeline: %s; leave out pipeline, or give it a group of its own", e.name, why)
		}
		e.name = append(e.name, ' ')
	}
	return nil
}
