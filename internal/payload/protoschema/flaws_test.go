package protoschema

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

// nodeFiles are what @grpc/proto-loader 0.8.1 made of a schema in five packages, less most of Google's types.
func nodeFiles() *descriptorpb.FileDescriptorSet {
	set := new(descriptorpb.FileDescriptorSet)
	return must(set, protojson.Unmarshal(must(os.ReadFile("testdata/protobufjs.json")), set))
}

// oneAnswer gives the same files for every question, and then ends the stream.
type oneAnswer struct{ files []*fileProto }

func (a oneAnswer) ServerReflectionInfo(stream reflectionpb.ServerReflection_ServerReflectionInfoServer) error {
	asked, err := stream.Recv()
	if err != nil {
		return err
	}
	var response reflectionpb.ServerReflectionResponse
	if asked.GetListServices() != "" {
		listed := &reflectionpb.ListServiceResponse{Service: []*reflectionpb.ServiceResponse{{Name: "shop.S"}}}
		response.MessageResponse = &reflectionpb.ServerReflectionResponse_ListServicesResponse{ListServicesResponse: listed}
		return stream.Send(&response)
	}
	files := new(reflectionpb.FileDescriptorResponse)
	for _, f := range a.files {
		files.FileDescriptorProto = append(files.FileDescriptorProto, must(proto.Marshal(f)))
	}
	response.MessageResponse = &reflectionpb.ServerReflectionResponse_FileDescriptorResponse{FileDescriptorResponse: files}
	return stream.Send(&response)
}

func TestNodeReflection(t *testing.T) {
	server := grpc.NewServer()
	reflectionpb.RegisterServerReflectionServer(server, oneAnswer{nodeFiles().GetFile()})
	s := reflectOn(t, serve(t, server))
	wantMethods(t, s, "/shop.S/Chat", "/shop.S/Do", "/shop.S/Nop")
	for data, want := range map[string]string{
		`{"userLabels": {"k": "v"}}`:            "\x12\x06\x0a\x01k\x12\x01v",
		`{"user_labels": {"k": "v"}}`:           "\x12\x06\x0a\x01k\x12\x01v",
		`{"item": {"k": {"sku": "s"}}}`:         "\xa2\x01\x08\x0a\x01k\x12\x03\x0a\x01s", // its entry hid the type Item
		`{"totalPrice": {"back": {"x": "b"}}}`:  "\x22\x05\x1a\x03\x0a\x01b",              // the packages form a cycle
		`{"at": "1970-01-01T00:00:07Z"}`:        "\x52\x02\x08\x07",
		`{"meta": {"k": true}}`:                 "\x5a\x09\x0a\x07\x0a\x01k\x12\x02\x20\x01",
		`{"optN": 0}`:                           "\x28\x00",
		`{"ns": [1, 2]}`:                        "\x72\x02\x01\x02",
		`{"old": {"id": 0, "lvl": "LOW"}}`:      "\x82\x01\x04\x08\x00\x20\x01", // proto2, which it calls proto3
		`{"old": {"g": {}, "[old.more]": "m"}}`: "\x82\x01\x08\xa2\x06\x01m\xa3\x01\xa4\x01",
	} {
		if got, err := must(s.Method("shop.S/Do")).Encode([]byte(data)); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v; want %q", data, got, err, want)
		}
	}
}

func TestReflectionFindsAMisnamedImportByItsType(t *testing.T) {
	enter(t, map[string]string{"shop.proto": shopFile + "message Other {}", "common/money.proto": moneyFile})
	source := must(FromSource(t.Context(), []string{"shop.proto"}, nil, nil))
	money := declaring(source, "Money")
	money.Name = new("money.proto")
	wantRoundTrip(t, reflectOn(t, newCatalogue([]string{"Shop"}, declaring(source, "Other"), money).serve(t)), "Shop/Pay", `{"cents":5}`)
}

const flawedImports = proto3 + `
	import "buf/validate/validate.proto"; import "gogoproto/gogo.proto"; import "broken.proto"; import "base.proto";
	option (gogoproto.marshaler_all) = true;
	message Money {
		option (buf.validate.message).cel = {id: "x", expression: "true"};
		extend google.protobuf.FieldOptions { lost.Rules rules = 50000; }
		int32 cents = 1 [(buf.validate.field).int32.gt = 0, json_name = "c"];
		repeated int32 parts = 2 [(gogoproto.nullable) = false, packed = false];
		Tag tag = 3;
	}
	service Shop { rpc Pay(Money) returns (Money) { option (openapi.operation) = {tags: "x"}; } rpc Join(Node) returns (Money); }`

func TestOnlyTheImportsThatACallNeedsMustBeThere(t *testing.T) {
	enter(t, map[string]string{
		"shop.proto":   flawedImports,
		"broken.proto": "message {",
		"base.proto":   proto3 + `import "xds/params.proto"; message Tag {} message Node { xds.Params params = 1; }`,
	})
	source := must(FromSource(t.Context(), []string{"shop.proto"}, nil, nil))
	if err := os.WriteFile("shop.protoset", must(source.Protoset()), 0o600); err != nil {
		t.Fatal(err)
	}
	for remedy, s := range map[string]*Schema{"-I": source, "--include_imports": must(FromProtoset([]string{"shop.protoset"}))} {
		if got := must(must(s.Method("Shop/Pay")).Encode([]byte(`{"c": 1, "parts": [1, 2], "tag": {}}`))); string(got) != "\x08\x01\x10\x01\x10\x02\x1a\x00" {
			t.Errorf("got %q", got)
		}
		_, err := s.Method("Shop/Join")
		wantError(t, err, "Node.params", `"xds.Params"`, `"xds/params.proto"`, remedy)
		methods, unusable, err := s.Methods()
		if len(methods) != 1 || len(unusable) != 1 || err != nil {
			t.Fatalf("listed %v, %v, %v", methods, unusable, err)
		}
		wantError(t, unusable[0], "Shop/Join", "xds/params.proto")
	}
}

func TestFlawsThatTouchTheWire(t *testing.T) {
	const imports = proto3 + `import "a.proto"; import "b.proto";`
	for text, want := range map[string]string{
		proto3 + "message Money { Mony m = 1; }":                                                  `Money.m needs the type "Mony", which no file declares`,
		proto3 + "message Money { int32 a = 1; int32 b = 1; }":                                    "shop.proto:2",
		proto3 + "message Money { repeated int32 a = 1 [packed = 7]; }":                           "shop.proto:2:39: the option packed",
		`edition = "2023"; message Money { int32 a = 1 [features.field_presence = SILENT]; }`:     "features.field_presence",
		imports + "message Money { Twice t = 1; }":                                                `"Twice" is declared differently`,
		imports + "message Money { Forwarded f = 1; }":                                            `"lost.proto"`,
		proto3 + `import "google/protobuf/any.proto"; message Money { google.protobuf.An a = 1;}`: "no file declares",
	} {
		enter(t, map[string]string{
			"shop.proto": text + payMethod,
			"a.proto":    proto3 + `import public "lost.proto"; message Twice {}`,
			"b.proto":    proto3 + "message Twice { int32 n = 1; }",
		})
		s, err := FromSource(t.Context(), []string{"shop.proto"}, nil, nil)
		if err == nil {
			_, err = s.Method("Shop/Pay")
		}
		wantError(t, err, want)
	}
}

func TestAnImportedTypeComesBeforeANearerOne(t *testing.T) {
	enter(t, map[string]string{
		"shop.proto":   proto3 + `package a.b; import "outer.proto";` + payMethod,
		"outer.proto":  moneyFile + "package a;",
		"nearer.proto": proto3 + "package a.b; message Money {}",
	})
	wantRoundTrip(t, must(FromSource(t.Context(), []string{"nearer.proto", "shop.proto"}, nil, nil)), "a.b.Shop/Pay", `{"cents":5}`)
}

func TestAChainOfTypesIsBounded(t *testing.T) {
	var text strings.Builder
	for i := range maxLinkDepth {
		fmt.Fprintf(&text, "message M%d { M%d m = 1; }\n", i, i+1)
	}
	_, err := compile(t, proto3+text.String()+"service S { rpc Do(M0) returns (M0); }").Method("S/Do")
	wantError(t, err, "limit of 10000 levels")
}

func TestBufRoots(t *testing.T) {
	type tree = map[string]string
	for name, config := range map[string]tree{
		"v2":      {"w/buf.yaml": "version: v2\nmodules:\n  - path: api\n  - path: ./types/\n    name: buf.build/a/b\ndeps: [buf.build/x/y]"},
		"v1":      {"w/buf.work.yaml": "version: v1\ndirectories: [api, types]", "w/api/buf.yaml": "version: v1"},
		"v1beta1": {"w/buf.yaml": "version: v1beta1\nbuild:\n  roots: [api, types]"},
	} {
		t.Run(name, func(t *testing.T) {
			want := []string{"w/api/v1/shop.proto", "w/types/common/money.proto"}
			for path := range config {
				want = append(want, path)
			}
			config[want[0]], config[want[1]], config["common/money.proto"] = shopFile, moneyFile, otherFile
			dir := enter(t, config)
			for _, importPaths := range [][]string{nil, {"w/api/v1"}} {
				wantRoundTrip(t, must(FromSource(t.Context(), want[:1], importPaths, nil)), "Shop/Pay", `{"cents":5}`)
			}
			var read []string
			for _, path := range SourceFiles(want[:1], nil) {
				read = append(read, filepath.ToSlash(must(filepath.Rel(dir, realPath(path)))))
			}
			if !slices.Equal(slices.Sorted(slices.Values(read)), slices.Sorted(slices.Values(want))) {
				t.Errorf("read %q, want %q", read, want)
			}
		})
	}
}

func TestBrokenBufConfigurationIsNamedOnlyIfItMatters(t *testing.T) {
	enter(t, map[string]string{"buf.yaml": "modules: 7", "whole.proto": moneyFile + payMethod, "shop.proto": shopFile})
	wantMethods(t, must(FromSource(t.Context(), []string{"whole.proto"}, nil, nil)), "/Shop/Pay")
	_, err := must(FromSource(t.Context(), []string{"shop.proto"}, nil, nil)).Method("Shop/Pay")
	wantError(t, err, "common/money.proto", "cannot read the roots in", "buf.yaml")
}

const edition2024 = `// export message Not {
edition = '2024';
import option /* lost */ "options.proto";
option features.enforce_naming_style = STYLE_LEGACY;
option features = {default_symbol_visibility: EXPORT_ALL};
option features.(pb.go).api_level = API_OPEN;
export message Money {
	local enum Unit { UNIT_NONE = 0; UNIT_CENT = 1; }
	export message local { string export = 1 [json_name = "import option;"]; }
	local message = 1;
	Unit unit = 2 [(mine) = true];
}
` + payMethod

func TestEdition2024(t *testing.T) {
	wantRoundTrip(t, compile(t, edition2024), "Shop/Pay", `{"message":{"import option;":""},"unit":"UNIT_NONE"}`)
	enter(t, map[string]string{"bad.proto": "edition = \"2024\";\nexport message M { = }"})
	_, err := FromSource(t.Context(), []string{"bad.proto"}, nil, nil)
	wantError(t, err, "bad.proto:2:20")
}

// useAll requires that each method has a sample that it can encode and decode.
func useAll(t *testing.T, s *Schema) {
	methods, _, _ := s.Methods()
	for _, m := range methods {
		if wire, err := m.Encode(m.Sample()); err == nil && m.Desc.Input() == m.Desc.Output() {
			if _, err := m.DecodeResponseInFull(wire); err != nil {
				t.Errorf("%s: %v", m.Path(), err)
			}
		}
	}
}

func FuzzSource(f *testing.F) {
	f.Add([]byte(edition2024))
	f.Add([]byte(flawedImports))
	f.Add(must(os.ReadFile("testdata/legacy.proto")))
	f.Fuzz(func(t *testing.T, text []byte) {
		if sourceNestsTooDeep(text) {
			return
		}
		if described, err := newSource("a.proto", text).parse(); err == nil {
			s := Empty()
			s.index.add(&file{proto: described})
			useAll(t, s)
		}
	})
}

func FuzzDescriptors(f *testing.F) {
	f.Add(must(proto.Marshal(nodeFiles())))
	f.Add(must(must(FromSource(context.Background(), []string{"testdata/legacy.proto"}, nil, nil)).Protoset()))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var set descriptorpb.FileDescriptorSet
		if proto.Unmarshal(encoded, &set) != nil {
			return
		}
		s := Empty()
		for _, described := range set.GetFile() {
			s.index.add(&file{proto: described})
		}
		useAll(t, s)
	})
}
