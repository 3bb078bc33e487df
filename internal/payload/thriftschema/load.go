package thriftschema

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"rpclab/internal/base/userfile"
)

const (
	maxFileSize = 64 << 20
	// maxComplaint is how many characters of the compiler's output an error repeats.
	maxComplaint = 600
)

// loaded holds each schema by its file and import paths.
var loaded = struct {
	sync.Mutex
	schemas map[string]*Schema
}{schemas: map[string]*Schema{}}

// Load reads an IDL file, through the thrift compiler on PATH, or that compiler's JSON dump, which
// has the dumps of its includes beside it. A process loads a file once, so all trials send the same.
func Load(ctx context.Context, file string, importPaths []string) (schema *Schema, _ error) {
	loaded.Lock()
	defer loaded.Unlock()
	key := fmt.Sprintf("%q %q", file, importPaths)
	if schema = loaded.schemas[key]; schema != nil {
		return schema, nil
	}
	text, err := userfile.ReadText(file, maxFileSize)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		schema, err = link(text, dumpsIn(filepath.Dir(file)))
	} else {
		schema, err = compile(ctx, file, importPaths)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	loaded.schemas[key] = schema
	return schema, nil
}

// FromDump reads the compiler's JSON dump of a file without includes, or a merged one.
func FromDump(dump []byte) (*Schema, error) {
	return link(dump, func(string) ([]byte, error) { return nil, os.ErrNotExist })
}

// Export returns one dump that holds the schema's includes too, for Load on a machine without the files or the compiler.
func (s *Schema) Export() ([]byte, error) {
	whole := *s.programs[0]
	whole.Bundled = s.programs[1:]
	return json.Marshal(whole)
}

// dumpsIn finds the dumps in a folder by the names that the compiler gives them.
func dumpsIn(dir string) func(program string) ([]byte, error) {
	return func(program string) ([]byte, error) {
		return userfile.ReadText(filepath.Join(dir, filepath.Base(program)+".json"), maxFileSize)
	}
}

func compile(ctx context.Context, file string, importPaths []string) (*Schema, error) {
	compiler, err := exec.LookPath("thrift")
	if err != nil {
		install := map[string]string{"linux": "sudo apt-get install thrift-compiler", "darwin": "brew install thrift"}[runtime.GOOS]
		return nil, fmt.Errorf("an IDL file needs the thrift compiler, which is not on PATH; "+
			"install it (%s), or give --thrift the dump that `thrift -r --gen json` writes",
			cmp.Or(install, "conda install -c conda-forge thrift-compiler"))
	}
	dir, err := os.MkdirTemp("", "rpclab-thrift-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	source, err := filepath.Abs(file) // never taken for an option
	if err != nil {
		return nil, err
	}
	output, err := runCompiler(ctx, compiler, source, importPaths, dir)
	if err != nil && strings.Contains(output, "[FAILURE:generation") { // so the files themselves are sound
		err = runPruned(ctx, compiler, file, importPaths, dir)
	}
	if err != nil {
		return nil, fmt.Errorf("%s failed: %w", compiler, complaint(strings.ReplaceAll(output, source, file), err))
	}
	find := dumpsIn(dir)
	dump, err := find(strings.TrimSuffix(source, filepath.Ext(source)))
	if err != nil {
		return nil, err
	}
	return link(dump, find)
}

func runCompiler(ctx context.Context, compiler, source string, importPaths []string, out string) (output string, _ error) {
	// The generator's own merge option would confuse types of one name in two files.
	args := []string{"-r", "--gen", "json", "-out", out}
	for _, path := range importPaths {
		args = append(args, "-I", path)
	}
	said, err := exec.CommandContext(ctx, compiler, append(args, source)...).CombinedOutput()
	return string(said), err
}

// runPruned compiles copies of the files, which lack the constants that the compiler cannot dump.
func runPruned(ctx context.Context, compiler, file string, importPaths []string, out string) error {
	pruned, err := os.MkdirTemp(out, "")
	if err != nil {
		return err
	}
	if err := prune(file, importPaths, pruned); err != nil {
		return err
	}
	_, err = runCompiler(ctx, compiler, filepath.Join(pruned, filepath.Base(file)), nil, out)
	return err
}

// complaint puts a failed compiler's output on one line. Of its warnings, only a missing include is a cause.
func complaint(output string, exit error) error {
	var words []string
	advice := ""
	for line := range strings.Lines(output) {
		if strings.Contains(line, "Could not find include file") {
			advice = "; give an included file's folder with -I"
		} else if strings.HasPrefix(line, "[WARNING") {
			continue
		}
		words = append(words, strings.Fields(line)...)
	}
	if words == nil {
		return exit
	}
	return errors.New(fmt.Sprintf("%.*s", maxComplaint, strings.Join(words, " ")) + advice)
}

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
