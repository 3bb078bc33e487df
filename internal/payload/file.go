package payload

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rpclab/internal/userfile"
)

const rereadInterval = time.Second

// A fileWatcher keeps the values of {{file}} fresh, so that rendering never touches the disk.
type fileWatcher struct {
	mu      sync.Mutex
	files   map[string]*watchedFile // by path
	secrets map[string]bool
	stop    chan struct{} // nil until a file is watched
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
		w.files, w.secrets, w.stop = map[string]*watchedFile{}, map[string]bool{}, make(chan struct{})
	}
	file := new(watchedFile)
	file.latest.Store(&value)
	w.files[path], w.secrets[value] = file, true
	if !w.closed {
		go w.reread(path, file)
	}
	return file, nil
}

func (w *fileWatcher) reread(path string, file *watchedFile) {
	ticker := time.NewTicker(rereadInterval)
	defer ticker.Stop()
	for {
		select {
		case <-w.stop:
			return
		case <-ticker.C:
		}
		value, err := readValue(path)
		if err != nil {
			continue // whatever renews the file may be halfway through
		}
		w.mu.Lock()
		w.secrets[value] = true // before any call can carry it
		w.mu.Unlock()
		file.latest.Store(&value)
	}
}

func (w *fileWatcher) values() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.secrets))
}

func (w *fileWatcher) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stop != nil && !w.closed {
		close(w.stop)
	}
	w.closed = true
}

// readValue returns a file's text, trimmed.
func readValue(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file, so it cannot be re-read", path)
	}
	text, err := userfile.ReadText(path, largestLine)
	if text = bytes.TrimSpace(text); err == nil && len(text) == 0 {
		return "", fmt.Errorf("%s is empty", path)
	}
	return string(text), err
}
