package rpclab

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A layer is a row of the manual's table of packages, which is the one statement of the import rules.
type layer struct{ packages, mayImport []string }

// everywhere are what any package may import, unless its row says "nothing".
var everywhere = []string{"result", "base/..."}

var code = regexp.MustCompile("`([^`]+)`")

func patternsIn(cell string) (patterns []string) {
	for _, match := range code.FindAllStringSubmatch(cell, -1) {
		patterns = append(patterns, match[1])
	}
	return patterns
}

func readLayers(t *testing.T) (layers []layer) {
	manual, err := os.ReadFile("docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(manual), "| May import |")
	table, _, _ = strings.Cut(table, "\n#")
	for row := range strings.Lines(table) {
		if !strings.HasPrefix(row, "| `") {
			continue
		}
		cells := strings.Split(row, "|")
		l := layer{packages: patternsIn(cells[1]), mayImport: patternsIn(cells[3])}
		if !strings.Contains(cells[3], "nothing") {
			l.mayImport = append(l.mayImport, everywhere...)
		}
		layers = append(layers, l)
	}
	return layers
}

// matches takes patterns as the go command does, but without "rpclab/" and "internal/".
func matches(patterns []string, path string) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(path, "rpclab/"), "internal/")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		tree, isTree := strings.CutSuffix(pattern, "...")
		return name == pattern || isTree && strings.HasPrefix(name+"/", tree)
	})
}

// list returns that field, a list of import paths, for each package of ours. Tests' imports are not in it.
func list(t *testing.T, system, field string) map[string][]string {
	command := exec.Command("go", "list", "-buildvcs=false", "-f", "{{.ImportPath}} {{join ."+field+` " "}}`, "./...")
	command.Env = append(os.Environ(), "GOOS="+system)
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		packages[paths[0]] = paths[1:]
	}
	return packages
}

func isOurs(path string) bool { return path == "rpclab" || strings.HasPrefix(path, "rpclab/") }

func TestImportsKeepToTheManualsLayers(t *testing.T) {
	layers := readLayers(t)
	used := map[string]bool{}
	for _, system := range []string{"linux", "windows"} {
		for path, imports := range list(t, system, "Imports") {
			i := slices.IndexFunc(layers, func(l layer) bool { return matches(l.packages, path) })
			if i < 0 {
				t.Errorf("%s has no row in docs/architecture.md", path)
				continue
			}
			for _, pattern := range layers[i].packages {
				used[pattern] = used[pattern] || matches([]string{pattern}, path)
			}
			for _, imported := range imports {
				if isOurs(imported) && !matches(layers[i].mayImport, imported) {
					t.Errorf("%s may not import %s", path, imported)
				}
			}
		}
	}
	for _, l := range layers {
		for _, pattern := range l.packages {
			if !used[pattern] {
				t.Errorf("docs/architecture.md names %s, which is no package or has an earlier row", pattern)
			}
		}
	}
}

func TestOnlyProgramsLinkAReferenceServer(t *testing.T) {
	programs := []string{"cmd/...", "bench/...", "examples/...", "stacks/ladder", "servers/...", "testserver/..."}
	servers := []string{"servers/...", "github.com/gin-gonic/...", "github.com/labstack/...", "github.com/graph-gophers/...", "connectrpc.com/..."}
	for path, linked := range list(t, "linux", "Deps") {
		i := slices.IndexFunc(linked, func(dependency string) bool { return matches(servers, dependency) })
		if i >= 0 && !matches(programs, path) {
			t.Errorf("%s links %s", path, linked[i])
		}
	}
}
