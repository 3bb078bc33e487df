package protoschema

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"rpclab/internal/payload/protoschema/googleapis"
)

// declaring returns the file that declares a message, as protoc would write it.
func declaring(s *Schema, message protoreflect.FullName) *fileProto {
	path := s.index.types[message][0].in.file.label
	compiler := protocompile.Compiler{Resolver: protocompile.CompositeResolver{
		&protocompile.SourceResolver{},
		protocompile.ResolverFunc(func(name string) (found protocompile.SearchResult, err error) {
			found.Desc, err = googleapis.Files().FindFileByPath(name)
			return found, err
		}),
	}}
	compiled := protodesc.ToFileDescriptorProto(must(compiler.Compile(context.Background(), path))[0])
	compiled.Name = s.index.types[message][0].in.file.proto.Name
	return compiled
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
	source := must(FromSource(t.Context(), []string{"shop.proto"}, nil, nil))
	shop := source.index.files[0].proto
	money := declaring(source, "Money")

	wantMethods(t, must(FromProtoset([]string{protoset(t, shop, money)})), "/Shop/Pay")
	wantMethods(t, must(FromProtoset([]string{protoset(t, shop), protoset(t, money)})), "/Shop/Pay")
	_, err := must(FromProtoset([]string{protoset(t, shop)})).Method("Shop/Pay")
	wantError(t, err, "schema.protoset", "common/money.proto", "--include_imports")
}

func TestProtosetsMayShareAFileName(t *testing.T) {
	source := testdata(t)
	shop := declaring(source, "shop.Order")
	legacy := declaring(source, "Record")
	legacy.Name = shop.Name
	s := must(FromProtoset([]string{protoset(t, shop), protoset(t, legacy)}))
	wantMethods(t, s, "/Legacy/Put", "/shop.Orders/Get", "/shop.Orders/Greet")
}

func TestProtosetEditions(t *testing.T) {
	for _, edition := range []descriptorpb.Edition{descriptorpb.Edition_EDITION_2023, descriptorpb.Edition_EDITION_2024} {
		wantEditionPresence(t, must(FromProtoset([]string{protoset(t, inEdition(t, edition))})))
	}
	_, err := must(FromProtoset([]string{protoset(t, inEdition(t, descriptorpb.Edition_EDITION_99999_TEST_ONLY))})).Method("Shop/Pay")
	wantError(t, err, "EDITION_99999")
}

func TestNotAProtoset(t *testing.T) {
	for _, content := range []string{"", shopFile, `{"file": []}`, "\x0a\x00", "\x10\x01"} {
		enter(t, map[string]string{"schema": content})
		_, err := FromProtoset([]string{"schema"})
		wantError(t, err, "schema is not a protoset", "--proto")
	}
}
