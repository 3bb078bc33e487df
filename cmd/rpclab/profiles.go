package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"rpclab/internal/base/outfile"
)

// profileStore returns what saves profiles beside the result, under its name.
// With no file to stand beside, they go in the working folder.
func (a *app) profileStore(outputs []string) func(name string, data []byte) (string, error) {
	stem := "rpclab"
	paths := slices.Concat(resumable(outputs), outputs)
	if i := slices.IndexFunc(paths, outfile.Replaceable); i >= 0 {
		stem = strings.TrimSuffix(paths[i], filepath.Ext(paths[i]))
	}
	var mu sync.Mutex
	taken := map[string]bool{} // two targets' names may differ only in what a file's cannot hold
	return func(name string, data []byte) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		path := stem + "-" + name
		for n := 2; taken[strings.ToLower(path)] || a.reads(path); n++ {
			path = fmt.Sprintf("%s-%d-%s", stem, n, name)
		}
		taken[strings.ToLower(path)] = true
		return filepath.Base(path), outfile.Write(path, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
	}
}
