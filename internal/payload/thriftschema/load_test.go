package thriftschema

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// eachCompiler runs a test with every compiler on PATH, as their dumps differ.
func eachCompiler(t *testing.T, test func(*testing.T)) {
	if testing.Short() {
		t.Skip("it runs the compiler")
	}
	seen := map[string]bool{}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path, err := exec.LookPath(filepath.Join(dir, "thrift"))
		if err != nil {
			continue
		}
		path, _ = filepath.EvalSymlinks(path)
		if !seen[path] {
			seen[path] = true
			t.Run(path, func(t *testing.T) {
				t.Setenv("PATH", dir)
				clear(loaded.schemas)
				test(t)
			})
		}
	}
	if len(seen) == 0 && os.Getenv("CI") == "true" {
		t.Fatal("no thrift compiler is on PATH")
	} else if len(seen) == 0 {
		t.Skip("no thrift compiler is on PATH")
	}
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, part)
		}
	}
}

func TestEveryCompilerGivesTheSameRequests(t *testing.T) {
	eachCompiler(t, func(t *testing.T) {
		schema, err := Load(t.Context(), "testdata/shop.thrift", []string{"testdata/include"})
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range requests {
			if got, err := encode(find(t, schema, c.method), c.data); got != c.wire {
				t.Errorf("%s: got %s, %v; want %s", c.data, got, err, c.wire)
			}
		}
		// RED is in two enums, so it may be refused, but never taken for the other's.
		if got, err := encode(find(t, schema, "put"), `{"item": {"name": "", "color": "RED"}}`); err == nil && !strings.Contains(got, `{"i32":1}`) {
			t.Errorf("got %s", got)
		}
	})
}

func TestCompilesOnceAndLeavesNothing(t *testing.T) {
	eachCompiler(t, func(t *testing.T) {
		file := write(t, "a.b.thrift", "service S { void f() }")
		temporary := t.TempDir()
		t.Setenv("TMPDIR", temporary)
		first, err := Load(t.Context(), file, nil)
		t.Setenv("PATH", "")
		if second, _ := Load(t.Context(), file, nil); err != nil || second != first {
			t.Errorf("got %p then %p: %v", first, second, err)
		}
		if left, _ := os.ReadDir(temporary); len(left) > 0 {
			t.Errorf("it left %v", left)
		}
	})
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	eachCompiler(t, func(t *testing.T) {
		idl := "include \"near.thrift\"\r\nservice Shop extends near.Base {}\r\n"
		for _, content := range []string{idl, "\ufeff" + idl} {
			file := write(t, "my shop.thrift", content)
			if err := os.WriteFile(filepath.Join(filepath.Dir(file), "near.thrift"), []byte("service Base { void ping() }"), 0o600); err != nil {
				t.Fatal(err)
			}
			schema, err := Load(t.Context(), file, nil)
			if err != nil {
				t.Fatal(err)
			}
			find(t, schema, "ping")
		}
	})
}

func TestCompilerErrorsAreShown(t *testing.T) {
	eachCompiler(t, func(t *testing.T) {
		_, err := Load(t.Context(), write(t, "bad.thrift", "\nservice {"), nil)
		wantError(t, err, "bad.thrift:2", "syntax error")
		_, err = Load(t.Context(), "testdata/shop.thrift", nil)
		wantError(t, err, "include file common.thrift", "with -I")
		_, err = Load(t.Context(), write(t, "types.thrift", "struct A {}"), nil)
		wantError(t, err, "declares no service")
	})
}

func TestMissingCompiler(t *testing.T) {
	t.Setenv("PATH", "")
	_, err := Load(t.Context(), write(t, "s.thrift", "service S {}"), nil)
	wantError(t, err, "not on PATH", "install", "--gen json")
}

func TestBadDumps(t *testing.T) {
	returning := func(class string) string {
		return `"services": [{"name": "S", "functions": [{"name": "f", "returnTypeId": "struct", "returnType": {"class": "` + class + `"}}]}]}`
	}
	for dump, want := range map[string]string{
		`{"id": 7}`: "not what `thrift --gen json` writes",
		`{"name": `: "cannot be read",
		`{"name": "a", "includes": ["b"], "services": []}`:                                            "needs b.json beside it",
		`{"name": "a", "services": [{"name": "S", "extends": "S"}]}`:                                  "extends itself",
		`{"name": "a", "services": [{"name": "S", "functions": [{"returnTypeId": "list"}]}]}`:         "does not know",
		`{"name": "a", ` + returning("B"):                                                             `lacks the type "a.B"`,
		`{"name": "a", "structs": [{"name": "B"}, {"name": "B", "isUnion": true}], ` + returning("B"): "without merge",
	} {
		_, err := Load(t.Context(), write(t, "a.json", dump), nil)
		wantError(t, err, want)
	}
}
