package catalog

import (
	"encoding/base64"
	"regexp"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"

	"rpclab/stacks"
)

// No other test would notice, as none can compile that code without NuGet.
func TestTheGeneratedCSharpIsOfThePresentSchema(t *testing.T) {
	source, err := stacks.Source.ReadFile("dotnet/grpc/generated/Stack.cs")
	if err != nil {
		t.Fatal(err)
	}
	var encoded []byte
	for _, line := range regexp.MustCompile(`(?m)^ +"([\w+/=]+)"(,|\)\);)\r?$`).FindAllSubmatch(source, -1) {
		encoded = append(encoded, line[1]...)
	}
	wire, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		t.Fatal(err)
	}
	got := new(descriptorpb.FileDescriptorProto)
	if err := proto.Unmarshal(wire, got); err != nil {
		t.Fatal(err)
	}
	want := protodesc.ToFileDescriptorProto(compiledProto())
	want.Options = got.GetOptions()
	for _, message := range want.GetMessageType() {
		for _, part := range append(message.GetNestedType(), message) {
			for _, field := range part.GetField() {
				field.JsonName = nil // which protoc leaves out
			}
		}
	}
	if !proto.Equal(got, want) {
		t.Errorf("run stacks/dotnet/generate; the code has\n%v\nand the schema\n%v", got, want)
	}
}
