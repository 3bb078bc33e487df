package protoschema

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/parser/fastscan"
	"google.golang.org/protobuf/reflect/protoreflect"

	"rpclab/internal/userfile"
)

// A source is one file, however many names import it.
type source struct {
	name    string // the first name that imported it, under which it is compiled
	path    string // for messages
	text    []byte
	builtin protoreflect.FileDescriptor // in place of text
}

// A sourceTree is the user's files with all that they import.
type sourceTree struct {
	roots   []string        // import paths, in order
	guesses []string        // folders that may be roots
	proven  map[string]bool // guesses that were alone in holding some import

	byName  map[string]*source
	byPath  map[string]*source // by real path
	pending []importLine
}

type importLine struct {
	from *source
	name string
}

// gather reads the files and finds their imports.
func gather(files, importPaths []string) (*sourceTree, error) {
	t := &sourceTree{roots: importPaths, proven: map[string]bool{}, byName: map[string]*source{}, byPath: map[string]*source{}}
	for _, root := range importPaths {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("import path %s is not a folder", root)
		}
	}
	for _, file := range files {
		path, err := t.locate(file)
		if err != nil {
			return nil, err
		}
		if _, err := t.read(path); err != nil {
			return nil, err
		}
		t.guessRoots(path)
	}
	if err := t.resolvePending(); err != nil {
		return nil, err
	}
	for path, file := range t.byPath {
		if file.name == "" { // nothing imports it, so any name that no import uses will do
			t.bind(path, file)
		}
	}
	return t, nil
}

// locate finds a file that the user named.
func (t *sourceTree) locate(file string) (string, error) {
	if isFile(file) {
		return file, nil
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return "", fmt.Errorf("%s is a folder; give --proto a .proto file, and -I a folder", file)
	}
	if filepath.IsAbs(file) {
		return "", fmt.Errorf("cannot find %s", file)
	}
	if holders := holding(t.roots, file); len(holders) > 0 {
		return filepath.Join(holders[0], file), nil
	}
	return "", fmt.Errorf("cannot find %s in %s", file, strings.Join(append([]string{realPath(".")}, t.roots...), ", "))
}

// guessRoots notes the folders that the imports of a file may be relative to, unless an import path holds it.
func (t *sourceTree) guessRoots(path string) {
	above := foldersAbove(path)
	if slices.ContainsFunc(t.roots, func(root string) bool { return slices.Contains(above, realPath(root)) }) {
		return
	}
	for _, folder := range append(above, realPath(".")) {
		if !slices.Contains(t.guesses, folder) {
			t.guesses = append(t.guesses, folder)
		}
	}
}

// read loads a file, once, and queues its imports.
func (t *sourceTree) read(path string) (*source, error) {
	key := realPath(path)
	if file := t.byPath[key]; file != nil {
		return file, nil
	}
	text, err := userfile.ReadText(path, maxSourceBytes)
	if err != nil {
		return nil, err
	}
	if text = bytes.ToValidUTF8(text, []byte("\uFFFD")); sourceNestsTooDeep(text) {
		return nil, fmt.Errorf("%s nests deeper than the limit of %d levels", path, maxSourceDepth)
	}
	file := &source{path: path, text: text}
	t.byPath[key] = file
	scanned, _ := fastscan.Scan(path, bytes.NewReader(text)) // the compiler reports syntax errors
	for _, imported := range scanned.Imports {
		t.pending = append(t.pending, importLine{file, imported.Path})
	}
	return file, nil
}

// resolvePending finds every import. One that fits several guesses waits while
// there are others to resolve, since they may show which of the guesses is a root.
func (t *sourceTree) resolvePending() error {
	for waiting := 0; len(t.pending) > 0; {
		line := t.pending[0]
		t.pending = t.pending[1:]
		if t.byName[line.name] != nil {
			continue
		}
		fits := t.rootsFitting(line)
		if len(fits) > 1 {
			t.pending = append(t.pending, line)
			if waiting++; waiting > len(t.pending) {
				return fmt.Errorf("%s imports %s, which is in each of %s; choose one with -I", line.from.path, quote(line.name), strings.Join(fits, ", "))
			}
			continue
		}
		waiting = 0
		if err := t.resolve(line, fits); err != nil {
			return err
		}
	}
	return nil
}

func (t *sourceTree) rootsFitting(line importLine) []string {
	if roots := holding(t.roots, line.name); len(roots) > 0 {
		return roots[:1]
	}
	fits := slices.DeleteFunc(holding(t.guesses, line.name), func(guess string) bool {
		return t.byPath[realPath(filepath.Join(guess, line.name))] == line.from // no file imports itself
	})
	if proven := slices.DeleteFunc(slices.Clone(fits), func(guess string) bool { return !t.proven[guess] }); len(proven) > 0 {
		return proven
	}
	return fits
}

// resolve loads an import from the one root that fits it or, with none, from the built-in files.
func (t *sourceTree) resolve(line importLine, fits []string) error {
	if len(fits) == 1 {
		t.proven[fits[0]] = true
		file, err := t.read(filepath.Join(fits[0], line.name))
		if err != nil {
			return err
		}
		t.bind(line.name, file)
		return nil
	}
	builtin, err := builtins{}.FindFileByPath(line.name)
	if err != nil {
		tried := strings.Join(slices.Concat(t.roots, t.guesses), ", ")
		return fmt.Errorf("%s imports %s, which is in none of %s; give its root with -I", line.from.path, quote(line.name), tried)
	}
	file := &source{path: line.name, builtin: builtin}
	t.bind(line.name, file)
	for i := range builtin.Imports().Len() {
		t.pending = append(t.pending, importLine{file, builtin.Imports().Get(i).Path()})
	}
	return nil
}

func (t *sourceTree) bind(name string, file *source) {
	file.name = cmp.Or(file.name, name)
	t.byName[name] = file
}

// holding returns the folders that hold the named file.
func holding(folders []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(folders), func(folder string) bool { return !isFile(filepath.Join(folder, name)) })
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// foldersAbove returns a file's folder and its ancestors, nearest first.
func foldersAbove(path string) []string {
	folders := []string{realPath(filepath.Dir(path))}
	for last := folders[0]; filepath.Dir(last) != last; {
		last = filepath.Dir(last)
		folders = append(folders, last)
	}
	return folders
}

// realPath returns the one spelling of a path: absolute, with no symbolic links.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return path
}
