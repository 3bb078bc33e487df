package protoschema

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	proto3    = "syntax = \"proto3\";\n"
	moneyFile = proto3 + "message Money { int32 cents = 1; }\n"
	otherFile = proto3 + "message Other {}\n"
	payMethod = "service Shop { rpc Pay(Money) returns (Money); }\n"
	shopFile  = proto3 + "import \"common/money.proto\";\n" + payMethod
)

func TestSourceLayouts(t *testing.T) {
	type tree = map[string]string
	sibling := tree{"p/api/v1/shop.proto": shopFile, "p/common/money.proto": moneyFile}
	for name, c := range map[string]struct {
		tree         tree
		files, roots string   // separated by spaces; $ is the working folder
		fault        []string // nil if the schema loads
	}{
		"inferred root":          {sibling, "p/api/v1/shop.proto", "", nil},
		"absolute path":          {sibling, "$/p/api/v1/shop.proto", "", nil},
		"absolute root":          {sibling, "./p/api/v1/shop.proto", "$/p", nil},
		"relative to a root":     {sibling, "api/v1/shop.proto", "p", nil},
		"import also named":      {sibling, "p/common/money.proto p/api/v1/shop.proto $/p/api/v1/shop.proto", "", nil},
		"nested roots":           {sibling, "money.proto shop.proto", "p/common p/api/v1 p", nil},
		"root in working folder": {tree{"shop.proto": shopFile, "common/money.proto": moneyFile}, "shop.proto", "", nil},
		"the first root wins": {
			tree{"a/shop.proto": shopFile, "b/common/money.proto": moneyFile, "c/common/money.proto": otherFile},
			"a/shop.proto", "a b c", nil,
		},
		"one file under two names": {
			tree{
				"common/money.proto": moneyFile,
				"common/tax.proto":   proto3 + `import "money.proto"; message Tax { Money due = 1; }`,
				"common/shop.proto":  shopFile + `import "tax.proto";`,
			}, "common/shop.proto", "", nil,
		},
		"two files with one base name": {
			tree{"a/x.proto": moneyFile + payMethod, "b/x.proto": otherFile}, "a/x.proto b/x.proto", "", nil,
		},
		"an import named like its importer": {
			tree{"api/x.proto": proto3 + `import "x.proto";` + payMethod, "x.proto": moneyFile}, "api/x.proto", "", nil,
		},
		"another import settles the root": {
			tree{
				"api/shop.proto": shopFile + `import "other.proto";`, "other.proto": otherFile,
				"common/money.proto": moneyFile, "api/common/money.proto": otherFile,
			}, "api/shop.proto", "", nil,
		},
		"the user's own google file": {
			tree{
				"shop.proto": proto3 + `import "google/api/annotations.proto"; import "google/api/http.proto";
					message Money { int32 cents = 1; option deprecated = false; google.api.Own own = 2; }` + payMethod,
				"google/api/http.proto": proto3 + "package google.api; message HttpRule {} message Own {}",
			}, "shop.proto", "", nil,
		},
		"built-in files": {
			tree{"shop.proto": moneyFile + payMethod + `import "google/rpc/status.proto"; import "google/rpc/error_details.proto";
				import "google/api/client.proto"; import "google/api/field_behavior.proto"; import "google/type/date.proto";
				import "google/protobuf/descriptor.proto"; import "google/protobuf/empty.proto";
				import "google/protobuf/go_features.proto"; import "google/protobuf/java_features.proto";
				extend google.protobuf.FieldOptions { bool hidden = 50000; }
				message M { google.type.Date day = 1 [(google.api.field_behavior) = REQUIRED, (hidden) = true]; }`,
			}, "shop.proto", "", nil,
		},
		"two roots fit": {
			tree{"api/shop.proto": shopFile, "common/money.proto": moneyFile, "api/common/money.proto": moneyFile},
			"api/shop.proto", "", []string{"each of $/api, $;", "-I"},
		},
		"no root fits": {
			tree{"api/v1/shop.proto": shopFile, "vendor/x": ""}, "api/v1/shop.proto", "vendor",
			[]string{`api/v1/shop.proto imports "common/money.proto"`, "vendor, $/api/v1, $/api, $, ", "-I"},
		},
		"a given root is not second-guessed": {sibling, "p/api/v1/shop.proto", "p/api", []string{"none of p/api;"}},
		"missing file":                       {sibling, "shop.proto", "p", []string{"cannot find shop.proto in $, p"}},
		"missing root":                       {sibling, "p/api/v1/shop.proto", "q", []string{"q is not a folder"}},
		"folder for a file":                  {sibling, "p", "", []string{"p is a folder"}},
		"syntax error in an import": {
			tree{"p/shop.proto": shopFile, "p/common/money.proto": proto3 + "message {"},
			"p/shop.proto", "p", []string{"p/common/money.proto:2:9", "syntax error"},
		},
		"import cycle": {
			tree{
				"a.proto": proto3 + `import "b.proto"; message Money { B b = 1; }` + payMethod,
				"b.proto": proto3 + `import "a.proto"; message B { Money money = 1; }`,
			}, "a.proto", "", []string{"a.proto", "b.proto", "cycle"},
		},
		"binary file": {tree{"a.proto": "\x0a\x1b\x00\xff"}, "a.proto", "", []string{"a.proto:2:1"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := enter(t, c.tree)
			expand := func(words []string) (expanded []string) {
				for _, word := range words {
					expanded = append(expanded, strings.ReplaceAll(word, "$", dir))
				}
				return expanded
			}
			s, err := FromSource(t.Context(), expand(strings.Fields(c.files)), expand(strings.Fields(c.roots)), nil)
			if err == nil {
				_, err = s.Method("Shop/Pay")
			}
			if c.fault != nil {
				wantError(t, err, expand(c.fault)...)
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			wantRoundTrip(t, s, "Shop/Pay", `{"cents":5}`)
		})
	}
}

func TestSourceFromAnotherFolder(t *testing.T) {
	dir := enter(t, map[string]string{"api/v1/shop.proto": shopFile, "common/money.proto": moneyFile})
	t.Chdir(filepath.Join(dir, "api", "v1"))
	wantMethods(t, must(FromSource(t.Context(), []string{"shop.proto"}, nil, nil)), "/Shop/Pay")
}

func TestSourceAsEditorsSaveIt(t *testing.T) {
	windows := strings.ReplaceAll(shopFile, "\n", "\r\n")
	for name, text := range map[string]string{
		"BOM and CRLF":    "\ufeff" + windows,
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)),
		"Latin-1 comment": "// caf\xe9\n" + shopFile,
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, map[string]string{"shop.proto": text, "common/money.proto": moneyFile})
			wantMethods(t, must(FromSource(t.Context(), []string{"shop.proto"}, nil, nil)), "/Shop/Pay")
		})
	}
}

const editionFile = `edition = "2023";
	message Money { int32 cents = 1; int32 fee = 2 [features.field_presence = IMPLICIT]; }` + payMethod

// wantEditionPresence requires the explicit presence of editions, and the feature that turns it off.
func wantEditionPresence(t *testing.T, s *Schema) {
	t.Helper()
	if got := must(must(s.Method("Shop/Pay")).Encode([]byte(`{"cents": 0, "fee": 0}`))); string(got) != "\x08\x00" {
		t.Errorf("got %q, want only cents", got)
	}
}

func TestSourceEditions(t *testing.T) {
	wantEditionPresence(t, compile(t, editionFile))
	wantEditionPresence(t, compile(t, strings.Replace(editionFile, "2023", "2024", 1)))
	enter(t, map[string]string{"new.proto": `edition = "2026"; novel message M {}`})
	_, err := FromSource(t.Context(), []string{"new.proto"}, nil, nil)
	wantError(t, err, "new.proto uses edition 2026", "2024")
}

func TestFileLimits(t *testing.T) {
	enter(t, map[string]string{"huge": ""})
	if err := os.Truncate("huge", maxDescriptorBytes+1); err != nil {
		t.Fatal(err)
	}
	_, err := FromSource(t.Context(), []string{"huge"}, nil, nil)
	wantError(t, err, "limit of 8 MiB")
	_, err = FromProtoset([]string{"huge"})
	wantError(t, err, "limit of 64 MiB")
}
