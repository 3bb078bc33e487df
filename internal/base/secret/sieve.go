package secret

import "strings"

// Sieve picks, among very many values such as a feed's cells, those that one text may repeat.
type Sieve struct {
	grams map[string]bool // every run of minCredential bytes in the text
	Found Set
}

// NewSieve returns the sieve of a text.
func NewSieve(text string) *Sieve {
	s := &Sieve{grams: map[string]bool{}}
	for i := 0; i+minCredential <= len(text); i++ {
		s.grams[text[i:i+minCredential]] = true
	}
	return s
}

// Offer adds a cell of that column to Found, unless the text cannot hold it. The cell may be JSON.
func (s *Sieve) Offer(column, cell string) {
	if !strings.HasPrefix(cell, "{") && !strings.HasPrefix(cell, "[") {
		if s.mayHold(cell) {
			s.Found.AddValue(column, cell)
		}
		return
	}
	for f := range fields(cell) {
		if f.name == "" {
			f.name = column
		}
		if s.mayHold(f.value) {
			s.Found.addField(f)
		}
	}
}

// mayHold goes by the value's longest run of letters and digits, which no escaping changes.
func (s *Sieve) mayHold(value string) bool {
	var longest string
	for from, to := 0, 0; to <= len(value); to++ {
		if to < len(value) && isAlphanumeric(value[to]) {
			continue
		}
		if to-from > len(longest) {
			longest = value[from:to]
		}
		from = to + 1
	}
	if len(longest) < minCredential {
		longest = value
	}
	for i := len(longest) - minCredential; i >= 0; i-- { // numbered values differ at their ends
		if !s.grams[longest[i:i+minCredential]] {
			return false
		}
	}
	return len(longest) >= minCredential
}
