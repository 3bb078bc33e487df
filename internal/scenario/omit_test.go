package scenario

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestASweepGoesOnWithoutAPointThatLacksItsProgram(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	file := filepath.Join(dir, "study.yaml")
	if err := os.WriteFile(file, []byte("stack: http-json\nvary: {cache: [redis, none, local]}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := New(Input{Protocols: Protocols, Mode: Compare, Targets: []string{file}})
	if err != nil {
		t.Fatal(err)
	}
	if len(s.Omitted) != 1 || len(s.Targets) != 2 || !slices.Equal(s.Sweep[0].Values, []string{"none", "local"}) {
		t.Errorf("left out %v, which leaves %d targets and %v", s.Omitted, len(s.Targets), s.Sweep)
	}
}
