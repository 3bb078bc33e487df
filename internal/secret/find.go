package secret

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
)

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var telling = lazy(`[a-z]Key$|(?i:auth($|[^o]|oriz)|bearer|token|secret|pass($|[-_]|w|ph|code)|pwd|cookie|credential|session|jwt|` +
	`sig($|nature)|(^|[-_.])(key|pw)$|(api|access|private)[-_]?key)`)

// Named reports whether a field of that name is likely to hold a credential.
func Named(name string) bool { return telling().MatchString(name) }

var (
	// A name is followed by a value as in a query, as in JSON or a header, or as an option is.
	nameBeforeValue = lazy(`\B(-[\w.-]+)\s+|([\w.-]+)(?:=|"\s*:\s*|: +)`)
	valueAfterName  = lazy(`^(?:"((?:[^"\\]|\\.)*)(?:"|$)|'([^']*)'|(?i:bearer +|basic +)?([^&\s"'{\[][^&\s"]*))`)
)

// namedValues finds the values that have telling names.
func namedValues(text string) (found []span) {
	done := 0
	for _, match := range nameBeforeValue().FindAllStringSubmatchIndex(text, -1) {
		name, from := group(match), match[1]
		if from < done || !Named(text[name.from:name.to]) {
			continue
		}
		rest := text[from:]
		value := valueAfterName().FindStringSubmatchIndex(rest)
		isOption, isJSON := match[2] >= 0, text[name.to] == '"'
		if value == nil || isOption && rest[0] == '-' || isJSON && rest[0] != '"' {
			continue
		}
		at := group(value)
		if done = from + at.to; at.to > at.from && !strings.Contains(rest[at.from:at.to], "{{") {
			found = append(found, span{from + at.from, done})
		}
	}
	return found
}

// group returns the first group that took part in a match.
func group(match []int) span {
	for match = match[2:]; match[0] < 0; {
		match = match[2:]
	}
	return span{match[0], match[1]}
}

var (
	hostAndPort  = lazy(`^(\[[^\]]*\]|[^:]*)(:(\d+|\$\{[^}]*\}))?$`)
	atAndAddress = lazy(`@[\w.-]+:\d+($|[/?#])`)
)

// LoginLength returns the length of the "USER:PASSWORD@" with which a URL begins after its scheme.
// People leave a password's / ? # and @ unencoded, so it looks past the end of the authority when
// that is not a host and a port, or when one follows.
func LoginLength(rest string) int {
	end := strings.IndexAny(rest+"/", "/?#")
	n := strings.LastIndexByte(rest[:end], '@') + 1
	if strings.Contains(rest[:end], ":") && (!hostAndPort().MatchString(rest[n:end]) || atAndAddress().MatchString(rest[end:])) {
		return strings.LastIndexByte(rest, '@') + 1
	}
	return n
}

// The second form is a database's, or a URL without its scheme.
var location = lazy(`://([^\s"]+)|(?:^|[\s="'])([\w.-]+:[^\s"/][^\s"]*@[^\s"]+)`)

// logins finds each "USER:PASSWORD@" in a text.
func logins(text string) (found []span) {
	for _, match := range location().FindAllStringSubmatchIndex(text, -1) {
		from := group(match).from
		for rest := range strings.SplitAfterSeq(text[from:match[1]], "://") { // a list of URLs
			if n := LoginLength(rest); n > 0 {
				found = append(found, span{from, from + n})
			}
			from += len(rest)
		}
	}
	return found
}

var (
	scheme    = lazy(`^([\w+.-]*:)?//`)
	parameter = lazy(`[?&;#]([^?&;#=]*)=`)
)

// URL returns a URL, or a path with its query, without its user, password and telling parameters.
// It need not be valid.
func URL(text string) string {
	if prefix := scheme().FindString(text); prefix != "" || !strings.HasPrefix(text, "/") {
		text = prefix + text[len(prefix)+LoginLength(text[len(prefix):]):]
	}
	var values []span
	done := 0
	for _, match := range parameter().FindAllStringSubmatchIndex(text, -1) {
		name := text[match[2]:match[3]]
		if plain, _ := url.QueryUnescape(name); match[0] >= done && (Named(name) || Named(plain)) {
			value, _, _ := strings.Cut(text[match[1]:], "&")
			done = match[1] + len(value)
			values = append(values, span{match[1], done})
		}
	}
	return replace(text, values, Mask)
}

// Argument returns a command's argument, which may be a whole script, or the start of a reply, without
// the credentials that [Set.AddNamed] would find in it.
func Argument(text string) string {
	text = replace(text, logins(text), "")
	return replace(text, namedValues(text), Mask)
}
