package protoschema

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

type (
	fileProto    = descriptorpb.FileDescriptorProto
	messageProto = descriptorpb.DescriptorProto
	fieldProto   = descriptorpb.FieldDescriptorProto
)

// A file is one of a schema's files, unlinked.
type file struct {
	proto *fileProto
	label string  // for messages
	set   fileSet // where its imports are
	// missing says which of its imports could not be loaded, and why. It is reported only if a type is missing too.
	missing error
}

// A fileSet holds files by the name that imports them.
type fileSet map[string]*file

// missingImports returns those that are neither in the file's set nor built in.
func (f *file) missingImports() []string {
	return slices.DeleteFunc(slices.Clone(f.proto.GetDependency()), func(name string) bool { return f.set[name] != nil || isBuiltIn(name) })
}

// imports returns the files that f imports, with those that they import publicly.
func (f *file) imports() (files []*file) {
	add := func(imported *file) {
		if imported != nil && !slices.Contains(files, imported) {
			files = append(files, imported)
		}
	}
	for _, name := range f.proto.GetDependency() {
		add(f.set[name])
	}
	for i := 0; i < len(files); i++ {
		for index, name := range files[i].proto.GetDependency() {
			if slices.Contains(files[i].proto.GetPublicDependency(), int32(index)) {
				add(files[i].set[name])
			}
		}
	}
	return files
}

// A declaration is what is linked as one: a top-level message or enum, an extension or a method.
type declaration struct {
	file *file // nil if it is built in
	name protoreflect.FullName
	// body is a file that holds nothing else. Its package is the declaration's scope.
	body *fileProto

	// Once it has been linked, one of these is set.
	linked protoreflect.FileDescriptor
	err    error
}

// A typeEntry is a message or an enum, at any depth of a declaration.
type typeEntry struct {
	name   protoreflect.FullName
	in     *declaration
	isEnum bool
}

// An index holds the declarations of all files by name. Where a name has several, they are in the order of loading.
type index struct {
	files      []*file
	types      map[protoreflect.FullName][]typeEntry
	extensions map[protoreflect.FieldNumber][]*declaration
	methods    map[protoreflect.FullName][]*declaration // by service; the first file that declares one stands
}

func (x *index) add(f *file) {
	x.files = append(x.files, f)
	scope := protoreflect.FullName(f.proto.GetPackage())
	for _, message := range f.proto.GetMessageType() {
		d := f.declare(scope, message.GetName(), &fileProto{MessageType: []*messageProto{message}})
		x.addMessage(d, d.name, message)
	}
	for _, enum := range f.proto.GetEnumType() {
		d := f.declare(scope, enum.GetName(), &fileProto{EnumType: []*descriptorpb.EnumDescriptorProto{enum}})
		x.addType(typeEntry{name: d.name, in: d, isEnum: true})
	}
	x.addExtensions(f, scope, f.proto.GetExtension())
	for _, service := range f.proto.GetService() {
		x.addService(f, scope, service)
	}
}

func (f *file) declare(scope protoreflect.FullName, name string, body *fileProto) *declaration {
	body.Package = new(string(scope))
	return &declaration{file: f, name: scope.Append(protoreflect.Name(name)), body: body}
}

func (x *index) addType(entry typeEntry) { x.types[entry.name] = append(x.types[entry.name], entry) }

func (x *index) addMessage(d *declaration, name protoreflect.FullName, message *messageProto) {
	restoreNames(message)
	x.addType(typeEntry{name: name, in: d})
	for _, nested := range message.GetNestedType() {
		x.addMessage(d, name.Append(protoreflect.Name(nested.GetName())), nested)
	}
	for _, enum := range message.GetEnumType() {
		x.addType(typeEntry{name: name.Append(protoreflect.Name(enum.GetName())), in: d, isEnum: true})
	}
	x.addExtensions(d.file, name, message.GetExtension())
}

func (x *index) addExtensions(f *file, scope protoreflect.FullName, extensions []*fieldProto) {
	for _, extension := range extensions {
		number := protoreflect.FieldNumber(extension.GetNumber())
		d := f.declare(scope, extension.GetName(), &fileProto{Extension: []*fieldProto{extension}})
		x.extensions[number] = append(x.extensions[number], d)
	}
}

func (x *index) addService(f *file, scope protoreflect.FullName, service *descriptorpb.ServiceDescriptorProto) {
	name := scope.Append(protoreflect.Name(service.GetName()))
	if _, declared := x.methods[name]; declared {
		return
	}
	x.methods[name] = nil
	for _, method := range service.GetMethod() {
		alone := &descriptorpb.ServiceDescriptorProto{Name: service.Name, Method: []*descriptorpb.MethodDescriptorProto{method}}
		d := f.declare(scope, service.GetName(), &fileProto{Service: []*descriptorpb.ServiceDescriptorProto{alone}})
		d.name = name.Append(protoreflect.Name(method.GetName()))
		x.methods[name] = append(x.methods[name], d)
	}
}

// typesNamed returns the declarations of a type. The runtime's own well-known types come before
// a schema's copies, which may be flawed, and its other built-in ones after.
func (x *index) typesNamed(name protoreflect.FullName) []typeEntry {
	builtin := builtInType(name)
	if builtin == nil || !isWellKnown(builtin) && x.types[name] != nil {
		return x.types[name]
	}
	_, isEnum := builtin.(protoreflect.EnumDescriptor)
	return []typeEntry{{name: name, in: &declaration{name: name, linked: builtin.ParentFile()}, isEnum: isEnum}}
}

// resolve returns the first of the names that is a type in f or its imports. Failing that, a type
// of any file will do, since servers misname imports or leave them out. With none, its declaration is nil.
func (x *index) resolve(f *file, names []protoreflect.FullName) (typeEntry, error) {
	imports := f.imports()
	for _, onlyImported := range []bool{true, false} {
		for _, name := range names {
			entries := slices.DeleteFunc(slices.Clone(x.typesNamed(name)), func(entry typeEntry) bool {
				from := entry.in.file
				return onlyImported && from != nil && from != f && !slices.Contains(imports, from)
			})
			if len(entries) > 0 {
				return entries[0], agree(entries)
			}
		}
	}
	return typeEntry{}, nil
}

// agree lets a type be declared twice only as a copy.
func agree(entries []typeEntry) error {
	first := entries[0].in
	for _, other := range entries[1:] {
		if !proto.Equal(first.body, other.in.body) {
			return fmt.Errorf("%s is declared differently in %s and in %s",
				quote(string(other.name)), first.file.label, other.in.file.label)
		}
	}
	return nil
}
