// Package jsontext checks, quotes and compares JSON without encoding/json's cost, for code that runs on every call.
package jsontext

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Valid reports whether text is JSON. gjson's validator is several times as fast as the standard library's,
// but recurses without a bound, so it gets only a text that cannot pass the latter's bound on depth.
func Valid(text []byte) bool {
	const maxDepth = 10_000
	if len(text) <= maxDepth || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= maxDepth {
		return gjson.ValidBytes(text)
	}
	return json.Valid(text)
}

// plain is true of the ASCII characters that stand for themselves in a string.
var plain = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// PlainPrefix returns how many of text's first bytes are ASCII that a string holds without an escape.
func PlainPrefix[Text string | []byte](text Text) int {
	for i := range len(text) {
		if !plain[text[i]] {
			return i
		}
	}
	return len(text)
}

// AppendString appends text in quotes, exactly as a json.Encoder does that escapes no HTML.
func AppendString[Text string | []byte](out []byte, text Text) []byte {
	out = append(out, '"')
	for {
		n := PlainPrefix(text)
		out = append(out, text[:n]...)
		text = text[n:]
		if len(text) == 0 {
			return append(out, '"')
		}
		r, size := utf8.DecodeRuneInString(string(text[:min(len(text), utf8.UTFMax)]))
		if r < utf8.RuneSelf || size == 1 || r == '\u2028' || r == '\u2029' {
			out = AppendEscape(out, r)
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
}

// AppendEscape appends the escape of a character below U+10000.
func AppendEscape(out []byte, r rune) []byte {
	const short, letters, hex = "\"\\\b\f\n\r\t", `"\bfnrt`, "0123456789abcdef"
	for i, c := range short {
		if c == r {
			return append(out, '\\', letters[i])
		}
	}
	return append(out, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}
