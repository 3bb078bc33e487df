package thriftwire

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxNumber bounds a number's text, in bytes. A double that is written without an exponent takes up to some 1,100.
const maxNumber = 2 << 10

// peek passes over white space, and returns the byte that follows, or 0.
func (r *jsonReader) peek() byte {
	for r.fill() {
		c := r.ahead[0]
		if c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
		r.ahead = r.ahead[1:]
	}
	return 0
}

// accept reads a mark if it comes next.
func (r *jsonReader) accept(mark byte) bool {
	if r.peek() != mark {
		return false
	}
	r.ahead = r.ahead[1:]
	return true
}

func (r *jsonReader) expect(mark byte) {
	if len(r.ahead) > 0 && r.ahead[0] == mark {
		r.ahead = r.ahead[1:]
	} else if !r.accept(mark) {
		r.failf("it has %q in place of %q", r.peek(), mark)
	}
}

// inWord is true of the bytes of a number, and of a word such as NaN or null.
var inWord = func() (table [256]bool) {
	for c := range table {
		table[c] = '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '-' || c == '+' || c == '.'
	}
	return table
}()

func wordLength(text []byte) int {
	for i, c := range text {
		if !inWord[c] {
			return i
		}
	}
	return len(text)
}

// word reads a value without quotes.
func (r *jsonReader) word() []byte {
	if n := wordLength(r.ahead); n < len(r.ahead) {
		return r.take(n)
	}
	r.joined = r.joined[:0]
	for r.fill() && inWord[r.ahead[0]] && len(r.joined) <= maxNumber {
		r.joined = append(r.joined, r.take(wordLength(r.ahead))...)
	}
	return r.joined
}

// number returns the text of one, which has quotes as a key, and may have them elsewhere.
func (r *jsonReader) number() []byte {
	if r.peek() == '"' {
		return r.text(true)
	}
	return r.word()
}

func (r *jsonReader) integer() int64 {
	text := r.number()
	if n, ok := shortInteger(text); ok {
		return n
	}
	if len(text) <= maxNumber && !bytes.HasPrefix(text, []byte("+")) {
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return n
		}
	}
	n := r.parseFloat(text) // JavaScript may write 1e+18
	if n != math.Trunc(n) || math.Abs(n) >= 1<<63 {
		r.failf("it has an integer that is not whole, or passes 64 bits")
		return 0
	}
	return int64(n)
}

// shortInteger parses digits that are too few to overflow.
func shortInteger(text []byte) (n int64, ok bool) {
	for _, c := range text {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = 10*n + int64(c-'0')
	}
	return n, len(text) > 0 && len(text) <= 18
}

// parseFloat takes null as 0, as the library does.
func (r *jsonReader) parseFloat(text []byte) float64 {
	switch string(text) {
	case "null":
		return 0
	case "NaN":
		return math.NaN()
	case "Infinity", "+Infinity":
		return math.Inf(1)
	case "-Infinity":
		return math.Inf(-1)
	}
	if len(text) <= maxNumber && len(bytes.TrimLeft(text, "0123456789+-.eE")) == 0 {
		if n, err := strconv.ParseFloat(string(text), 64); err == nil {
			return n
		}
	}
	r.failf("it has something else in place of a number")
	return 0
}

// text reads a string, and returns its content if that is to be kept. It takes null as empty, as the library does,
// and control characters as they are, as Python writes them.
func (r *jsonReader) text(keep bool) []byte {
	if !r.accept('"') {
		if string(r.word()) != "null" {
			r.failf("it has something else in place of a string")
		}
		return nil
	}
	content := r.joined[:0]
	for r.fill() {
		n := literalLength(r.ahead)
		literal := r.take(n)
		ends := len(r.ahead) > 0 && r.ahead[0] == '"'
		if ends && len(content) == 0 {
			r.ahead = r.ahead[1:]
			return literal
		}
		if keep {
			content = append(content, literal...)
		}
		if len(r.ahead) == 0 {
			continue
		}
		r.ahead = r.ahead[1:]
		if ends {
			break
		}
		content = r.unescape(content)
		if !keep {
			content = content[:0]
		}
	}
	r.joined = content
	return content
}

// literalLength returns how many bytes come before a quote or a backslash.
func literalLength(text []byte) int {
	for i, c := range text {
		if c == '"' || c == '\\' {
			return i
		}
	}
	return len(text)
}

// unescape appends what follows a backslash.
func (r *jsonReader) unescape(out []byte) []byte {
	var high rune // the first half of a surrogate pair
	for {
		c := r.escaped()
		if high != 0 {
			pair := utf16.DecodeRune(high, c)
			out = utf8.AppendRune(out, pair)
			if pair != utf8.RuneError {
				return out
			}
		}
		if !utf16.IsSurrogate(c) || !r.fill() || r.ahead[0] != '\\' {
			return utf8.AppendRune(out, c)
		}
		r.next()
		high = c
	}
}

func (r *jsonReader) escaped() (c rune) {
	letter := r.next()
	if i := strings.IndexByte(`"\/bfnrt`, letter); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i])
	}
	valid := letter == 'u'
	for i := 0; valid && i < 4; i++ {
		digit := strings.IndexByte("0123456789abcdef0123456789ABCDEF", r.next())
		valid = digit >= 0
		c = c<<4 | rune(digit&15)
	}
	if !valid {
		r.failf("it has a string with an invalid escape")
	}
	return c
}
