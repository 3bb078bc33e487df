package redis

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"rpclab/result"

	"github.com/tidwall/redcon"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/socket"
)

// Limits, far above what Redis sends.
const (
	maxDepth = 64
	maxLine  = 64 << 10
)

var (
	errTooDeep  = &protocol.Fault{Status: result.StatusTooLarge, Text: "the response's arrays pass the limit of 64 levels"}
	errLongLine = &protocol.Fault{Status: result.StatusTooLarge, Text: "a line of the response passes the limit of 64 KiB"}
	errNotRESP  = socket.Malformed("the response is not in Redis's protocol")
)

// scan reads the rest of a value whose first byte was marker. Its first line goes into s.reply, and
// all of it if it is to be kept. A library sees a response only after this, as each of them recurses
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

// line appends a line to s.reply, and returns it without its marker and its end.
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

// responseJSON converts a response that has been scanned. A lone string that holds a JSON object or array
// stands as that, so that checks reach into it.
func responseJSON(response []byte) []byte {
	_, value := redcon.ReadNextRESP(response)
	if text := bytes.TrimSpace(value.Data); value.Type == redcon.Bulk && json.Valid(text) && (text[0] == '{' || text[0] == '[') {
		return text
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(plain(value)) // it has only strings, integers and lists
	return out.Bytes()
}

// binaryString returns the value of a scanned response if it is a lone string that JSON cannot hold.
func binaryString(response []byte) (_ []byte, ok bool) {
	if response[0] != redcon.Bulk {
		return nil, false
	}
	_, value := redcon.ReadNextRESP(response)
	return value.Data, !utf8.Valid(value.Data)
}

func plain(value redcon.RESP) any {
	switch {
	case value.Type == redcon.Integer:
		return value.Int()
	case value.Type == redcon.Error:
		return map[string]string{"error": string(value.Data)}
	case value.Data == nil, value.Count < 0:
		return nil
	case value.Type != redcon.Array:
		return string(value.Data)
	}
	items := []any{}
	value.ForEach(func(item redcon.RESP) bool {
		items = append(items, plain(item))
		return true
	})
	return items
}
