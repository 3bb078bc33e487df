package thriftschema

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"rpclab/internal/base/userfile"
)

// token matches a comment, a literal, a name or a number, or one other character of an IDL file.
var token = regexp.MustCompile(`(?s)/\*.*?\*/|(?://|#)[^\n]*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\w.+-]+|\S`)

// A pruner copies IDL files without the constants that the compiler cannot dump.
//
// Its JSON generator fails on a value that names a constant of a container or a struct. No
// constant reaches the wire but as a default, and a server supplies its own for a field that is left out.
type pruner struct {
	into        string
	importPaths []string
	copied      map[string]bool // by base name, as the compiler names its dumps
	dropped     map[string]bool // constants, by their names without a file's
}

// prune copies a file and all that it includes into a folder.
func prune(file string, importPaths []string, into string) error {
	p := &pruner{into: into, importPaths: importPaths, copied: map[string]bool{}, dropped: map[string]bool{}}
	return p.copy(file)
}

func (p *pruner) copy(file string) error {
	name := filepath.Base(file)
	if p.copied[name] {
		return nil
	}
	p.copied[name] = true
	text, err := userfile.ReadText(file, maxFileSize)
	if err != nil {
		return err
	}
	tokens := tokensOf(string(text))
	for i := 1; i < len(tokens); i++ { // first, as their constants are in scope here
		if tokens[i-1] != "include" {
			continue
		}
		included := strings.Trim(tokens[i], `"'`)
		tokens[i] = `"` + filepath.Base(included) + `"`
		if err := p.include(included, filepath.Dir(file)); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(p.into, name), []byte(strings.Join(p.without(tokens), "\n")), 0o600)
}

// include looks where the compiler does. As there, a missing file matters only if something of it is used.
func (p *pruner) include(name, beside string) error {
	for _, dir := range slices.Concat([]string{beside}, p.importPaths) {
		path := name
		if !filepath.IsAbs(name) {
			path = filepath.Join(dir, name)
		}
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if err := p.copy(path); err != nil {
			return fmt.Errorf("its include %.100s: %w", name, err)
		}
		break
	}
	return nil
}

func tokensOf(text string) []string {
	return slices.DeleteFunc(token.FindAllString(text, -1), func(t string) bool {
		return strings.HasPrefix(t, "/") || strings.HasPrefix(t, "#")
	})
}

// without leaves out each constant that is not of a base type, and each value that names one.
func (p *pruner) without(tokens []string) (kept []string) {
	constant := -1 // where the declaration under way begins in kept
	for len(tokens) > 0 {
		n := 1
		switch {
		case tokens[0] == "(" && constant >= 0: // the annotations of its type have equals signs of their own
			n = nested(tokens, "(", ")")
		case tokens[0] == "const":
			constant = len(kept)
		case tokens[0] == "=" && len(tokens) > 1 && len(kept) > 0:
			n = 1 + nested(tokens[1:], "[{", "]}")
			drop := slices.ContainsFunc(tokens[1:n], p.isDropped)
			if constant >= 0 && (drop || !isBaseType(kept[min(constant+1, len(kept)-1)])) {
				p.dropped[kept[len(kept)-1]] = true
				kept, drop = kept[:constant], true
				if n < len(tokens) && (tokens[n] == "," || tokens[n] == ";") {
					n++
				}
			}
			constant = -1
			if drop {
				tokens = tokens[n:]
				continue
			}
		}
		kept = append(kept, tokens[:n]...)
		tokens = tokens[n:]
	}
	return kept
}

func (p *pruner) isDropped(name string) bool {
	return p.dropped[name[strings.LastIndexByte(name, '.')+1:]]
}

func isBaseType(name string) bool {
	_, known := wireTypes[name]
	return known && !slices.Contains([]string{"list", "set", "map"}, name)
}

// nested returns how many tokens the first one spans: itself or, if it opens a bracket, all up to its end.
func nested(tokens []string, opening, closing string) int {
	depth := 0
	for i, t := range tokens {
		if len(t) == 1 && strings.Contains(opening, t) {
			depth++
		} else if len(t) == 1 && strings.Contains(closing, t) {
			depth--
		}
		if depth <= 0 {
			return i + 1
		}
	}
	return len(tokens)
}
