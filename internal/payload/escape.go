package payload

import (
	"bytes"
	"errors"

	"github.com/tidwall/gjson"

	"rpclab/internal/payload/feed"
)

// A place is where a value lands.
type place uint8

const (
	inText       place = iota
	inHeader           // cleaned as a whole, once rendered
	inPath             // a segment, or a query's key or value
	inForm             // a key or a value
	inJSON             // outside any string
	inJSONString       // never a whole part's place: see jsonScanner
)

const hexDigits = "0123456789ABCDEF"

// appendEscaped appends a value so that it stays one value, whatever it contains, unless it is raw.
func appendEscaped(dst, text []byte, kind feed.Kind, place place) []byte {
	if kind == rawKind && place == inPath {
		return appendRawPath(dst, text)
	}
	if kind == rawKind {
		return append(dst, text...)
	}
	switch place {
	case inPath, inForm:
		return appendPercentEncoded(dst, text)
	case inJSONString:
		return appendJSONEscaped(dst, text)
	case inJSON:
		if kind == feed.Null || kind == feed.Absent {
			return append(dst, "null"...)
		}
		if kind == feed.String || kind == feed.Untyped && !isJSONLiteral(text) {
			return append(appendJSONEscaped(append(dst, '"'), text), '"')
		}
	}
	return append(dst, text...)
}

// isJSONLiteral reports whether text is exactly a JSON number, true, false or null.
func isJSONLiteral(text []byte) bool {
	switch string(text) {
	case "":
		return false
	case "true", "false", "null":
		return true
	}
	return (text[0] == '-' || isDigit(text[0])) && isDigit(text[len(text)-1]) && gjson.ValidBytes(text)
}

// appendJSONEscaped escapes what RFC 8259 forbids in a string. encoding/json would allocate.
func appendJSONEscaped(dst, text []byte) []byte {
	done := 0
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, done = append(dst, text[done:i]...), i+1
		if c < ' ' {
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		} else {
			dst = append(dst, '\\', c)
		}
	}
	return append(dst, text[done:]...)
}

// appendPercentEncoded leaves only RFC 3986's unreserved characters, which suits a path, a query
// and a form alike. It encodes the dots of "." and "..", which would move up the path.
func appendPercentEncoded(dst, text []byte) []byte {
	dotSegment := string(text) == "." || string(text) == ".."
	for _, c := range text {
		if isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '-' || c == '_' || c == '~' || c == '.' && !dotSegment {
			dst = append(dst, c)
		} else {
			dst = appendPercent(dst, c)
		}
	}
	return dst
}

func appendPercent(dst []byte, c byte) []byte {
	return append(dst, '%', hexDigits[c>>4], hexDigits[c&15])
}

// cleanHeader makes, in place, a valid header value of any text. Controls become spaces, as RFC 9110
// has a recipient do, and the ends are trimmed, as HTTP/2 demands. It returns the new length.
func cleanHeader(value []byte) int {
	for i, c := range value {
		if isControl(c) {
			value[i] = ' '
		}
	}
	return copy(value, bytes.Trim(value, " \t"))
}

func isControl(c byte) bool { return c < ' ' && c != '\t' || c == 0x7f }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// A jsonScanner follows JSON text far enough to know whether it ends inside a string.
type jsonScanner struct{ inString, afterBackslash bool }

func (s *jsonScanner) scan(text []byte) {
	for _, c := range text {
		if c == '"' && !s.afterBackslash {
			s.inString = !s.inString
		}
		s.afterBackslash = c == '\\' && s.inString && !s.afterBackslash
	}
}

// compact drops, in place, the spaces and line breaks between the tokens of JSON. It returns the new length.
func compact(json []byte) (length int) {
	var s jsonScanner
	for i, c := range json {
		s.scan(json[i : i+1])
		if c > ' ' || s.inString {
			json[length] = c
			length++
		}
	}
	return length
}

// refine returns where the next value lands in a part whose place is given.
func (s *jsonScanner) refine(part place) (place, error) {
	switch {
	case part != inJSON || !s.inString:
		return part, nil
	case s.afterBackslash:
		return part, errors.New(`an action follows a backslash in a JSON string; write \\ for a backslash`)
	}
	return inJSONString, nil
}
