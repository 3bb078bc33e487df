// Package protoschema loads a gRPC schema from .proto files, descriptor sets or
// server reflection, and converts a method's messages between JSON and the wire.
//
// Only what a call needs is linked: a method's messages, the types that they hold, and the type of
// each Any or extension that turns up. A flaw in the rest of a schema, such as a missing import, does no harm.
//
// What is valid JSON for a message is for protojson alone to say, but for ghz's data. This package
// finds schemas as people keep them, and explains a refusal in one line that
// never repeats a value from the data, which may be a credential.
//
// Limits: 8 MiB and 1,000 levels for a .proto file; 64 MiB for a descriptor set, a reflection
// response or a request's JSON; 100 levels of JSON nesting.
package protoschema

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"rpclab/internal/base/spell"
)

const (
	maxSourceBytes     = 8 << 20
	maxSourceDepth     = 1000
	maxDescriptorBytes = 64 << 20
	maxJSONBytes       = 64 << 20
	maxJSONDepth       = 100
)

// A Schema is a set of services and the types that their messages may hold.
// It is safe for concurrent use.
type Schema struct {
	server *reflector // nil unless the schema comes from reflection

	found sync.Map // by symbol, the message and extension types that have been linked

	mu    sync.Mutex // guards the rest and the server, and is held while a question to that is open
	index index
	built int // files, by the linker
}

// Empty returns a schema of only the built-in types.
func Empty() *Schema {
	return &Schema{index: index{
		types:      map[protoreflect.FullName][]typeEntry{},
		extensions: map[protoreflect.FieldNumber][]*declaration{},
		methods:    map[protoreflect.FullName][]*declaration{},
	}}
}

// Close ends reflection. The schema and its methods go on working with what was fetched.
func (s *Schema) Close() {
	if s.server == nil {
		return
	}
	s.server.cancel() // first, to end a question that holds the lock
	s.mu.Lock()
	defer s.mu.Unlock()
	s.server.closed = true
}

// Methods returns every method that can be called, sorted by path, except those of reflection itself.
// It also says why each other one cannot be. That is an error if no method remains.
func (s *Schema) Methods() (methods []*Method, unusable []error, _ error) {
	for _, name := range s.serviceNames() {
		if strings.HasPrefix(string(name), "grpc.reflection.") {
			continue
		}
		declared, err := s.service(name)
		if err != nil {
			unusable = append(unusable, err)
		}
		for _, d := range declared {
			if method, err := s.method(d); err != nil {
				unusable = append(unusable, fmt.Errorf("cannot call %s: %w", oneLine(methodPath(d.name)[1:]), err))
			} else {
				methods = append(methods, method)
			}
		}
	}
	if i := slices.IndexFunc(unusable, isUnreachable); i >= 0 {
		return nil, nil, unusable[i]
	}
	if len(methods) == 0 && len(unusable) > 0 {
		return nil, nil, unusable[0]
	}
	slices.SortFunc(methods, func(a, b *Method) int { return strings.Compare(a.Path(), b.Path()) })
	return methods, unusable, nil
}

// Method finds "pkg.Service/Method", "/pkg.Service/Method" or "pkg.Service.Method".
func (s *Schema) Method(name string) (*Method, error) {
	name = strings.TrimPrefix(name, "/")
	cut := strings.LastIndexAny(name, "/.")
	serviceName := protoreflect.FullName(name[:max(cut, 0)])

	// Some servers know only services as symbols, so never ask for the method.
	declared, err := s.service(serviceName)
	if err != nil && (isUnreachable(err) || slices.Contains(s.serviceNames(), serviceName)) {
		return nil, err
	}
	for _, d := range declared {
		if string(d.name.Name()) == name[cut+1:] {
			return s.method(d)
		}
	}
	return nil, s.unknownMethod(name)
}

func (s *Schema) method(d *declaration) (*Method, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	linked, err := s.link(d)
	if err != nil {
		return nil, s.withRemedy(d.name.Parent(), err)
	}
	return &Method{Desc: linked.Services().Get(0).Methods().Get(0), types: resolver{s}}, nil
}

func (s *Schema) unknownMethod(name string) error {
	methods, _, err := s.Methods()
	if err != nil {
		return err
	}
	if len(methods) == 0 {
		return fmt.Errorf("unknown method %s: the schema has no methods", quote(name))
	}
	// A name typed without its package or service is nearest to the method that it ends.
	var known, endingAlike []string
	for _, m := range methods {
		path := m.Path()[1:]
		known = append(known, path)
		if name != "" && strings.HasSuffix(strings.ToLower(path), strings.ToLower(name)) {
			endingAlike = append(endingAlike, path)
		}
	}
	if endingAlike == nil {
		endingAlike = known
	}
	return fmt.Errorf("unknown method %s: the schema has %s%s", quote(name), list(known), spell.Suggest(name, endingAlike))
}

func (s *Schema) serviceNames() []protoreflect.FullName {
	if s.server != nil {
		// A fetched file may also declare services that this server does not run.
		return s.server.services
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.index.methods))
}

// service returns a service's methods, unlinked.
func (s *Schema) service(name protoreflect.FullName) ([]*declaration, error) {
	methods, err := find(s, symbol{name: name}, func() ([]*declaration, error) {
		if methods, declared := s.index.methods[name]; declared {
			return methods, nil
		}
		return nil, protoregistry.NotFound
	})
	return methods, s.withRemedy(name, err)
}

// withRemedy tells what to do about a service that the server describes badly.
func (s *Schema) withRemedy(service protoreflect.FullName, err error) error {
	if err == nil || s.server == nil || isUnreachable(err) {
		return err
	}
	return fmt.Errorf("cannot load %s by reflection: %w; %s", oneLine(string(service)), libraryError(err), useFiles)
}

const (
	longestList    = 20  // names
	longestName    = 100 // characters
	longestMessage = 500 // characters
)

// list joins names for an error, up to a bound.
func list(names []string) string {
	if more := len(names) - longestList; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:longestList], ", "), more)
	}
	return strings.Join(names, ", ")
}

// quote makes a name that somebody else chose fit for an error.
func quote(name string) string {
	return fmt.Sprintf("%.*q", longestName, name)
}

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return list(quoted)
}

// oneLine makes a library's or a server's message fit for an error.
func oneLine(message string) string {
	words := strings.FieldsFunc(message, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("%.*s", longestMessage, strings.TrimPrefix(strings.Join(words, " "), "proto: "))
}

// libraryError returns err as one line.
func libraryError(err error) error {
	return errors.New(oneLine(err.Error()))
}
