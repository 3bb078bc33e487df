package protoschema

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/parser/fastscan"

	"rpclab/internal/base/userfile"
)

// A source is one file, however many names import it.
type source struct {
	name    string // the first name that imported it
	path    string // for messages
	text    []byte // as the parser can read it
	edition string // as it was written, if at all
	isNamed bool   // by the user
}

func newSource(path string, text []byte) *source {
	edition, offset := editionOf(text)
	if edition == "2024" {
		text = asEdition2023(text, offset)
	}
	return &source{path: path, text: text, edition: edition}
}

// A sourceTree is the user's files with all that they import.
type sourceTree struct {
	roots    []string        // import paths, in order
	bufRoots []string        // those that buf's configuration adds
	bufFault error           // in that configuration
	guesses  []string        // folders that may be roots
	proven   map[string]bool // guesses that were alone in holding some import

	opened  []string  // every path that was read, or tried
	sources []*source // the named ones first
	byName  map[string]*source
	byPath  map[string]*source // by real path
	faults  map[string]error   // of the imports that are on disk, and could not be loaded
	pending []importLine
	// importFlag is what advice calls the setting that gives a root.
	importFlag string
}

func newSourceTree(importPaths []string) *sourceTree {
	return &sourceTree{
		roots: importPaths, proven: map[string]bool{},
		byName: map[string]*source{}, byPath: map[string]*source{}, faults: map[string]error{},
	}
}

type importLine struct {
	from *source
	name string
}

// gather reads the files and finds their imports.
func (t *sourceTree) gather(files []string) error {
	for _, root := range t.roots {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			return fmt.Errorf("import path %s is not a folder", root)
		}
	}
	for _, name := range files {
		path, err := t.locate(name)
		if err != nil {
			return err
		}
		named, err := t.read(path)
		if err != nil {
			return err
		}
		named.isNamed = true
		t.addBufRoots(path)
		t.guessRoots(path)
	}
	t.resolvePending()
	for path, file := range t.byPath {
		if file.name == "" { // nothing imports it, so any name that no import uses will do
			t.bind(path, file)
		}
	}
	return nil
}

// locate finds a file that the user named.
func (t *sourceTree) locate(file string) (string, error) {
	if isFile(file) {
		return file, nil
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return "", fmt.Errorf("%s is a folder; give --proto a .proto file, and %s a folder", file, t.importFlag)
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
		t.guesses = appendNew(t.guesses, folder)
	}
}

func appendNew(paths []string, path string) []string {
	if slices.Contains(paths, path) {
		return paths
	}
	return append(paths, path)
}

// read loads a file, once, and queues its imports.
func (t *sourceTree) read(path string) (*source, error) {
	key := realPath(path)
	if file := t.byPath[key]; file != nil {
		return file, nil
	}
	t.opened = append(t.opened, path)
	text, err := userfile.ReadText(path, maxSourceBytes)
	if err != nil {
		return nil, err
	}
	text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	if sourceNestsTooDeep(text) {
		return nil, fmt.Errorf("%s nests deeper than the limit of %d levels", path, maxSourceDepth)
	}
	file := newSource(path, text)
	t.byPath[key] = file
	t.sources = append(t.sources, file)
	scanned, _ := fastscan.Scan(path, bytes.NewReader(file.text)) // the parser reports syntax errors
	for _, imported := range scanned.Imports {
		t.pending = append(t.pending, importLine{file, imported.Path})
	}
	return file, nil
}

// resolvePending finds every import. One that fits several guesses waits while
// there are others to resolve, since they may show which of the guesses is a root.
func (t *sourceTree) resolvePending() {
	for waiting := 0; len(t.pending) > 0; {
		line := t.pending[0]
		t.pending = t.pending[1:]
		if t.byName[line.name] != nil || t.faults[line.name] != nil {
			continue
		}
		switch fits := t.rootsFitting(line); {
		case len(fits) == 1:
			waiting = 0
			t.load(line.name, fits[0])
		case len(fits) == 0: // built in, or missing
		case waiting <= len(t.pending):
			waiting++
			t.pending = append(t.pending, line)
		default:
			t.faults[line.name] = fmt.Errorf("%s imports %s, which is in each of %s; choose one with %s",
				line.from.path, quote(line.name), strings.Join(fits, ", "), t.importFlag)
		}
	}
}

func (t *sourceTree) rootsFitting(line importLine) []string {
	if roots := holding(slices.Concat(t.roots, t.bufRoots), line.name); len(roots) > 0 {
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

func (t *sourceTree) load(name, root string) {
	t.proven[root] = true
	file, err := t.read(filepath.Join(root, name))
	if err != nil {
		t.faults[name] = err
		return
	}
	t.bind(name, file)
}

// renameImports gives each import the one name of its file.
func (t *sourceTree) renameImports(described *fileProto) {
	for i, name := range described.GetDependency() {
		if imported := t.byName[name]; imported != nil {
			described.Dependency[i] = imported.name
		}
	}
}

// explainMissing says why some of a file's imports were not loaded. It returns nil if all were.
func (t *sourceTree) explainMissing(f *file) error {
	var faults []string
	var absent []string
	for _, name := range f.missingImports() {
		if fault := t.faults[name]; fault != nil {
			faults = append(faults, fault.Error())
		} else {
			absent = append(absent, name)
		}
	}
	if len(absent) > 0 {
		var tried []string
		for _, root := range slices.Concat(t.roots, t.bufRoots, t.guesses) {
			tried = appendNew(tried, root)
		}
		faults = append(faults, fmt.Sprintf("%s imports %s, found in none of %s; give the root with %s",
			f.label, quoteAll(absent), strings.Join(tried, ", "), t.importFlag))
		if t.bufFault != nil {
			faults = append(faults, t.bufFault.Error())
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return errors.New(strings.Join(faults, "; "))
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

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && !info.Mode().IsRegular()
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
