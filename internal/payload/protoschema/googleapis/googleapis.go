// Package googleapis holds the common files of google/api, google/rpc and google/type, as descriptors.
// Their Go packages would add half a megabyte to the binary, and work to the start of every command.
package googleapis

import (
	_ "embed"
	"errors"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	// The files import these.
	_ "google.golang.org/protobuf/types/known/anypb"
	_ "google.golang.org/protobuf/types/known/durationpb"
	_ "google.golang.org/protobuf/types/known/structpb"
	_ "google.golang.org/protobuf/types/known/timestamppb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"
)

//go:generate go test -run TestTheSetIsThatOfGenproto -update

// encoded is a FileDescriptorSet in which each file follows its imports.
//
//go:embed files.binpb
var encoded []byte

// Files returns them all, with the files of google/protobuf that they import.
var Files = sync.OnceValue(func() *protoregistry.Files {
	var set descriptorpb.FileDescriptorSet
	err := proto.Unmarshal(encoded, &set)
	files := new(protoregistry.Files)
	protoregistry.GlobalFiles.RangeFilesByPackage("google.protobuf", func(file protoreflect.FileDescriptor) bool {
		err = errors.Join(err, files.RegisterFile(file))
		return true
	})
	for _, stored := range set.GetFile() {
		if err == nil {
			err = register(files, stored)
		}
	}
	if err != nil {
		panic("googleapis: the embedded descriptors are flawed: " + err.Error())
	}
	return files
})

func register(files *protoregistry.Files, stored *descriptorpb.FileDescriptorProto) error {
	file, err := protodesc.NewFile(stored, files)
	if err != nil {
		return err
	}
	return files.RegisterFile(file)
}
