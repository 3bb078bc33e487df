package runtimes

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"rpclab/internal/catalog/recipe"
)

// install writes the only compiler that these tests have. It runs the source as a script.
func install(t *testing.T, version string) recipe.Tool {
	if runtime.GOOS == "windows" {
		t.Skip("the compiler is a shell script")
	}
	dir := t.TempDir()
	script := "#!/bin/sh\nif [ $1 = --version ]; then echo compiler v" + version + "; else . ./$1; fi\n"
	if err := os.WriteFile(filepath.Join(dir, "rpclab-compiler"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	return recipe.Tool{Name: "rpclab-compiler", Dirs: []string{dir}, Version: []string{"--version"}, Min: "1.9", Linux: "get it",
		Mac: "get it"}
}

func toy(tool recipe.Tool, source string) *recipe.Recipe {
	return &recipe.Recipe{
		Name: "toy", Source: fstest.MapFS{"toy/src/main": {Data: []byte(source)}}, Runtime: "Toy", Tools: []recipe.Tool{tool},
		Discard: []string{"src"},
		Steps: func(b recipe.Build) []recipe.Step {
			return []recipe.Step{{Doing: "compiling", Command: recipe.Command{Args: []string{b.Tool(tool.Name), "src/main"}}}}
		},
	}
}

// emptyCache returns a file that sources can count their builds in, as $COUNT.
func emptyCache(t *testing.T) string {
	count := filepath.Join(t.TempDir(), "count")
	t.Setenv("RPCLAB_CACHE", t.TempDir())
	t.Setenv("COUNT", count)
	return count
}

func mustBuild(t *testing.T, r *recipe.Recipe) (_ recipe.Build, notes []string) {
	b, err := build(t.Context(), r, func(text string) { notes = append(notes, text) })
	if err != nil {
		t.Error(err)
	}
	return b, notes
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestManyAtOnceBuildOnce(t *testing.T) {
	count := emptyCache(t)
	r := toy(install(t, "1.10.2"), `echo built >> "$COUNT"; sleep 0.2; touch out`)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if b, _ := mustBuild(t, r); !exists(b.Path("out")) {
				t.Error("a build was returned before it was finished")
			}
		})
	}
	all.Wait()
	b, notes := mustBuild(t, r)
	if builds, _ := os.ReadFile(count); string(builds) != "built\n" || notes != nil {
		t.Errorf("the builds were %q, and the last start said %q", builds, notes)
	}
	if b.Runtime != "Toy 1.10.2" || exists(b.Path("src")) {
		t.Errorf("the runtime is %q, or the source was kept", b.Runtime)
	}
}

func TestAnotherSourceOrToolchainIsAnotherBuild(t *testing.T) {
	emptyCache(t)
	tool := install(t, "2")
	beside := toy(tool, "true")
	beside.Beside = map[string][]byte{"schema": nil}
	for i, r := range []*recipe.Recipe{toy(tool, "true"), toy(tool, "true "), toy(install(t, "3"), "true"), beside} {
		if _, notes := mustBuild(t, r); !slices.Contains(notes, "step 1 of 1: compiling") {
			t.Errorf("recipe %d was not built: %q", i, notes)
		}
	}
}

func TestAFailedBuildLeavesNothing(t *testing.T) {
	count := emptyCache(t)
	r := toy(install(t, "2"), `touch out; [ -e "$COUNT" ] || { echo main:3: no such type >&2; exit 1; }`)
	b, err := build(t.Context(), r, func(string) {})
	if err == nil || !strings.Contains(err.Error(), "main:3: no such type") || exists(b.Dir) {
		t.Fatalf("got %v; its folder is there: %v", err, exists(b.Dir))
	}
	// What a killed rpclab leaves is not taken for a build.
	if err := os.MkdirAll(b.Path("stale"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(count, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	b, _ = mustBuild(t, r)
	if !exists(b.Path("out")) || exists(b.Path("stale")) {
		t.Error("it was not built afresh")
	}
}

func TestAnInterruptedBuildLeavesNothing(t *testing.T) {
	count := emptyCache(t)
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		for ctx.Err() == nil && !exists(count) {
			time.Sleep(time.Millisecond)
		}
		interrupt()
	}()
	b, err := build(ctx, toy(install(t, "2"), `touch "$COUNT"; sleep 60`), func(string) {})
	if err == nil || exists(b.Dir) {
		t.Errorf("got %v; its folder is there: %v", err, exists(b.Dir))
	}
}

func TestAnUnfitToolIsNamedWithItsRemedy(t *testing.T) {
	absent := install(t, "2")
	absent.Dirs = []string{"$RPCLAB_UNSET" + absent.Dirs[0]}
	for want, tool := range map[string]recipe.Tool{
		"was not found": absent,
		"is version 1.8.20, and 1.9 or later is needed": install(t, "1.8.20"),
		`it says "no runtime"`:                          install(t, "2; echo no runtime >&2; exit 1"),
	} {
		err := toy(tool, "").Available()
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), tool.Name) ||
			!strings.HasSuffix(err.Error(), "with: get it") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAProgramIsToldItsPlaceAndSettings(t *testing.T) {
	got := Launch{Listen: "host:1", Settings: map[string]string{"min-threads": "8", "call": "echo"}}.environment(3)
	if want := []string{"RPCLAB_LISTEN=host:1", "RPCLAB_CORES=3", "RPCLAB_SET_MIN_THREADS=8"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
