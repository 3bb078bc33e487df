package scenario

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

// at gives a scenario somewhere to go. Nothing connects to it.
const at = "url: http://127.0.0.1:1\n"

// inFolder writes files, given as name and text in turn, to a new working directory.
func inFolder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	for i := 0; i < len(files); i += 2 {
		if err := errors.Join(os.MkdirAll(filepath.Dir(files[i]), 0o700), os.WriteFile(files[i], []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// read takes targets, and flags in the form --KEY=VALUE.
func read(args ...string) (*Scenario, error) { return readFor(Run, args...) }

func readFor(mode Mode, args ...string) (*Scenario, error) {
	in := Input{Protocols: Protocols, Mode: mode, Executable: "rpclab", Stdin: strings.NewReader("piped")}
	for _, arg := range args {
		if flag, ok := strings.CutPrefix(arg, "--"); ok {
			key, value, _ := strings.Cut(flag, "=")
			in.Flags = append(in.Flags, keys.Flag(key, value))
		} else {
			in.Targets = append(in.Targets, arg)
		}
	}
	return New(in)
}

func mustRead(t *testing.T, args ...string) *Scenario {
	t.Helper()
	s, err := read(args...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func fromYAML(t *testing.T, text string, flags ...string) *Scenario {
	t.Helper()
	inFolder(t, "s.yaml", text)
	return mustRead(t, append(flags, "s.yaml")...)
}

func firstCall(s *Scenario) spec.Call { return s.Targets[0].Groups[0].Calls[0] }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}

// refused wants one short line that begins with start, has those words, and lacks the tests' credential.
func refused(t *testing.T, args []string, start, words string) {
	t.Helper()
	_, err := read(args...)
	if !errors.As(err, new(*spec.Error)) {
		t.Errorf("got %v, want %s ... %s", err, start, words)
		return
	}
	if text := err.Error(); !strings.HasPrefix(text, start) || !strings.Contains(text, words) ||
		strings.Contains(text, "\n") || strings.Contains(text, "hunter2") || len(text) > 600 {
		t.Errorf("got  %s\nwant %s ... %s", text, start, words)
	}
}

// Protocols are all that the command has. They are set from outside the package, which imports none.
var Protocols spec.Protocols
