package protoschema

import (
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
)

type fileProto = descriptorpb.FileDescriptorProto

// declaring returns, unlinked, the file that declares a message.
func declaring(s *Schema, message string) *fileProto {
	return protodesc.ToFileDescriptorProto(must(resolver{s}.FindMessageByURL(message)).Descriptor().ParentFile())
}

func inEdition(t *testing.T, edition descriptorpb.Edition) *fileProto {
	file := declaring(compile(t, editionFile), "Money")
	file.Edition = &edition
	return file
}

func protoset(t *testing.T, files ...*fileProto) string {
	path := filepath.Join(t.TempDir(), "schema.protoset")
	if err := os.WriteFile(path, must(proto.Marshal(&descriptorpb.FileDescriptorSet{File: files})), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestProtosetNeedsNoBuiltInImports(t *testing.T) {
	source := testdata(t)
	s := must(FromProtoset([]string{protoset(t, declaring(source, "shop.Order"), declaring(source, "gift.Wrap"))}))
	wantMethods(t, s, "/shop.Orders/Get", "/shop.Orders/Greet")
	wantRoundTrip(t, s, getOrder, giftOrder)
}

func TestProtosetImports(t *testing.T) {
	enter(t, map[string]string{"shop.proto": shopFile, "common/money.proto": moneyFile})
	source := must(FromSource(t.Context(), []string{"shop.proto"}, nil))
	shop := protodesc.ToFileDescriptorProto(must(source.Method("Shop/Pay")).Desc.ParentFile())
	money := declaring(source, "Money")

	wantMethods(t, must(FromProtoset([]string{protoset(t, shop, money)})), "/Shop/Pay")
	wantMethods(t, must(FromProtoset([]string{protoset(t, shop), protoset(t, money)})), "/Shop/Pay")
	_, err := FromProtoset([]string{protoset(t, shop)})
	wantError(t, err, "schema.protoset", "common/money.proto", "--include_imports")

	money.Dependency = []string{shop.GetName()}
	_, err = FromProtoset([]string{protoset(t, shop, money)})
	wantError(t, err, "cycle")
}

func TestProtosetsMayShareAFileName(t *testing.T) {
	source := testdata(t)
	shop, legacy := declaring(source, "shop.Order"), declaring(source, "Record")
	legacy.Name = shop.Name
	s := must(FromProtoset([]string{protoset(t, shop), protoset(t, legacy)}))
	wantMethods(t, s, "/Legacy/Put", "/shop.Orders/Get", "/shop.Orders/Greet")
}

func TestProtosetEditions(t *testing.T) {
	for _, edition := range []descriptorpb.Edition{descriptorpb.Edition_EDITION_2023, descriptorpb.Edition_EDITION_2024} {
		wantEditionPresence(t, must(FromProtoset([]string{protoset(t, inEdition(t, edition))})))
	}
	_, err := FromProtoset([]string{protoset(t, inEdition(t, descriptorpb.Edition_EDITION_99999_TEST_ONLY))})
	wantError(t, err, "EDITION_99999")
}

func TestNotAProtoset(t *testing.T) {
	for _, content := range []string{"", shopFile, `{"file": []}`, "\x0a\x00", "\x10\x01"} {
		enter(t, map[string]string{"schema": content})
		_, err := FromProtoset([]string{"schema"})
		wantError(t, err, "schema is not a protoset", "--proto")
	}
}
