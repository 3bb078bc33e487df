// Package secret keeps credentials out of everything that rpclab prints or stores.
//
// It works from both ends. What a user gave is stored only where it cannot be a credential. What a
// server or a command said passes through [Set.Scrub], which masks a value for where it came from, or
// for the name beside it. An error must stay useful, so a value that could be one of a server's own
// words, such as 7 or test, is masked only beside its name.
package secret

import (
	"cmp"
	"slices"
	"strings"
)

// Mask stands where a value was.
const Mask = "[redacted]"

// Cut marks the end of a text that was shortened, perhaps in the middle of a value.
const Cut = "…"

// Set is the values to keep out of outputs. It may hold one twice, and sets are joined by append.
type Set []entry

// entry is one form of a value.
type entry struct {
	text string
	kind kind
	// name is what must stand before the text, for a besideName. For any other it replaces Mask, if it is set.
	name string
}

type kind int

const (
	certainly  kind = iota // a credential, by its place or its name
	probably               // a credential, by a name that other values have too
	private                // it came from where credentials do, and could be one
	besideName             // the same, but it could as well be a server's own word
	bulk                   // data that cannot be taken apart, in which a text's words are looked up
)

// Compact returns the set in order, with each entry once. It reuses s.
func (s Set) Compact() Set {
	slices.SortFunc(s, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.text, b.text), cmp.Compare(a.name, b.name))
	})
	return slices.Compact(s)
}

// Credentials returns the values that are taken for credentials. They alone are hidden in what the
// user typed for rpclab to show, such as a URL's path.
func (s Set) Credentials() Set { return s.upTo(probably) }

// Certain returns those that can be nothing else.
func (s Set) Certain() Set { return s.upTo(certainly) }

func (s Set) upTo(last kind) Set {
	return slices.DeleteFunc(slices.Clone(s), func(e entry) bool { return e.kind > last })
}

// Scrub makes text from a server or a command fit for any output. It masks the set's values, those of
// rpclab's own environment, URLs' passwords, and values that have a telling name or a token's form.
func (s Set) Scrub(text string) string {
	return replace(text, slices.Concat(s.find(text), inherited().find(text), issued(text)), Mask)
}

// HideInURL masks the credentials in a URL that is to be shown, and what the shell may have put there from the environment.
func (s Set) HideInURL(url string) string {
	long := slices.DeleteFunc(slices.Clone(inherited()), func(e entry) bool { return e.kind > probably && len(e.text) < minOpaqueWord })
	host := len(scheme().FindString(url))
	end := host + strings.IndexAny(url[host:]+"/", "/?#")
	return s.Credentials().Hide(url[:end] + long.Hide(url[end:]))
}

// Hide masks only the set's values.
func (s Set) Hide(text string) string { return replace(text, s.find(text), Mask) }

func (s Set) find(text string) (found []span) {
	for _, e := range s {
		if e.kind == bulk {
			found = append(found, wordsIn(e.text, text)...)
		} else {
			found = e.appendFound(found, text)
		}
	}
	return found
}

func (e entry) appendFound(found []span, text string) []span {
	mask := e.name
	if e.kind == besideName {
		mask = ""
	}
	for from := 0; ; {
		i := strings.Index(text[from:], e.text)
		if i < 0 {
			break
		}
		at := span{from + i, from + i + len(e.text), mask}
		if e.matches(text[:at.from], text[at.to:]) {
			found = append(found, at)
		}
		from = at.from + 1
	}
	start, wasCut := strings.CutSuffix(text, Cut)
	for n := min(len(e.text), len(start)); wasCut && e.kind != besideName && n >= minCredential; n-- {
		if strings.HasSuffix(start, e.text[:n]) {
			return append(found, span{len(start) - n, len(start), mask})
		}
	}
	return found
}

// matches reports whether the entry's text, between those two, is the value and not part of a server's words.
func (e entry) matches(before, after string) bool {
	if e.kind != besideName && (len(e.text) >= minLongWord || !isWord(e.text) && !isNumber(e.text)) {
		return true
	}
	if endsInWord(before) || after != "" && isAlphanumeric(after[0]) {
		return false
	}
	if e.kind != besideName {
		return true
	}
	name := strings.TrimRight(before, ` "'\:=>[`)
	joined := strings.ContainsAny(before[len(name):], ":=>") || isScheme(e.name)
	return joined && len(name) >= len(e.name) && strings.EqualFold(name[len(name)-len(e.name):], e.name)
}

// endsInWord does not take an escape, such as %20 or \n, for a word's letters.
func endsInWord(text string) bool {
	n := len(text)
	return n > 0 && isAlphanumeric(text[n-1]) && (n < 2 || text[n-2] != '\\') && (n < 3 || text[n-3] != '%')
}

// wordsIn finds the text's opaque words that the data holds.
func wordsIn(data, text string) (found []span) {
	for at := range words(text) {
		if word := text[at.from:at.to]; isOpaque(word) && strings.Contains(data, word) {
			found = append(found, at)
		}
	}
	return found
}

// span is a stretch of a text, in bytes, and what stands for it if that is not the usual mask.
type span struct {
	from, to int
	mask     string
}

// replace puts one mask in place of each run of spans that overlap.
func replace(text string, spans []span, mask string) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(b.to, a.to), cmp.Compare(a.mask, b.mask))
	})
	var out strings.Builder
	done := 0
	for _, at := range spans {
		if at.from >= done {
			out.WriteString(text[done:at.from] + cmp.Or(at.mask, mask))
		}
		done = max(done, at.to)
	}
	return out.String() + text[done:]
}
