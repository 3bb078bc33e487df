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

// find runs lookup under the schema's lock and, if that fails, again after loading the file that declares sym.
func find[T any](s *Schema, sym symbol, lookup func() (T, error)) (T, error) {
	locked := func() (T, error) {
		s.mu.RLock()
		defer s.mu.RUnlock()
		return lookup()
	}
	found, err := locked()
	if err == nil || !sym.name.IsValid() {
		return found, err
	}
	file, err := s.fileDeclaring(sym)
	if err != nil {
		return found, err
	}
	s.add(file)
	return locked()
}

// fileDeclaring looks beyond the loaded files: on the server, then among the built-in ones.
func (s *Schema) fileDeclaring(sym symbol) (file protoreflect.FileDescriptor, err error) {
	err = protoregistry.NotFound
	if s.server != nil {
		file, err = s.server.fetch(sym)
	}
	if err != nil && sym.number == 0 {
		if desc, missing := (builtins{}).FindDescriptorByName(sym.name); missing == nil {
			return desc.ParentFile(), nil
		}
	}
	return file, err
}

// add loads a file and its imports. Where two files declare one name, the first stands.
func (s *Schema) add(file protoreflect.FileDescriptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addFile(file)
}

func (s *Schema) addFile(file protoreflect.FileDescriptor) {
	if s.files[file] {
		return
	}
	s.files[file] = true
	s.addTypes(file.Messages(), file.Extensions())
	for i := range file.Services().Len() {
		if service := file.Services().Get(i); s.services[service.FullName()] == nil {
			s.services[service.FullName()] = service
		}
	}
	for i := range file.Imports().Len() {
		s.addFile(file.Imports().Get(i).FileDescriptor)
	}
}

// addTypes ignores the registry's only error, which is a name already taken.
func (s *Schema) addTypes(messages protoreflect.MessageDescriptors, extensions protoreflect.ExtensionDescriptors) {
	for i := range extensions.Len() {
		_ = s.types.RegisterExtension(dynamicpb.NewExtensionType(extensions.Get(i)))
	}
	for i := range messages.Len() {
		if message := messages.Get(i); !message.IsMapEntry() {
			_ = s.types.RegisterMessage(dynamicpb.NewMessageType(message))
			s.addTypes(message.Messages(), message.Extensions())
		}
	}
}

func (s *Schema) messageNames() (names []string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.types.RangeMessages(func(t protoreflect.MessageType) bool {
		names = append(names, string(t.Descriptor().FullName()))
		return true
	})
	return names
}

// resolver gives the protobuf codecs the types behind an Any or an extension.
type resolver struct{ *Schema }

func (r resolver) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	return r.FindMessageByName(typeName(url))
}

func (r resolver) FindMessageByName(name protoreflect.FullName) (protoreflect.MessageType, error) {
	return find(r.Schema, symbol{name: name}, func() (protoreflect.MessageType, error) {
		return r.types.FindMessageByName(name)
	})
}

func (r resolver) FindExtensionByName(name protoreflect.FullName) (protoreflect.ExtensionType, error) {
	return find(r.Schema, symbol{name: name}, func() (protoreflect.ExtensionType, error) {
		return r.types.FindExtensionByName(name)
	})
}

func (r resolver) FindExtensionByNumber(message protoreflect.FullName, number protoreflect.FieldNumber) (protoreflect.ExtensionType, error) {
	extension, err := find(r.Schema, symbol{message, number}, func() (protoreflect.ExtensionType, error) {
		return r.types.FindExtensionByNumber(message, number)
	})
	if err != nil {
		// Any other error would fail a whole reply for the sake of an unknown field.
		return nil, protoregistry.NotFound
	}
	return extension, nil
}

// typeName returns the message that an Any's type URL names.
func typeName(url string) protoreflect.FullName {
	return protoreflect.FullName(url[strings.LastIndexByte(url, '/')+1:])
}
