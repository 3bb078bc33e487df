// Package studies holds the scenarios that rpclab ships. A study has no code of its own: whatever
// it needs, any user's scenario can have.
package studies

import (
	"embed"
	"strings"
)

//go:embed *.yaml
var files embed.FS

const extension = ".yaml"

// Default is the study of a comparison that names no target.
const Default = "protocols"

// Names lists the studies.
func Names() (names []string) {
	entries, _ := files.ReadDir(".") // embedded, so it cannot fail
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), extension))
	}
	return names
}

// Read returns a study's scenario.
func Read(name string) (scenario []byte, ok bool) {
	scenario, err := files.ReadFile(name + extension)
	return scenario, err == nil
}
