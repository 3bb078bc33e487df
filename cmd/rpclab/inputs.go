package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"

	"rpclab/internal/base/outfile"
	"rpclab/internal/spec"
)

// checkNotRead adds to the files that the command reads, and refuses an output that would replace any of them.
func (a *app) checkNotRead(outputs []string, inputs ...string) error {
	a.inputs = append(a.inputs, inputs...)
	for _, output := range outputs {
		if a.reads(output) {
			return spec.Errorf("cannot write %s: this command reads that file; name another", output)
		}
	}
	return nil
}

// reads reports whether writing to the path would replace an input, under any of its names.
func (a *app) reads(path string) bool {
	if path == "" || !outfile.Replaceable(path) {
		return false
	}
	written, _ := os.Stat(path)
	return slices.ContainsFunc(a.inputs, func(input string) bool {
		if input == standardInput {
			return os.SameFile(regularFile(a.stdin), written)
		}
		read, _ := os.Stat(input)
		return os.SameFile(read, written) || samePlace(input, path)
	})
}

// samePlace is for a file that is not there yet, such as a token that before-trial writes.
func samePlace(a, b string) bool {
	if filepath.Base(a) != filepath.Base(b) {
		return false
	}
	folderA, _ := os.Stat(filepath.Dir(a))
	folderB, _ := os.Stat(filepath.Dir(b))
	return os.SameFile(folderA, folderB)
}

// regularFile returns the file that a stream was redirected from, if any.
func regularFile(stream io.Reader) os.FileInfo {
	if file, ok := stream.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info
		}
	}
	return nil
}
