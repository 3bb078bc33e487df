package secret

import (
	"strings"

	"rpclab/internal/base/lazy"
)

const (
	// maxReceived is how much of a value from a response is taken, in bytes. No output repeats more of a server's text.
	maxReceived = 8 << 10
	// minToken is the length from which a word that looks made up is more likely a token than an id.
	minToken = 12
)

// AddReceived adds a value that a server gave to one client, such as a cookie. It may be JSON.
func (s *Set) AddReceived(value string) {
	value = value[:min(len(value), maxReceived)]
	for _, reading := range readings(strings.Trim(value, `"`)) {
		s.Add(reading)
		s.addWords(reading, reading)
	}
	if strings.HasPrefix(value, "{") || strings.HasPrefix(value, "[") {
		s.AddBody(value)
	}
}

var guardsForm = lazy.Regexp(`(?i)[cx]srf|nonce`)

// AddTokens adds a value that is saved under that name as a credential, if its name tells of one. Of any other it
// adds the words that look like tokens, so that an id or a path can still be shown.
func (s *Set) AddTokens(name, value string) {
	value = value[:min(len(value), maxReceived)]
	if Named(name) || guardsForm().MatchString(name) {
		s.AddReceived(value)
	}
	for at := range words(value) {
		if word := value[at.from:at.to]; len(word) >= minToken && isOpaque(word) {
			s.Add(word)
		}
	}
}

var textPart = lazy.Regexp(`; name="([^"]*)"\r\n(?:Content-Type: .*\n)?\r\n([^\r]*)`)

// addParts adds the fields of a multipart body, whose names do not stand next to their values.
func (s *Set) addParts(body string) {
	if !strings.HasPrefix(body, "--") {
		return
	}
	for _, part := range textPart().FindAllStringSubmatch(body, -1) {
		s.AddField(part[1], part[2])
	}
}
