// Package spell finds what a mistyped name most likely meant.
package spell

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestName bounds the comparison, whose cost is the product of the two lengths.
const longestName = 200

// Nearest returns the known name that is fewest edits from typed, ignoring case, or "" if there are none.
func Nearest(typed string, known []string) string {
	typed = strings.ToLower(typed[:min(len(typed), longestName)])
	nearest, least := "", 0
	for _, name := range known {
		if d := levenshtein.ComputeDistance(typed, strings.ToLower(name)); nearest == "" || d < least {
			nearest, least = name, d
		}
	}
	return nearest
}

// Hint returns "; the nearest is ..." for the end of an error, or "" if no names are known.
func Hint(typed string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	return fmt.Sprintf("; the nearest is %q", Nearest(typed, known))
}
