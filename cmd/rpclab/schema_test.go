package main

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"rpclab/internal/base/secret"
	"rpclab/internal/payload/protoschema"
	"rpclab/internal/testserver"
)

// lastBody returns the latest message that a server has received.
func lastBody(s *testserver.Server) string {
	all := append([]string{"none"}, bodies(s)...)
	return all[len(all)-1]
}

func TestInt64ArrivesExactly(t *testing.T) {
	sh := newProcessShell(t)
	server := testserver.GRPC{}.Start(t)
	url := server.URL + testserver.Unary
	for i, args := range [][]string{
		{url, "-d", `{"id": 9007199254740993}`},
		{url, "-d", `[{"id": 9007199254740993}]`},
		{sh.write("map.yaml", "url: %s\ndata: {id: 9007199254740993}", url)},
		{sh.write("list.yaml", "url: %s\ndata: [{id: 9007199254740993}]", url)},
		{url, "-d", `{"id": {{.f.id}}}`, "--feed", "f=" + sh.write("ids.csv", "id\n9007199254740993\n")},
		{url, "-d", `{{.f}}`, "--feed", "f=" + sh.write("ids.jsonl", `{"id": 9007199254740993}`)},
	} {
		sh.run(append(args, "-n", "1")...)
		wantEqual(t, strings.Join(args, " "), bodies(server)[i], `{"id":"9007199254740993"}`)
	}
}

func TestOptionalFieldIsPresentThenAbsent(t *testing.T) {
	sh := newShell(t)
	server := testserver.GRPC{}.Start(t)
	sh.run(server.URL+testserver.Unary, "-d", `[{"note": ""}, {}]`, "-n", "2", "-c", "1")
	wantEqual(t, "messages", bodies(server), []string{`{"note":""}`, `{}`})
}

func TestImportFromASiblingFolder(t *testing.T) {
	sh := newShell(t)
	url := testserver.GRPC{NoReflection: true}.Start(t).URL + testserver.Unary
	shop := sh.write("protos/api/v1/shop.proto", `syntax = "proto3"; package test; import "common/money.proto";
		service Echo { rpc Unary(Money) returns (Money); }`)
	sh.refused(exitBadInput, []string{"call", url, "--proto", shop}, "common/money.proto", "v1", "protos")
	sh.write("protos/common/money.proto", `syntax = "proto3"; package test; message Money { int64 cents = 1; }`)
	wantText(t, sh.start("call", url, "--proto", shop, "-d", `{"cents": 5}`).exits(exitDone).stdout.String(), `"cents": "5"`)
}

func TestAnyFromAFileThatTheServiceDoesNotImport(t *testing.T) {
	sh := newShell(t)
	const gift = "message Gift { string from = 1; }"
	server := testserver.GRPC{Proto: testserver.Proto + gift}.Start(t)
	const data = `{"detail":{"@type":"type.googleapis.com/test.Gift","from":"Ada"}}`
	in := sh.start("call", server.URL+testserver.Unary, "-d", data, "--proto", sh.write("echo.proto", testserver.Proto),
		"--proto", sh.write("gift.proto", `syntax = "proto3"; package test; `+gift)).exits(exitDone)
	wantEqual(t, "message", lastBody(server), data)
	wantText(t, in.stdout.String(), `"from": "Ada"`)
}

func TestBareStringValue(t *testing.T) {
	sh := newShell(t)
	server := testserver.GRPC{}.Start(t)
	wantEqual(t, "reply", sh.start("call", server.URL+testserver.Wrapped, "-d", `"hi"`).exits(exitDone).stdout.String(), "\"hi\"\n")
	wantEqual(t, "message", lastBody(server), `"hi"`)
}

func TestEditions(t *testing.T) {
	sh := newShell(t)
	const source = `edition = "2023"; package test; message M { int32 n = 1; } service Echo { rpc Unary(M) returns (M); }`
	server := testserver.GRPC{Proto: source}.Start(t)
	url := server.URL + testserver.Unary
	schema, err := protoschema.FromSource(t.Context(), []string{sh.dir + "/" + sh.write("2023.proto", source)}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	exported, err := schema.Protoset()
	set := new(descriptorpb.FileDescriptorSet)
	if err != nil || proto.Unmarshal(exported, set) != nil {
		t.Fatal("no protoset:", err)
	}
	protoset := func(edition descriptorpb.Edition) []string {
		set.File[0].Edition = &edition
		encoded, _ := proto.Marshal(set)
		return []string{"--protoset", sh.write(edition.String(), string(encoded))}
	}
	sh.write("2024.proto", strings.Replace(source, "2023", "2024", 1))
	for _, flags := range [][]string{nil, {"--proto", "2023.proto"}, {"--proto", "2024.proto"}, protoset(descriptorpb.Edition_EDITION_2023), protoset(descriptorpb.Edition_EDITION_2024)} {
		// In an edition a field has presence, so its 0 is sent, and comes back.
		wantText(t, sh.start(append([]string{"call", url, "-d", `{"n": 0}`}, flags...)...).exits(exitDone).stdout.String(), `"n": 0`)
	}
	sh.refused(exitBadInput, []string{"call", url, "--proto", sh.write("next.proto", strings.Replace(source, "2023", "2026", 1))}, "2026")
}

func TestCallShowsStatusDetails(t *testing.T) {
	sh := newShell(t)
	server := testserver.GRPC{Before: func(context.Context, testserver.Call) error {
		refusal, _ := status.New(codes.InvalidArgument, "bad").WithDetails(&errdetails.BadRequest{
			FieldViolations: []*errdetails.BadRequest_FieldViolation{{Field: "id", Description: "not for hunter2hunter2"}},
		})
		return refusal.Err()
	}}.Start(t)
	in := sh.start("call", server.URL+testserver.Unary, "-H", "authorization: Bearer hunter2hunter2").exits(exitFailed)
	wantText(t, in.stderr.String(), `google.rpc.BadRequest","fieldViolations":[{"field":"id","description":"not for `+secret.Mask)
}
