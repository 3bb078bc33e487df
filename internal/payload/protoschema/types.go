package protoschema

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

// A symbol is a declaration's name or, with a number, an extension of the named message.
type symbol struct {
	name   protoreflect.FullName
	number protoreflect.FieldNumber
}

// fetch asks the server, if there is one, for the files that declare sym. The caller holds the schema's lock.
func (s *Schema) fetch(sym symbol) error {
	if s.server == nil || !sym.name.IsValid() {
		return protoregistry.NotFound
	}
	files, err := s.server.fetch(sym)
	for _, f := range files {
		s.index.add(f)
	}
	return err
}

// find runs lookup under the schema's lock and, if it finds nothing, again after fetching sym.
func find[T any](s *Schema, sym symbol, lookup func() (T, error)) (T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, err := lookup()
	if err != protoregistry.NotFound { //nolint:errorlint // the protobuf runtime compares it so too
		return found, err
	}
	if err := s.fetch(sym); err != nil {
		return found, err
	}
	return lookup()
}

func (s *Schema) messageNames() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, entries := range s.index.types {
		if !entries[0].isEnum {
			names = append(names, string(name))
		}
	}
	return names
}

// resolver gives the protobuf codecs the types behind an Any or an extension.
type resolver struct{ *Schema }

// cached finds a type once, so that workers do not meet at the schema's lock.
func cached[T any](s *Schema, sym symbol, lookup func() (T, error)) (T, error) {
	known, _ := s.found.Load(sym)
	if found, ok := known.(T); ok {
		return found, nil
	}
	found, err := find(s, sym, lookup)
	if err == nil {
		s.found.Store(sym, found)
	}
	return found, err
}

func (r resolver) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	return r.FindMessageByName(typeName(url))
}

func (r resolver) FindMessageByName(name protoreflect.FullName) (protoreflect.MessageType, error) {
	return cached(r.Schema, symbol{name: name}, func() (protoreflect.MessageType, error) {
		entries := r.index.typesNamed(name)
		if len(entries) == 0 {
			return nil, protoregistry.NotFound
		}
		linked, err := r.link(entries[0].in)
		if err != nil {
			return nil, err
		}
		if desc, ok := typeIn(linked, name).(protoreflect.MessageDescriptor); ok {
			return dynamicpb.NewMessageType(desc), nil
		}
		return nil, protoregistry.NotFound
	})
}

func (r resolver) FindExtensionByName(name protoreflect.FullName) (protoreflect.ExtensionType, error) {
	return cached(r.Schema, symbol{name: name}, func() (protoreflect.ExtensionType, error) {
		for _, extensions := range r.index.extensions {
			for _, d := range extensions {
				if d.name == name {
					return r.linkExtension(d)
				}
			}
		}
		return nil, protoregistry.NotFound
	})
}

func (r resolver) FindExtensionByNumber(
	message protoreflect.FullName, number protoreflect.FieldNumber,
) (protoreflect.ExtensionType, error) {
	extension, err := cached(r.Schema, symbol{message, number}, func() (protoreflect.ExtensionType, error) {
		for _, d := range r.index.extensions[number] {
			extension, err := r.linkExtension(d)
			if err == nil && extension.TypeDescriptor().ContainingMessage().FullName() == message {
				return extension, nil
			}
		}
		return nil, protoregistry.NotFound
	})
	if err != nil {
		// Any other error would fail a whole response for the sake of an unknown field.
		return nil, protoregistry.NotFound
	}
	return extension, nil
}

func (s *Schema) linkExtension(d *declaration) (protoreflect.ExtensionType, error) {
	linked, err := s.link(d)
	if err != nil {
		return nil, err
	}
	return dynamicpb.NewExtensionType(linked.Extensions().Get(0)), nil
}

// typeName returns the message that an Any's type URL names.
func typeName(url string) protoreflect.FullName {
	return protoreflect.FullName(url[strings.LastIndexByte(url, '/')+1:])
}
