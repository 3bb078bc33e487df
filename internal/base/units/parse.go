package units

import (
	"strings"

	"github.com/dustin/go-humanize"
)

// ParseSize reads bytes, with a unit or without. It takes no comma, as the library would read 1,5GB as 15GB.
func ParseSize(text string) (bytes uint64, ok bool) {
	bytes, err := humanize.ParseBytes(text)
	return bytes, err == nil && !strings.Contains(text, ",")
}
