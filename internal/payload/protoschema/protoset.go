package protoschema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"rpclab/internal/base/userfile"
)

// FromProtoset loads descriptor sets, as protoc and buf write them. An import is
// sought in the same set, then in the others, then among the built-in files.
func FromProtoset(paths []string) (*Schema, error) {
	sets := make([][]*file, len(paths))
	all := fileSet{}
	for i, path := range paths {
		var err error
		if sets[i], err = readProtoset(path); err != nil {
			return nil, err
		}
		all.add(sets[i])
	}
	s := Empty()
	for _, files := range sets {
		visible := maps.Clone(all)
		visible.add(files)
		for _, f := range files {
			f.set = visible
			if names := f.missingImports(); len(names) > 0 {
				f.missing = fmt.Errorf("%s imports %s, which the protoset lacks; make it with protoc --include_imports",
					f.label, quoteAll(names))
			}
			s.index.add(f)
		}
	}
	return s, nil
}

func (set fileSet) add(files []*file) {
	for _, f := range files {
		set[f.proto.GetName()] = f
	}
}

// FromDescriptor loads a file that is compiled into this program, and imports only well-known ones.
func FromDescriptor(desc protoreflect.FileDescriptor) *Schema {
	s := Empty()
	s.index.add(&file{proto: protodesc.ToFileDescriptorProto(desc), label: desc.Path()})
	return s
}

func readProtoset(path string) (files []*file, _ error) {
	content, err := userfile.Read(path, maxDescriptorBytes)
	if err != nil {
		return nil, err
	}
	notProtoset := fmt.Errorf("%s is not a protoset: make one with protoc --include_imports --descriptor_set_out, "+
		"or give a .proto file to --proto", path)
	var decoded descriptorpb.FileDescriptorSet
	if proto.Unmarshal(content, &decoded) != nil || len(decoded.GetFile()) == 0 {
		return nil, notProtoset
	}
	for _, described := range decoded.GetFile() {
		if described.GetName() == "" {
			return nil, notProtoset
		}
		described.SourceCodeInfo = nil // comments, often most of the set
		files = append(files, &file{proto: described, label: quote(described.GetName()) + " in " + path})
	}
	return files, nil
}

// Protoset returns the schema's files, but not the built-in ones, as a descriptor set for FromProtoset.
func (s *Schema) Protoset() ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var set descriptorpb.FileDescriptorSet
	for _, f := range s.index.files {
		set.File = append(set.File, f.proto)
	}
	slices.SortFunc(set.File, func(a, b *fileProto) int { return strings.Compare(a.GetName(), b.GetName()) })
	return proto.MarshalOptions{Deterministic: true}.Marshal(&set)
}
