package protoschema

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"rpclab/internal/userfile"
)

// FromProtoset loads descriptor sets, as protoc and buf write them. An import is
// sought in the same set, then in the others, then among the built-in files.
func FromProtoset(files []string) (*Schema, error) {
	sets := make([]fileSet, len(files))
	all := fileSet{}
	for i, path := range files {
		var err error
		if sets[i], err = readProtoset(path); err != nil {
			return nil, err
		}
		maps.Copy(all, sets[i])
	}
	s := newSchema()
	for i, set := range sets {
		visible := maps.Clone(all)
		maps.Copy(visible, set)
		if err := s.link(slices.Sorted(maps.Keys(set)), visible); err != nil {
			return nil, fmt.Errorf("%s: %w", files[i], err)
		}
	}
	return s, nil
}

// FromDescriptor loads a file that is compiled into this program, and imports only well-known ones.
func FromDescriptor(file protoreflect.FileDescriptor) (*Schema, error) {
	s := newSchema()
	return s, s.link([]string{file.Path()}, fileSet{file.Path(): protodesc.ToFileDescriptorProto(file)})
}

// A fileSet holds unlinked files by the name that imports them.
type fileSet map[string]*descriptorpb.FileDescriptorProto

func readProtoset(path string) (fileSet, error) {
	content, err := userfile.Read(path, maxDescriptorBytes)
	if err != nil {
		return nil, err
	}
	var decoded descriptorpb.FileDescriptorSet
	err = proto.Unmarshal(content, &decoded)
	set := fileSet{}
	for _, file := range decoded.GetFile() {
		file.SourceCodeInfo = nil // comments, often most of the set
		set[file.GetName()] = file
	}
	if err != nil || len(set) == 0 || set[""] != nil {
		return nil, fmt.Errorf("%s is not a protoset: make one with protoc --include_imports --descriptor_set_out, or give a .proto file to --proto", path)
	}
	return set, nil
}

// link loads the named files of a set, with their imports.
func (s *Schema) link(names []string, set fileSet) error {
	l := linker{set: set, begun: map[string]bool{}}
	for _, name := range names {
		file, err := l.link(name)
		if err != nil {
			return err
		}
		s.add(file)
	}
	return nil
}

type linker struct {
	set    fileSet
	begun  map[string]bool
	linked protoregistry.Files
}

func (l *linker) link(name string) (protoreflect.FileDescriptor, error) {
	if file, err := l.linked.FindFileByPath(name); err == nil {
		return file, nil
	}
	if l.begun[name] {
		return nil, fmt.Errorf("the imports of %s form a cycle", quote(name))
	}
	l.begun[name] = true
	for _, imported := range l.set[name].GetDependency() {
		if l.set[imported] == nil {
			builtin, err := builtins{}.FindFileByPath(imported)
			if err != nil {
				return nil, fmt.Errorf("%s imports %s, which is not in the protoset; make it with protoc --include_imports", quote(name), quote(imported))
			}
			l.set[imported] = protodesc.ToFileDescriptorProto(builtin)
		}
		if _, err := l.link(imported); err != nil {
			return nil, err
		}
	}
	file, err := protodesc.NewFile(l.set[name], &l.linked)
	if err == nil {
		err = l.linked.RegisterFile(file)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", quote(name), libraryError(err))
	}
	return file, nil
}
