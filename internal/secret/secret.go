// Package secret keeps credentials out of everything that rpclab prints or stores.
//
// It works from both ends. What a user gave is stored only where it cannot be a credential, and
// what a server or a command said is searched for the credentials that we know we sent.
package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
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

// PlainHeader reports whether a header of that name, in lower case, is known to hold no credential.
func PlainHeader(name string) bool {
	return slices.Contains([]string{
		"accept", "accept-encoding", "accept-language", "cache-control", "connection", "content-encoding",
		"content-length", "content-type", "grpc-timeout", "host", "origin", "te", "user-agent",
	}, name)
}

// Set is a list of credentials. It may hold one twice.
type Set []string

// Add adds a credential, and the forms in which it is likely to come back.
func (s *Set) Add(value string) {
	if value = strings.TrimSpace(value); len(value) < shortest {
		return
	}
	inJSON := escapeJSON(value, false)
	forms := []string{
		value, url.QueryEscape(value), url.PathEscape(value),
		inJSON, escapeJSON(value, true), strings.ReplaceAll(inJSON, "/", `\/`),
	}
	slices.Sort(forms)
	*s = append(*s, slices.Compact(forms)...)
}

func escapeJSON(text string, html bool) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(html)
	_ = encoder.Encode(text)
	return out.String()[1 : out.Len()-len("\"\n")]
}

// AddHeader adds whatever may be a credential in a header, whose name is in lower case.
func (s *Set) AddHeader(name, value string) {
	value, _, _ = strings.Cut(value, "{{") // a template's own text is never sent
	if PlainHeader(name) || !Named(name) && len(value) < opaque {
		return
	}
	if scheme, rest, ok := strings.Cut(value, " "); ok && strings.HasSuffix(name, "authorization") {
		value = strings.TrimSpace(rest) // the scheme is no secret
		if login, err := base64.StdEncoding.DecodeString(value); err == nil && strings.EqualFold(scheme, "basic") {
			s.Add(password(string(login)))
		}
	}
	if s.Add(value); name == "cookie" {
		for pair := range strings.SplitSeq(value, ";") {
			if _, crumb, _ := strings.Cut(pair, "="); len(crumb) >= opaque/2 {
				s.Add(crumb)
			}
		}
	}
}

// password returns the secret part of "USER:PASSWORD". Without a password, the user is a token.
func password(login string) string {
	user, password, _ := strings.Cut(login, ":")
	return cmp.Or(password, user)
}

// AddNamed adds the passwords of the URLs in a text, and the values that have telling names in a
// query, a form, a command line or JSON. A large text is searched only at its start.
func (s *Set) AddNamed(text string) {
	const mostBytes, mostValues = 64 << 10, 100
	text = text[:min(len(text), mostBytes)]
	var values []string
	for _, at := range logins(text) {
		values = append(values, password(strings.TrimSuffix(text[at.from:at.to], "@")))
	}
	for _, at := range namedValues(text) {
		values = append(values, text[at.from:at.to])
	}
	for _, value := range values[:min(len(values), mostValues)] {
		s.Add(value)
		var unquoted string
		if json.Unmarshal([]byte(`"`+value+`"`), &unquoted) == nil && unquoted != value {
			s.Add(unquoted)
		}
		if plain, err := url.QueryUnescape(value); err == nil && plain != value {
			s.Add(plain)
		}
	}
}

// Scrub returns text without the credentials.
func (s Set) Scrub(text string) string {
	var found []span
	start, wasCut := strings.CutSuffix(text, Cut)
	for _, value := range s {
		for from := 0; value != ""; {
			i := strings.Index(text[from:], value)
			if i < 0 {
				break
			}
			found, from = append(found, span{from + i, from + i + len(value)}), from+i+len(value)
		}
		for n := min(len(value), len(start)); wasCut && n >= shortest; n-- {
			if strings.HasSuffix(start, value[:n]) {
				found = append(found, span{len(start) - n, len(start)})
				break
			}
		}
	}
	return replace(text, found, Mask)
}

// span is a stretch of a text, in bytes.
type span struct{ from, to int }

// replace puts one mask in place of each run of spans that overlap.
func replace(text string, spans []span, mask string) string {
	if spans == nil {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for _, at := range spans {
		if at.from >= done {
			out.WriteString(text[done:at.from] + mask)
		}
		done = max(done, at.to)
	}
	return out.String() + text[done:]
}
