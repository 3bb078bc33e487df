package secret

import (
	"iter"
	"net"
	"net/netip"
	"slices"
	"strings"

	"rpclab/internal/base/lazy"
)

// The lengths, in bytes, at which a value stops passing for one of a server's own words.
const (
	minCredential = 4  // a PIN
	minPassword   = 5  // of a word that is said to be one; "test" is shorter
	minBesideName = 6  // "false" and "hello" are shorter
	minOpaque     = 6  // with a digit in it
	minMixedCase  = 8  // with a capital inside it
	minWithSigns  = 10 // with a hyphen, an @ or the like in it
	minLongWord   = 13 // "unauthorized" is shorter
	minPhrase     = 20 // "connection refused" is shorter
	minOpaqueWord = 16 // of one word among others
)

func isLetter(c byte) bool       { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }

func all(text string, such func(byte) bool) bool {
	for i := range len(text) {
		if !such(text[i]) {
			return false
		}
	}
	return true
}

func isNumber(text string) bool { return all(text, isDigit) }

// isWord reports whether text is letters in one case, perhaps after a capital.
func isWord(text string) bool { return all(text, isLetter) && !isMixedCase(text) }

// isPlain reports whether a value is a word or a few, such as an error has too.
func isPlain(value string) bool {
	parts := strings.Fields(value)
	if len(value) >= minPhrase || len(parts) == 1 && len(value) >= minLongWord {
		return false
	}
	return !slices.ContainsFunc(parts, func(part string) bool { return !isWord(part) })
}

func isShortWord(text string) bool { return len(text) < minPassword && isWord(text) }

func isMixedCase(text string) bool {
	if text == "" {
		return false
	}
	rest := text[1:]
	return rest != strings.ToLower(rest) && text != strings.ToUpper(text)
}

var (
	quantity  = lazy.Regexp(`^\d+(\.\d+)?[A-Za-zµ%]{1,3}$`)
	camelCase = lazy.Regexp(`^([A-Za-z]?[a-z]{2,}[-_.]?)+$`)
)

// isOpaque reports whether a word looks made up, as a token or a password does.
func isOpaque(word string) bool {
	switch {
	case len(word) < minOpaque || isAddress(word) || isPlain(word):
		return false
	case strings.ContainsAny(word, "0123456789"):
		return isLetter(word[0]) || !quantity().MatchString(word)
	}
	if isMixedCase(word) {
		return len(word) >= minMixedCase && !camelCase().MatchString(word)
	}
	return len(word) >= minOpaqueWord && all(word, isLetter)
}

// isDistinctive reports whether a whole value is unlikely to stand in a server's text by chance.
func isDistinctive(value string) bool {
	return isOpaque(value) || len(value) >= minWithSigns && !isPlain(value) && !isAddress(value)
}

// isAddress is true of an IP address or localhost, with or without a port. Errors name them, and so does a result.
func isAddress(text string) bool {
	if strings.Contains(text, ":") {
		if host, _, err := net.SplitHostPort(text); err == nil {
			text = host
		}
	}
	if text == "" || text == "localhost" {
		return true
	}
	if !strings.ContainsAny(text, ".:") {
		return false
	}
	_, err := netip.ParseAddr(text)
	return err == nil
}

// delimiters part the values of JSON, XML, forms, headers, paths and command lines.
const delimiters = " \t\r\n\"'`<>&=,;:?/\\{}[]()"

func isDelimiter(c byte) bool { return c < ' ' || strings.IndexByte(delimiters, c) >= 0 }

// words yields each run of bytes between delimiters, less a sentence's last sign.
func words(text string) iter.Seq[span] {
	text = strings.TrimSuffix(text, Cut)
	return func(yield func(span) bool) {
		for from := 0; from < len(text); from++ {
			to := from
			for to < len(text) && !isDelimiter(text[to]) {
				to++
			}
			if word := strings.TrimSuffix(text[from:to], "."); word != "" && !yield(span{from: from, to: from + len(word)}) {
				return
			}
			from = to
		}
	}
}

// field is a value in a text, and the name that last stood before it.
type field struct {
	name, value string
	quoted      bool
}

// fields yields the values of JSON, XML, a form or any text like those. It leaves the names out, which an error needs.
func fields(text string) iter.Seq[field] {
	return func(yield func(field) bool) {
		var name string
		for at := 0; at < len(text); {
			f, from := field{name: name}, at
			f.value, f.quoted, at = nextValue(text, at)
			if f.value == "" {
				continue
			}
			opensTag := from > 0 && text[from-1] == '<'
			switch {
			case opensTag || isFollowedByValue(text[at:], f.quoted):
				name = f.value
			case strings.HasSuffix(text[:from], "</"):
				name = ""
			case !yield(f):
				return
			}
		}
	}
}

// nextValue reads a quoted string or a bare word at that place, and returns where it ends. At a delimiter it reads nothing.
func nextValue(text string, at int) (value string, quoted bool, end int) {
	if text[at] == '"' {
		for end = at + 1; end < len(text) && text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		end = min(end, len(text))
		return text[at+1 : end], true, min(end+1, len(text))
	}
	for end = at; end < len(text) && !isDelimiter(text[end]); {
		end++
	}
	return text[at:end], false, max(end, at+1)
}

// isFollowedByValue does not take base64's padding for the sign after a name.
func isFollowedByValue(rest string, quoted bool) bool {
	if quoted {
		return strings.HasPrefix(strings.TrimLeft(rest, " \t\r\n"), ":")
	}
	return strings.HasPrefix(rest, ":") || len(rest) > 1 && rest[0] == '=' && strings.IndexByte("=&;< \r\n", rest[1]) < 0
}
