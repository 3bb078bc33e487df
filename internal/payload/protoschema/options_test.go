package protoschema

import (
	"strings"
	"testing"
)

func TestALanguagesFeaturesAreLeftUnread(t *testing.T) {
	for _, option := range []string{
		"features = {field_presence: IMPLICIT [pb.cpp] {string_type: VIEW}}",
		"features = {[pb.java]: {utf8_validation: VERIFY}, field_presence: IMPLICIT, [pb.go] {}}",
		"features = {[pb.cpp] {string_type: VIEW}}, features.field_presence = IMPLICIT",
	} {
		wantEditionPresence(t, compile(t, `edition = "2023"; import "google/protobuf/cpp_features.proto";
			message Money { int32 cents = 1; int32 fee = 2 [`+option+`]; }`+payMethod))
	}
	enter(t, map[string]string{"bad.proto": `edition = "2023"; message M { string a = 1 [features = {field_presence: NEVER [pb.cpp] {}}]; }`})
	_, err := FromSource(t.Context(), []string{"bad.proto"}, nil, nil)
	wantError(t, err, "bad.proto:1:", "features")
}

func TestAPathThatNamesAOneof(t *testing.T) {
	method := must(compile(t, `syntax = "proto3"; import "google/protobuf/struct.proto";
		message Money {
			oneof pay_with { string card_id = 1; bool cash = 2; }
			repeated Money parts = 3; map<string, Money> by_name = 4; google.protobuf.Value extra = 5;
		}`+payMethod).Method("Shop/Pay"))
	for path, isOneof := range map[string]bool{
		"pay_with": true, "payWith.cash": true, "parts.0.pay_with": true, "by_name.x.pay_with": true,
		"cash": false, "cash.pay_with": false, "byName.pay_with": false, "extra.kind": false, "other.pay_with": false, "parts.#": false,
	} {
		got := method.WhyNotInResponse(strings.Split(path, "."))
		if isOneof != (got != "") || isOneof && !strings.Contains(got, "cardId") {
			t.Errorf("%s: %q", path, got)
		}
	}
}
