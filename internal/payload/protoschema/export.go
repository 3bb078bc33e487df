package protoschema

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
)

// Protoset returns the schema's files, with all that they import, as one descriptor set.
func (s *Schema) Protoset() ([]byte, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var set descriptorpb.FileDescriptorSet
	for file := range s.files {
		set.File = append(set.File, protodesc.ToFileDescriptorProto(file))
	}
	slices.SortFunc(set.File, func(a, b *descriptorpb.FileDescriptorProto) int { return strings.Compare(a.GetName(), b.GetName()) })
	return proto.MarshalOptions{Deterministic: true}.Marshal(&set)
}
