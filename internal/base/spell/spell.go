// Package spell finds what a mistyped name most likely meant.
//
// A wrong suggestion is worse than none, so a name is suggested only if it is a slip of the fingers
// away, or a longer or shorter form of what was typed.
package spell

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

const (
	// longestName bounds the comparison, whose cost is the product of the two lengths.
	longestName = 200
	// One edit is allowed for each lettersPerEdit, up to maxEdits. Fewer letters tell too little.
	lettersPerEdit = 3
	maxEdits       = 3
	// maxListed is how many names an error can list and still be read.
	maxListed = 8
)

// Nearest returns the known name that typed most likely meant, or "" if none is near.
// Case and punctuation do not count.
func Nearest(typed string, known []string) string {
	typedWords := words(typed)
	nearest, minimum := "", 0
	for _, name := range known {
		if d, near := distance(typedWords, words(name)); near && (nearest == "" || d < minimum) {
			nearest, minimum = name, d
		}
	}
	return nearest
}

// Suggest returns "; the nearest is ..." for the end of an error, or "" if no name is near.
func Suggest(typed string, known []string) string {
	if nearest := Nearest(typed, known); nearest != "" {
		return fmt.Sprintf("; the nearest is %q", nearest)
	}
	return ""
}

// Hint is Suggest for an error that does not list the names. If none is near and they are few, it lists them.
func Hint(typed string, known []string) string {
	if suggestion := Suggest(typed, known); suggestion != "" {
		return suggestion
	}
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	if len(known) == 0 || len(known) > maxListed {
		return ""
	}
	for i, name := range known {
		known[i] = fmt.Sprintf("%.60q", name)
	}
	return "; known: " + strings.Join(known, ", ")
}

func words(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name[:min(len(name), longestName)]), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r)
	})
}

func letters(words []string) []rune { return []rune(strings.Join(words, "")) }

func consonants(letters []rune) []rune {
	return slices.DeleteFunc(slices.Clone(letters), func(r rune) bool { return strings.ContainsRune("aeiou", r) })
}

// distance orders the names that are near: slips by their edits, and then other forms by their length.
func distance(typed, name []string) (_ int, near bool) {
	if len(typed) == 0 || len(name) == 0 {
		return 0, false
	}
	if n, ok := slips(typed, name); ok {
		return n, true
	}
	gap := len(letters(name)) - len(letters(typed))
	return maxEdits + max(gap, -gap), isOtherForm(typed, name)
}

// slips counts the edits between two names, and reports whether they are few enough to be a typing error.
// Words that both begin or end with earn no edits, or Orders/Put would pass for Orders/Get.
func slips(typed, name []string) (n int, few bool) {
	whole := len(letters(typed))
	for len(typed) > 1 && len(name) > 1 && typed[0] == name[0] {
		typed, name = typed[1:], name[1:]
	}
	for len(typed) > 1 && len(name) > 1 && typed[len(typed)-1] == name[len(name)-1] {
		typed, name = typed[:len(typed)-1], name[:len(name)-1]
	}
	a, b := letters(typed), letters(name)
	allowed := min(max(len(a)/lettersPerEdit, len(b)/lettersPerEdit, 1), maxEdits)
	if a[0] != b[0] { // a slip seldom hits the first letter, and "retries" is two edits from "metrics"
		allowed = 1
	} else if slices.Equal(consonants(a), consonants(b)) { // spelt by ear, as "plane" is for "plain"
		allowed++
	}
	if max(len(a)-len(b), len(b)-len(a)) > allowed {
		return 0, false
	}
	n = levenshtein.ComputeDistance(string(a), string(b))
	if n == 1 && max(whole, len(b)) < lettersPerEdit { // "id" is not a slip for "ip"
		return n, false
	}
	for i := 1; i < len(a) && n > 1 && n <= allowed+1; i++ { // a swap of neighbours is one edit
		swapped := slices.Clone(a)
		slices.Reverse(swapped[i-1 : i+1])
		n = min(n, 1+levenshtein.ComputeDistance(string(swapped), string(b)))
	}
	return n, n <= allowed
}

// isOtherForm reports whether typed is the start of the name or some of its words, or is the name with more words after it.
func isOtherForm(typed, name []string) bool {
	if min(len(letters(typed)), len(letters(name))) < lettersPerEdit {
		return false
	}
	a := " " + strings.Join(typed, " ") + " "
	b := " " + strings.Join(name, " ") + " "
	return strings.HasPrefix(string(letters(name)), string(letters(typed))) || strings.Contains(b, a) || strings.HasPrefix(a, b)
}
