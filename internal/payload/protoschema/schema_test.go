package protoschema

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// secret stands for a credential, which no error may hold.
const secret = "s3cr3t!"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func testdata(t testing.TB) *Schema {
	return must(FromSource(t.Context(), []string{"shop.proto", "gift.proto", "legacy.proto"}, []string{"testdata"}, nil))
}

// enter writes files into a new working folder and returns its real path.
func enter(t *testing.T, files map[string]string) string {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	t.Chdir(dir)
	for path, content := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func compile(t *testing.T, text string) *Schema {
	enter(t, map[string]string{"test.proto": text})
	return must(FromSource(t.Context(), []string{"test.proto"}, nil, nil))
}

// wantError requires one printable line that holds every part.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	t.Log(err)
	if strings.ContainsAny(err.Error(), "\n\r\x1b") || strings.Contains(err.Error(), secret) {
		t.Errorf("%q is not one line free of secrets", err)
	}
	for _, part := range parts {
		if !strings.Contains(filepath.ToSlash(err.Error()), filepath.ToSlash(part)) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

func methodsOf(s *Schema) []*Method {
	methods, _, err := s.Methods()
	return must(methods, err)
}

func wantMethods(t *testing.T, s *Schema, want ...string) {
	t.Helper()
	var got []string
	for _, m := range methodsOf(s) {
		got = append(got, m.Path())
	}
	if !slices.Equal(got, want) {
		t.Errorf("methods are %q, want %q", got, want)
	}
}

// wantRoundTrip is for a method whose response has the type of its request.
func wantRoundTrip(t *testing.T, s *Schema, method, data string) {
	t.Helper()
	m := must(s.Method(method))
	if got := string(must(m.DecodeResponse(must(m.Encode([]byte(data)))))); got != data {
		t.Errorf("%s came back as %s", data, got)
	}
}

func TestMethodNames(t *testing.T) {
	s := testdata(t)
	wantMethods(t, s, "/Legacy/Put", "/shop.Orders/Get", "/shop.Orders/Greet")
	for name, want := range map[string]string{
		"shop.Orders/Get":  "/shop.Orders/Get",
		"/shop.Orders/Get": "/shop.Orders/Get",
		"shop.Orders.Get":  "/shop.Orders/Get",
		"Legacy.Put":       "/Legacy/Put",
	} {
		if got := must(s.Method(name)).Path(); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	for name, nearest := range map[string]string{
		"shop.Orders/Gret": "shop.Orders/Get",
		"shop.Order/Greet": "shop.Orders/Greet",
		"get":              "shop.Orders/Get",
		"Legacy/\n":        "Legacy/Put",
	} {
		_, err := s.Method(name)
		wantError(t, err, "Legacy/Put, shop.Orders/Get, shop.Orders/Greet", fmt.Sprintf("nearest is %q", nearest))
	}
}

func TestUnknownMethodListIsBounded(t *testing.T) {
	var rpcs strings.Builder
	for i := range 300 {
		fmt.Fprintf(&rpcs, "rpc Call%03d(M) returns (M);", i)
	}
	_, err := compile(t, `syntax = "proto3"; message M {} service S {`+rpcs.String()+`}`).Method("S/Cal299")
	wantError(t, err, "S/Call019 and 280 more", `nearest is "S/Call299"`)
}

func TestSchemaWithoutServices(t *testing.T) {
	_, err := compile(t, `syntax = "proto3"; message M {}`).Method("S/Call")
	wantError(t, err, "has no methods")
}
