package recipe

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"rpclab/stacks"
)

// cargo must be as recent as the rust-version in Cargo.toml, which Debian's own may not be.
var cargo = Tool{
	Name: "cargo", Dirs: []string{"$CARGO_HOME/bin", "$HOME/.cargo/bin"}, Version: []string{"--version"}, Min: "1.88",
	Linux: "sudo apt-get install rustup gcc && rustup default stable (or get rustup from rustup.rs)", Mac: "brew install rust",
}

// Rust runs one program of the build that its stacks share.
func Rust(program string) *Recipe {
	return &Recipe{
		Name: "rust", Source: stacks.Source, Beside: withProto,
		Runtime: "Rust", Tools: []Tool{cargo}, Discard: []string{"target"},
		Steps: func(b Build) []Step {
			// install builds for release, and copies the programs out of the target folder.
			return []Step{step("fetching tonic and axum, and compiling, which takes a minute or two",
				b.Tool("cargo"), "install", "--quiet", "--locked", "--no-track", "--path", ".", "--root", ".", "--target-dir", "target")}
		},
		Start: func(b Build, settings map[string]string, _ int) Command {
			c := Command{Args: []string{b.Path("bin/" + program)}}
			if runtime.GOOS == "windows" {
				c.Args[0] += ".exe"
			}
			if name := settings["allocator"]; name != "" {
				// The catalog has checked that it is there. For glibc it is empty, which overrides the user's own.
				library, _ := Allocator(name)
				c.Env = []string{"LD_PRELOAD=" + library}
			}
			return c
		},
	}
}

// preloads are the allocators that are not the C library's own, with their Debian packages.
var preloads = map[string]struct{ file, pkg string }{
	"tcmalloc": {"libtcmalloc_minimal.so.4", "libtcmalloc-minimal4"},
	"jemalloc": {"libjemalloc.so.2", "libjemalloc2"},
}

// libraryDirs puts this architecture's first: the loader passes over another's library, and runs on with glibc's malloc.
var libraryDirs = []string{"/usr/lib/" + gnuMachines[runtime.GOARCH] + "-linux-gnu", "/usr/lib64", "/usr/local/lib", "/usr/lib"}

var gnuMachines = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}

// Allocator returns the library to preload, which for glibc is none.
func Allocator(name string) (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("the setting allocator needs Linux")
	}
	preload, ok := preloads[name]
	if !ok {
		return "", nil
	}
	for _, dir := range libraryDirs {
		path := filepath.Join(dir, preload.file)
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s was not found; %s", preload.file, remedy("sudo apt-get install "+preload.pkg, ""))
}
