package protoschema

import (
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"rpclab/internal/payload/protoschema/googleapis"
)

// Google's common files are built in. Those of google/protobuf are in the global registry, as are rpclab's own
// schemas, which must stay hidden.

func isBuiltIn(path string) bool {
	if strings.HasPrefix(path, "google/protobuf/") {
		if _, err := protoregistry.GlobalFiles.FindFileByPath(path); err == nil {
			return true
		}
		// Only the compiler has the feature files of C++ and Java.
		_, err := protocompile.WithStandardImports(protocompile.CompositeResolver{}).FindFileByPath(path)
		return err == nil
	}
	if !strings.HasPrefix(path, "google/") {
		return false
	}
	_, err := googleapis.Files().FindFileByPath(path)
	return err == nil
}

// builtInType returns a message or an enum, or nil.
func builtInType(name protoreflect.FullName) protoreflect.Descriptor {
	if !strings.HasPrefix(string(name), "google.") {
		return nil
	}
	files := protoregistry.GlobalFiles
	if !strings.HasPrefix(string(name), "google.protobuf.") {
		files = googleapis.Files()
	}
	switch desc, _ := files.FindDescriptorByName(name); desc.(type) {
	case protoreflect.MessageDescriptor, protoreflect.EnumDescriptor:
		return desc
	}
	return nil
}

// isWellKnown leaves out the types of descriptor.proto, which grow with each release.
func isWellKnown(desc protoreflect.Descriptor) bool {
	from := desc.ParentFile()
	return from.Package() == "google.protobuf" && from.Path() != "google/protobuf/descriptor.proto"
}
