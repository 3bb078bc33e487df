package payload

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rpclab/internal/base/periodic"
	"rpclab/internal/base/userfile"
)

const rereadInterval = time.Second

// A fileWatcher keeps the values of {{file}} fresh, so that rendering never touches the disk.
type fileWatcher struct {
	mu      sync.Mutex
	files   map[string]*watchedFile // by path
	secrets map[string]bool
	stops   []func() // of the re-reading
	closed  bool
}

type watchedFile struct{ latest atomic.Pointer[string] }

func (f *watchedFile) value() string { return *f.latest.Load() }

// watch reads a file now, and again at each interval.
func (w *fileWatcher) watch(dir, path string) (*watchedFile, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if file := w.files[path]; file != nil {
		return file, nil
	}
	value, err := readValue(path)
	if err != nil {
		return nil, err
	}
	if w.files == nil {
		w.files, w.secrets = map[string]*watchedFile{}, map[string]bool{}
	}
	file := new(watchedFile)
	file.latest.Store(&value)
	w.files[path], w.secrets[value] = file, true
	if !w.closed {
		ctx, stop := context.WithCancel(context.Background()) // Start's own stop would wait for a reread, which needs the lock
		periodic.Start(ctx, rereadInterval, func() { w.reread(path, file) })
		w.stops = append(w.stops, stop)
	}
	return file, nil
}

func (w *fileWatcher) reread(path string, file *watchedFile) {
	value, err := readValue(path)
	if err != nil {
		return // whatever renews the file may be halfway through
	}
	w.mu.Lock()
	w.secrets[value] = true // before any call can carry it
	w.mu.Unlock()
	file.latest.Store(&value)
}

func (w *fileWatcher) values() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.secrets))
}

func (w *fileWatcher) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, stop := range w.stops {
		stop()
	}
	w.closed = true
}

// readValue returns a file's text, trimmed.
func readValue(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file, so it cannot be re-read", path)
	}
	text, err := userfile.ReadText(path, largestLine)
	text = bytes.TrimSpace(text)
	if err == nil && len(text) == 0 {
		return "", fmt.Errorf("%s is empty", path)
	}
	return string(text), err
}
