package redis

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/socket"
	"rpclab/result"
)

// Limits, far above what Redis sends.
const (
	maxDepth = 64
	maxLine  = 64 << 10
)

var (
	errTooDeep  = protocol.NewFault(result.StatusTooLarge, "the response's arrays pass the limit of 64 levels")
	errLongLine = protocol.NewFault(result.StatusTooLarge, "a line of the response passes the limit of 64 KiB")
	errNotRESP  = protocol.Malformed("the response is not in Redis's protocol")
)

// scan reads the rest of a value whose first byte was marker. Its first line goes into s.response, and
// all of it if it is to be kept. No library does this, as each of them recurses
// without a bound, and most allocate what a length says.
func (s *session) scan(marker byte, depth int, keep bool) (err error) {
	if strings.IndexByte("+-:$*", marker) < 0 {
		return errNotRESP
	}
	start := len(s.response)
	line, err := s.line(marker)
	if err != nil || marker == '+' || marker == '-' {
		return err
	}
	n, err := strconv.ParseInt(string(line), 10, 64)
	switch {
	case err != nil, line[0] == '+', marker != ':' && n < -1:
		return errNotRESP
	case marker == ':', n == -1:
		return nil
	case n > socket.MaxLength:
		return socket.ErrTooLong
	case marker == '$':
		return s.bulk(n, keep)
	case depth == maxDepth:
		return errTooDeep
	}
	for ; n > 0 && err == nil; n-- {
		if !keep {
			s.response = s.response[:start+1]
		}
		if marker, err = s.ReadByte(); err == nil {
			err = s.scan(marker, depth+1, keep)
		}
	}
	return err
}

// line appends a line to s.response, and returns it without its marker and its end.
func (s *session) line(marker byte) (_ []byte, err error) {
	start := len(s.response)
	for s.response = append(s.response, marker); s.response[len(s.response)-1] != '\n'; {
		if len(s.response)-start > maxLine {
			return nil, errLongLine
		}
		if s.response, err = s.Take(s.response, 1, true); err != nil {
			return nil, err
		}
	}
	line, ok := bytes.CutSuffix(s.response[start+1:], []byte("\r\n"))
	if !ok {
		return nil, errNotRESP
	}
	return line, nil
}

func (s *session) bulk(length int64, keep bool) (err error) {
	if s.response, err = s.Take(s.response, uint64(length), keep); err != nil {
		return err
	}
	s.response, err = s.Take(s.response, 2, true)
	if err == nil && !bytes.HasSuffix(s.response, []byte("\r\n")) {
		return errNotRESP
	}
	return err
}

// decode returns the first value of a response that has been scanned and kept, and what follows it.
func decode(response []byte) (value any, rest []byte) {
	line, rest, _ := bytes.Cut(response[1:], []byte("\n"))
	text := string(line[:len(line)-1])
	n, _ := strconv.ParseInt(text, 10, 64) // scan has checked it, where it is a number
	switch marker := response[0]; {
	case marker == '+':
		return text, rest
	case marker == '-':
		return map[string]string{"error": text}, rest
	case marker == ':':
		return n, rest
	case n == -1:
		return nil, rest
	case marker == '$':
		return string(rest[:n]), rest[n+2:]
	}
	items := make([]any, n)
	for i := range items {
		items[i], rest = decode(rest)
	}
	return items, rest
}

// convert returns such a response as JSON for the checks, and as a transcript shows it. A lone string that holds a JSON
// object or array stands as that, so that checks reach into it. One that JSON cannot hold is shown as it came.
func convert(response []byte) (checked, shown []byte) {
	value, _ := decode(response)
	var lone []byte
	if text, ok := value.(string); ok && response[0] == '$' {
		lone = []byte(text)
	}
	checked = bytes.TrimSpace(lone)
	if !json.Valid(checked) || checked[0] != '{' && checked[0] != '[' {
		var out bytes.Buffer
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // it has only strings, integers and lists
		checked = out.Bytes()
	}
	if !utf8.Valid(lone) {
		return checked, lone
	}
	return checked, checked
}
