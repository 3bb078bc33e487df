package protoschema

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"text/scanner"

	"rpclab/internal/base/remedy"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/bufbuild/protocompile/walk"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// FromSource parses .proto files, each given by its path or relative to an import path.
//
// An import is sought under importPaths, in order, and then under the roots that buf's configuration
// declares. For a file that lies under no import path, it is then sought in the working folder and in every
// folder above the file, and must fit only one. The built-in google/ files come last. An import that
// cannot be found or parsed is an error only for a method that needs its types.
func FromSource(ctx context.Context, files, importPaths []string, wording remedy.Wording) (*Schema, error) {
	tree := newSourceTree(importPaths)
	tree.importFlag = wording.Of(remedy.ImportPath)
	if err := tree.gather(files); err != nil {
		return nil, err
	}
	set := fileSet{}
	var parsed []*file
	descriptions, faults := parseAll(ctx, tree.sources)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for i, source := range tree.sources {
		switch described, err := descriptions[i], faults[i]; {
		case err != nil && source.isNamed:
			return nil, err
		case err != nil:
			tree.faults[source.name] = err
		default:
			tree.renameImports(described)
			set[source.name] = &file{proto: described, label: source.path, set: set}
			parsed = append(parsed, set[source.name])
		}
	}
	s := Empty()
	for _, f := range parsed {
		f.missing = tree.explainMissing(f)
		s.index.add(f)
	}
	return s, nil
}

// SourceFiles returns the paths of all that FromSource would read, as far as it would get. It leaves pipes unread.
func SourceFiles(files, importPaths []string) []string {
	tree := newSourceTree(importPaths)
	_ = tree.gather(slices.DeleteFunc(slices.Clone(files), isPipe)) // FromSource reports it
	return tree.opened
}

// maxParsers bounds the syntax trees that are in memory at once.
const maxParsers = 4

// parseAll parses files side by side, until ctx ends.
func parseAll(ctx context.Context, sources []*source) ([]*fileProto, []error) {
	descriptions, faults := make([]*fileProto, len(sources)), make([]error, len(sources))
	var (
		parsers sync.WaitGroup
		taken   atomic.Int64
	)
	for range min(runtime.GOMAXPROCS(0), maxParsers) {
		parsers.Go(func() {
			for i := int(taken.Add(1)) - 1; i < len(sources) && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
				descriptions[i], faults[i] = sources[i].parse()
			}
		})
	}
	parsers.Wait()
	return descriptions, faults
}

func (s *source) parse() (*fileProto, error) {
	// A newer edition's keywords would fail as syntax errors before the edition is looked at.
	if !slices.Contains([]string{"", "2023", "2024"}, s.edition) {
		return nil, fmt.Errorf("%s uses edition %s, and rpclab reads 2023 and 2024", s.path, oneLine(s.edition))
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(s.name, bytes.NewReader(s.text), handler)
	if err != nil {
		return nil, s.explain(err)
	}
	result, err := parser.ResultFromAST(tree, true, handler)
	if err != nil {
		return nil, s.explain(err)
	}
	described := result.FileDescriptorProto()
	if s.edition == "2024" {
		described.Edition = descriptorpb.Edition_EDITION_2024.Enum()
	}
	if err := interpretWireOptions(result); err != nil {
		return nil, s.explain(err)
	}
	return described, nil
}

// explain restates the parser's error with the file's path on disk.
func (s *source) explain(err error) error {
	located, ok := errors.AsType[reporter.ErrorWithPos](err)
	if !ok {
		return fmt.Errorf("%s: %w", s.path, libraryError(err))
	}
	at := located.GetPosition()
	at.Filename = s.path
	return fmt.Errorf("%s: %w", at, libraryError(located.Unwrap()))
}

// newScanner splits a .proto file into tokens. Go's comments and strings are near enough to protobuf's.
func newScanner(text []byte) *scanner.Scanner {
	tokens := new(scanner.Scanner)
	tokens.Init(bytes.NewReader(text)).Error = func(*scanner.Scanner, string) {} // the parser reports those
	tokens.Mode &^= scanner.ScanRawStrings
	return tokens
}

// sourceNestsTooDeep guards the parser, which recurses without a bound.
func sourceNestsTooDeep(text []byte) bool {
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("["))+bytes.Count(text, []byte("<")) <= maxSourceDepth {
		return false
	}
	tokens := newScanner(text)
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

// editionOf returns the edition that a file begins with, or "", and where the quoted text stands.
func editionOf(text []byte) (edition string, offset int) {
	tokens := newScanner(text)
	if tokens.Scan() != scanner.Ident || tokens.TokenText() != "edition" || tokens.Scan() != '=' {
		return "", 0
	}
	if kind := tokens.Scan(); kind != scanner.String && kind != scanner.Char {
		return "", 0
	}
	return strings.Trim(tokens.TokenText(), `"'`), tokens.Offset + 1
}

// asEdition2023 rewrites a file of edition 2024, which no released parser for Go reads. The two have the
// same defaults for the wire and for JSON. 2024's grammar adds only "import option", and "export" or "local"
// before a message or an enum. These become spaces, so that errors keep their positions.
func asEdition2023(text []byte, editionOffset int) []byte {
	rewritten := bytes.Clone(text)
	copy(rewritten[editionOffset:], "2023")

	type token struct {
		text   string
		offset int
	}
	var statement []token
	blank := func(tokens ...token) {
		for _, t := range tokens {
			copy(rewritten[t.offset:], strings.Repeat(" ", len(t.text)))
		}
	}
	tokens := newScanner(text)
	for kind := tokens.Scan(); kind != scanner.EOF; kind = tokens.Scan() {
		statement = append(statement, token{tokens.TokenText(), tokens.Offset})
		if kind != ';' && kind != '{' && kind != '}' {
			continue
		}
		if len(statement) >= 4 {
			switch statement[0].text + " " + statement[1].text {
			case "import option":
				if strings.ContainsAny(statement[2].text, `"'`) {
					blank(statement...)
				}
			case "export message", "export enum", "local message", "local enum":
				if kind == '{' && len(statement) == 4 {
					blank(statement[0])
				}
			}
		}
		statement = statement[:0]
	}
	return rewritten
}

type optionProto = descriptorpb.UninterpretedOption

// wireOptions change how a message is encoded, on the wire or in JSON. No custom option does.
var wireOptions = []string{
	"json_name", "packed", "message_set_wire_format", "features", "features.field_presence", "features.enum_type",
	"features.repeated_field_encoding", "features.utf8_validation", "features.message_encoding",
}

// interpretWireOptions drops all other options unread, so that the files which declare them need not be there.
func interpretWireOptions(result parser.Result) error {
	for _, list := range optionLists(result.FileDescriptorProto()) {
		kept := 0
		for i := range list.Len() {
			if slices.Contains(wireOptions, optionName(optionAt(list, i))) {
				dropOtherFeatures(result.OptionNode(optionAt(list, i)))
				list.Set(kept, list.Get(i))
				kept++
			}
		}
		list.Truncate(kept)
	}
	if _, err := options.InterpretUnlinkedOptions(result); err != nil {
		return err
	}
	// The interpreter leaves in place what it cannot make sense of.
	if left := optionLists(result.FileDescriptorProto()); len(left) > 0 {
		option := optionAt(left[0], 0)
		at := result.FileNode().NodeInfo(result.OptionNode(option))
		return reporter.Errorf(at, "the option %s is repeated, misplaced or has a wrong value", optionName(option))
	}
	return nil
}

// dropOtherFeatures does the same inside features = {...}, which may hold a language's own, such as [pb.cpp].
func dropOtherFeatures(option ast.OptionDeclNode) {
	literal, ok := option.GetValue().(*ast.MessageLiteralNode)
	if !ok {
		return
	}
	literal.Elements = slices.DeleteFunc(literal.Elements, func(feature *ast.MessageFieldNode) bool {
		return !slices.Contains(wireOptions, "features."+feature.Name.Value())
	})
	literal.Seps = literal.Seps[:len(literal.Elements)]
}

// optionLists returns the uninterpreted options of each element of a file that has any.
func optionLists(described *fileProto) (lists []protoreflect.List) {
	collect := func(_ protoreflect.FullName, element proto.Message) error {
		message := element.ProtoReflect()
		given := message.Get(message.Descriptor().Fields().ByName("options")).Message()
		if field := given.Descriptor().Fields().ByName("uninterpreted_option"); given.Has(field) {
			lists = append(lists, given.Mutable(field).List())
		}
		return nil
	}
	_ = collect("", described)
	_ = walk.DescriptorProtos(described, collect) // which fails only if collect does
	return lists
}

func optionAt(list protoreflect.List, i int) *optionProto {
	return list.Get(i).Message().Interface().(*optionProto)
}

func optionName(option *optionProto) string {
	var parts []string
	for _, part := range option.GetName() {
		if part.GetIsExtension() {
			parts = append(parts, "("+part.GetNamePart()+")")
		} else {
			parts = append(parts, part.GetNamePart())
		}
	}
	return strings.Join(parts, ".")
}
