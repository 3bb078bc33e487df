package catalog

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"rpclab"
	"rpclab/internal/catalog/recipe"
)

// Ladder names the one server that rpclab ships as source, for a scenario's own commands to build and start.
const Ladder = "ladder"

// goTool must be as recent as go.mod asks, which Debian's own may not be.
var goTool = recipe.Tool{
	Name: "go", Version: []string{"version"}, Min: "1.26",
	Linux: "sudo snap install go --classic (or get Go from go.dev/dl)", Mac: "brew install go",
}

// LadderAvailable returns nil if the server can be built here and, where that is asked, given a Redis.
func LadderAvailable(withRedis bool) error {
	if err := goTool.Available(); err != nil || !withRedis {
		return err
	}
	return Redis.Available()
}

// WriteLadder makes dir a Go module with the server's main package in its folder ladder.
func WriteLadder(dir string) error {
	return fs.WalkDir(rpclab.Ladder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := rpclab.Ladder.ReadFile(name)
		if err != nil {
			return err
		}
		path := filepath.Join(dir, strings.TrimPrefix(name, "stacks/"))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		return os.WriteFile(path, content, 0o600)
	})
}
