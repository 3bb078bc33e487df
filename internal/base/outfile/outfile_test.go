package outfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writing(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func assertHolds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %.40q (%v), want %q", path, got, err, want)
	}
}

func assertOnlyFiles(t *testing.T, want ...string) {
	t.Helper()
	if got, err := filepath.Glob("*"); err != nil || !slices.Equal(got, want) {
		t.Errorf("the folder holds %q (%v), want %q", got, err, want)
	}
}

func assertRefused(t *testing.T, path, cause string) {
	t.Helper()
	for _, err := range []error{Check(path), Write(path, writing("new"))} {
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), ".rpclab-") {
			t.Errorf("%q: got %v, want %q", path, err, cause)
		}
	}
}

func TestBadPathsAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	assertRefused(t, "", "give a file's name")
	assertRefused(t, ".", "it is a folder")
	assertRefused(t, "missing/r.json", `the folder "missing" does not exist`)
	assertRefused(t, "missing/", `the folder "missing" does not exist`)
	assertOnlyFiles(t)
}

func TestCheckWritableChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("old.json", []byte("old"), 0o666))
	must(t, Check("old.json"))
	must(t, Check("new.json"))
	assertHolds(t, "old.json", "old")
	assertOnlyFiles(t, "old.json")
}

func TestWriteFileReplacesWholeOrNotAtAll(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, Write("r.json", writing("first")))

	broken := errors.New("broken")
	err := Write("r.json", func(w io.Writer) error {
		must(t, writing(strings.Repeat("x", 1<<20))(w))
		assertHolds(t, "r.json", "first")
		return broken
	})
	if !errors.Is(err, broken) {
		t.Errorf("got %v, want %v", err, broken)
	}
	assertHolds(t, "r.json", "first")
	assertOnlyFiles(t, "r.json")

	must(t, Write("r.json", writing("2nd")))
	assertHolds(t, "r.json", "2nd")
	assertOnlyFiles(t, "r.json")
}
