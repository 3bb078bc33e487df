// Package secret keeps credentials out of everything that rpclab prints or stores.
//
// It works from both ends. What a user gave is stored only where it cannot be a credential, and
// what a server or a command said is searched for the credentials that we know we sent.
package secret

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mask stands where a credential was.
const Mask = "[redacted]"

// Cut marks the end of a text that was shortened, perhaps in the middle of a credential.
const Cut = "…"

const (
	// shortest is the least that is searched for. Anything shorter would match ordinary words.
	shortest = 4
	// opaque is the length from which a header's value may be a credential whatever its name.
	opaque = 12
)

var telling = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)auth($|[^o]|oriz)|token|secret|pass(w|$|ph)|pwd|cookie|credential|session|jwt|sig($|nature)|(^|api|access|private|[-_])key$`)
})

// Named reports whether a field of that name is likely to hold a credential.
func Named(name string) bool { return telling().MatchString(name) }

// PlainHeader reports whether a header of that name, in lower case, is known to hold no credential.
func PlainHeader(name string) bool {
	return slices.Contains([]string{
		"accept", "accept-encoding", "accept-language", "cache-control", "connection", "content-encoding",
		"content-length", "content-type", "grpc-timeout", "host", "te", "user-agent",
	}, name)
}

// Set is a list of credentials.
type Set []string

// Add adds a credential, and the forms in which it is likely to come back.
func (s *Set) Add(value string) {
	if len(value) < shortest || slices.Contains(*s, value) {
		return
	}
	quoted, _ := json.Marshal(value)
	for _, form := range []string{value, url.QueryEscape(value), string(quoted[1 : len(quoted)-1])} {
		if !slices.Contains(*s, form) {
			*s = append(*s, form)
		}
	}
}

// AddHeader adds whatever may be a credential in a header, whose name is in lower case.
func (s *Set) AddHeader(name, value string) {
	if PlainHeader(name) || !Named(name) && len(value) < opaque {
		return
	}
	if strings.HasSuffix(name, "authorization") { // the scheme is no secret
		value = value[strings.IndexByte(value, ' ')+1:]
	}
	if s.Add(value); name == "cookie" {
		for pair := range strings.SplitSeq(value, ";") {
			if _, crumb, _ := strings.Cut(pair, "="); len(crumb) >= opaque/2 {
				s.Add(crumb)
			}
		}
	}
}

var namedValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\w.-]+)(?:=([^&\s"]+)|"\s*:\s*"((?:[^"\\]|\\.)+)")`)
})

// AddNamed adds the values that have telling names in a query, a form, a command's argument or JSON.
func (s *Set) AddNamed(text string) {
	const most = 64 << 10 // a large body is searched only at its start
	for _, match := range namedValue().FindAllStringSubmatch(text[:min(len(text), most)], -1) {
		if value := match[2] + match[3]; Named(match[1]) && !strings.Contains(value, "{{") && len(*s) < 256 {
			s.Add(value)
			if plain, err := url.QueryUnescape(value); err == nil {
				s.Add(plain)
			}
		}
	}
}

// Scrub returns text without the credentials.
func (s Set) Scrub(text string) string {
	longestFirst := slices.SortedFunc(slices.Values(s), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, value := range longestFirst {
		text = strings.ReplaceAll(text, value, Mask)
	}
	if start, ok := strings.CutSuffix(text, Cut); ok {
		for _, value := range longestFirst {
			for n := min(len(value), len(start)); n >= shortest; n-- {
				if strings.HasSuffix(start, value[:n]) {
					return start[:len(start)-n] + Mask + Cut
				}
			}
		}
	}
	return text
}

var userInfo = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([^/]*//)?[^/]*@`) })

// URL returns a URL, or a path with its query, without its user, password and telling parameters.
// It need not be valid.
func URL(text string) string {
	if !strings.HasPrefix(text, "/") || strings.HasPrefix(text, "//") {
		text = userInfo().ReplaceAllString(text, "$1")
	}
	base, query, ok := strings.Cut(text, "?")
	if !ok {
		return text
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		if name, _, ok := strings.Cut(pair, "="); ok && Named(name) {
			pairs[i] = name + "=" + Mask
		}
	}
	return base + "?" + strings.Join(pairs, "&")
}

// Argument returns a command's argument or a key's value, without the credentials of a URL in it.
func Argument(text string) string {
	if strings.Contains(text, "://") {
		return URL(text)
	}
	return text
}
