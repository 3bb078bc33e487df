package redis

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"rpclab/internal/base/jsontext"
)

// cutValue returns the start of a response that has been scanned and kept: its marker, its text or number, and what follows.
// The text of a bulk string is its content.
func cutValue(response []byte) (marker byte, text []byte, n int64, rest []byte) {
	end := bytes.IndexByte(response, '\n')
	marker, text, rest = response[0], response[1:end-1], response[end+1:]
	if marker == '+' || marker == '-' {
		return marker, text, 0, rest
	}
	n, _ = strconv.ParseInt(string(text), 10, 64) // scan has checked it
	if marker == '$' && n >= 0 {
		return marker, rest[:n], n, rest[n+2:]
	}
	return marker, nil, n, rest
}

// appendJSON appends the first value of such a response, and returns what follows it.
func appendJSON(out, response []byte) (_, rest []byte) {
	marker, text, n, rest := cutValue(response)
	switch {
	case marker == '-':
		return append(jsontext.AppendString(append(out, `{"error":`...), text), '}'), rest
	case marker == ':':
		return strconv.AppendInt(out, n, 10), rest
	case n == -1:
		return append(out, "null"...), rest
	case marker != '*':
		return jsontext.AppendString(out, text), rest
	}
	out = append(out, '[')
	for i := range n {
		if i > 0 {
			out = append(out, ',')
		}
		out, rest = appendJSON(out, rest)
	}
	return append(out, ']'), rest
}

// convert returns such a response as JSON for the checks, and as a transcript shows it. A lone string that holds a JSON
// object or array stands as that, so that checks reach into it. One that JSON cannot hold is shown as it came.
// Both last until the worker's next.
func (w *worker) convert(response []byte) (checked, shown []byte) {
	var lone []byte
	if response[0] == '$' {
		_, lone, _, _ = cutValue(response)
	}
	checked = bytes.TrimSpace(lone)
	if len(checked) == 0 || checked[0] != '{' && checked[0] != '[' || !jsontext.Valid(checked) {
		w.json, _ = appendJSON(w.json[:0], response)
		w.json = append(w.json, '\n')
		checked = w.json
	}
	if !utf8.Valid(lone) {
		return checked, lone
	}
	return checked, checked
}
