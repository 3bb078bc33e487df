// Package lazy keeps what one command needs from slowing the start of every other.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern at its first use. Inlined, it would put three closures into the binary for each pattern.
//
//go:noinline
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
