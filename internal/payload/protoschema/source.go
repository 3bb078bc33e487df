package protoschema

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"text/scanner"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// FromSource compiles .proto files, each given by its path or relative to an import path.
//
// An import is sought under importPaths, in order. For a file that lies under none
// of them, it is then sought in the working folder and in every folder above the
// file, and must fit only one. The built-in google/ files come last.
func FromSource(ctx context.Context, files, importPaths []string) (*Schema, error) {
	tree, err := gather(files, importPaths)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(tree.byName))
	compiler := protocompile.Compiler{Resolver: tree}
	compiled, err := compiler.Compile(ctx, names...)
	if err != nil {
		return nil, tree.explain(err)
	}
	// The runtime's descriptors, unlike the compiler's, index their fields and keep no syntax tree.
	set := fileSet{}
	for _, file := range compiled {
		set[file.Path()] = protodesc.ToFileDescriptorProto(file)
	}
	s := newSchema()
	if err := s.link(names, set); err != nil {
		return nil, err
	}
	return s, nil
}

// sourceNestsTooDeep guards the compiler, which recurses without a bound. Go's comments and strings are near enough to protobuf's.
func sourceNestsTooDeep(text []byte) bool {
	var tokens scanner.Scanner
	tokens.Init(bytes.NewReader(text)).Error = func(*scanner.Scanner, string) {} // the compiler reports those
	tokens.Mode &^= scanner.ScanRawStrings
	depth := 0
	for token := tokens.Scan(); token != scanner.EOF && depth <= maxSourceDepth; token = tokens.Scan() {
		switch token {
		case '{', '[', '<':
			depth++
		case '}', ']', '>':
			depth = max(depth-1, 0)
		}
	}
	return depth > maxSourceDepth
}

// FindFileByPath serves the compiler.
func (t *sourceTree) FindFileByPath(name string) (protocompile.SearchResult, error) {
	switch file := t.byName[name]; {
	case file == nil:
		return protocompile.SearchResult{}, protoregistry.NotFound
	case file.name != name:
		// Compiled again under a second name, its declarations would clash with themselves.
		return protocompile.SearchResult{Proto: &descriptorpb.FileDescriptorProto{
			Name: &name, Dependency: []string{file.name}, PublicDependency: []int32{0},
		}}, nil
	case file.builtin != nil:
		// Unlinked, so that it imports the user's copy of a file where there is one.
		return protocompile.SearchResult{Proto: protodesc.ToFileDescriptorProto(file.builtin)}, nil
	default:
		return protocompile.SearchResult{Source: bytes.NewReader(file.text)}, nil
	}
}

var editionLine = regexp.MustCompile(`(?m)^\s*edition\s*=\s*["'](\w+)["']`)

// explain restates a compiler's error with the file's path on disk.
func (t *sourceTree) explain(err error) error {
	located, ok := errors.AsType[reporter.ErrorWithPos](err)
	if !ok {
		return err
	}
	at := located.GetPosition()
	if file := t.byName[at.Filename]; file != nil && file.builtin == nil {
		at.Filename = file.path
		// A newer edition's keywords fail as syntax errors before the edition is looked at.
		if match := editionLine.FindSubmatch(file.text); match != nil {
			edition := descriptorpb.Edition(descriptorpb.Edition_value["EDITION_"+string(match[1])])
			if !protocompile.IsEditionSupported(edition) {
				return fmt.Errorf("%s uses edition %s, which rpclab's .proto parser lacks; use --protoset or reflection", file.path, match[1])
			}
		}
	}
	return fmt.Errorf("%s: %w", at, libraryError(located.Unwrap()))
}
