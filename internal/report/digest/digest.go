// Package digest says what a result shows, as sentences and tables that belong to no format.
//
// Every report draws one, so all formats agree. Its texts are as users and servers wrote them: a
// format must pass each through Clean, and then escape it.
package digest

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"rpclab/internal/analysis/verdict"
	"rpclab/result"
)

// Digest is a whole result.
type Digest struct {
	Question, Conclusion string
	Conditions           []Fact
	// Figures are what was measured, and Findings what follows from it.
	Figures, Findings []Section
	// Trouble is the trials' errors and warnings, and Caveats are the warnings about the whole.
	Trouble, Caveats []Fact
	Checks           []Check
}

// Fact is a few lines under a label. Each is running text, in which a line break matters.
type Fact struct {
	Label string
	Lines []string
}

// Section is some of: a leading sentence, facts, tables and notes, in that order.
type Section struct {
	Title  string // for a format with headings
	Lead   string
	Facts  []Fact
	Tables []Table
	Notes  []string
}

// Of digests a result.
func Of(r *result.Result) *Digest {
	d := &Digest{Conclusion: conclusion(r), Checks: slices.Concat(thresholds(r), gates(r))}
	d.Question, _ = r.Scenario["question"].(string)
	own, common := standings(r)
	d.Conditions, d.Figures = conditions(r, own), figures(own, common)
	d.Findings = slices.Concat(verdicts(r), extrapolations(own), capacities(r), curves(r), overloads(r), cancellations(own), why(r, own, common), costs(r), shards(r))
	d.Trouble = slices.Concat(errorsOf(slices.Concat(own, common)), heldTrouble(own), warningsOf(r))
	d.Caveats = shardCaveat(r.Shard)
	for _, w := range r.Warnings {
		d.Caveats = append(d.Caveats, Fact{"Warning", []string{string(w.Code) + ": " + w.Message}})
	}
	d.advise(r.Advice)
	return d
}

// conclusion names failures first. That of an import, of several results or of an earlier rpclab does not say them itself.
func conclusion(r *result.Result) string {
	if trouble := verdict.Trouble(r); !strings.HasPrefix(r.Conclusion, trouble) {
		return strings.TrimSpace(trouble + " " + r.Conclusion)
	}
	return r.Conclusion
}

// fact is nothing if no line has text.
func fact(label string, lines ...string) []Fact {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	if len(lines) == 0 {
		return nil
	}
	return []Fact{{label, lines}}
}

// Clean makes text from a server or a user safe to show. Whatever would not show as itself, such
// as a line break, an escape, a change of direction or a stray byte, becomes a Go escape sequence.
func Clean(text string) string {
	var clean strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			clean.WriteRune(r)
		} else {
			clean.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		}
		text = text[size:]
	}
	return clean.String()
}
