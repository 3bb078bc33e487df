package websocket

import (
	"bytes"
	"hash/maphash"
	"regexp"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

const (
	// headSize is how much of a message is read to tell what it is.
	headSize = 4 << 10
	// minUnique is the length from which a value is not found in a message by chance.
	minUnique   = 8
	longestName = 32
)

var shapeSeed = maphash.MakeSeed()

// shapeOf returns what messages of one sort have in common, and others mostly lack: the keys of a
// JSON object with the values that name its type, the first words of other text, or the first byte
// of binary data. Numbers, times and ids are no part of it.
func shapeOf(head []byte, binary bool) uint64 {
	if binary {
		return maphash.Bytes(shapeSeed, head[:min(len(head), 1)]) + 1
	}
	text := unsafe.String(unsafe.SliceData(head), len(head)) // nothing outlives the call
	if strings.HasPrefix(strings.TrimLeft(text, " \t\r\n"), "{") {
		return objectShape(text)
	}
	return textShape(text)
}

// sample stands for the first binary message of a shape. A first byte is often the same in all of a
// server's messages, as protobuf's first tag is, but a heartbeat mostly keeps its bytes or its length.
type sample struct{ size, hash uint64 }

// likeness is how a message compares with the sample of its shape.
type likeness uint8

const (
	sameBytes likeness = iota
	sameLength
	otherLength
)

func sampleOf(head []byte, size uint64) sample {
	const hashed = 64 // bytes
	return sample{size, maphash.Bytes(shapeSeed, head[:min(len(head), hashed)])}
}

func (s sample) compare(other sample) likeness {
	switch {
	case s == other:
		return sameBytes
	case s.size == other.size:
		return sameLength
	}
	return otherLength
}

// objectShape sums hashes, as some servers write keys in no fixed order.
func objectShape(text string) (shape uint64) {
	const fewMembers = 2 // in so small an object, any name may be its type
	var members int
	var otherNames uint64
	gjson.Parse(text).ForEach(func(key, value gjson.Result) bool {
		members++
		shape += maphash.String(shapeSeed, strings.TrimRight(key.Str, "0123456789"))
		switch {
		case value.Type != gjson.String || !isName(value.Str):
		case namesType(key.Str):
			shape += maphash.String(shapeSeed, value.Raw)
		default:
			otherNames += maphash.String(shapeSeed, value.Raw)
		}
		return true
	})
	if members <= fewMembers {
		shape += otherNames
	}
	return shape
}

func namesType(key string) bool {
	switch key {
	case "type", "event", "op", "kind", "action", "method", "cmd", "command", "e", "t":
		return true
	}
	return strings.HasSuffix(key, "Type") || strings.HasSuffix(key, "_type")
}

func isName(text string) bool {
	outsideName := func(r rune) bool { return !isLetter(r) && !strings.ContainsRune("._-/:", r) }
	return len(text) <= longestName && !strings.ContainsFunc(text, outsideName)
}

func textShape(text string) (shape uint64) {
	const words, within = 2, 64
	var found int
	for word := range strings.FieldsFuncSeq(text[:min(len(text), within)], endsWord) {
		if found < words && isName(word) {
			found++
			shape = 31*shape + maphash.String(shapeSeed, word)
		}
	}
	return shape
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func endsWord(r rune) bool { return !isLetter(r) && (r < '0' || r > '9') && r != '-' }

// tag says where a call's data has a value that sets one request apart from the next.
type tag struct {
	key    []byte // of a JSON member, in its quotes; nil in other text
	offset int    // in other text; -1 if there is no such value
}

var (
	templatedMember = regexp.MustCompile(`("[^"\\]+")\s*:\s*"?[^",{}\[\]]*\{\{`)
	idKey           = regexp.MustCompile(`(?i)(id|ref|seq|nonce)"$`)
)

// findTag takes the first templated member that is named like an id, or else the first value that is templated.
func findTag(template []byte) tag {
	members := templatedMember.FindAllSubmatch(template, -1)
	for _, member := range members {
		if idKey.Match(member[1]) {
			return tag{key: member[1]}
		}
	}
	if len(members) > 0 {
		return tag{key: members[0][1]}
	}
	return tag{offset: bytes.Index(template, []byte("{{"))}
}

// valueIn returns the tag's value in a request, or nothing.
func (t tag) valueIn(request []byte) []byte {
	if t.key != nil {
		return member(request, t.key)
	}
	if t.offset < 0 || t.offset >= len(request) {
		return nil
	}
	word := request[t.offset:]
	if end := bytes.IndexFunc(word, endsWord); end >= 0 {
		word = word[:end]
	}
	if len(word) < minUnique {
		return nil
	}
	return word
}

// member returns the value, without its quotes, of the first member with that key at any depth.
func member(text, key []byte) []byte {
	_, value, found := bytes.Cut(text, key)
	if !found {
		return nil
	}
	value = bytes.TrimLeft(value, ": \t\r\n")
	ends := ",}] \t\r\n"
	if bytes.HasPrefix(value, []byte(`"`)) {
		value, ends = value[1:], `"`
	}
	if end := bytes.IndexAny(value, ends); end >= 0 {
		value = value[:end]
	}
	return value
}

// compare reports whether a message repeats the request's value, or has another in its place.
func (t tag) compare(request, message []byte) (same, other bool) {
	value := t.valueIn(request)
	switch {
	case len(value) == 0:
		return false, false
	case len(value) >= minUnique && bytes.Contains(message, value):
		return true, false
	case t.key == nil:
		return false, len(t.valueIn(message)) == len(value)
	}
	theirs := member(message, t.key)
	same = bytes.Equal(theirs, value)
	return same, !same && len(theirs) > 0
}
