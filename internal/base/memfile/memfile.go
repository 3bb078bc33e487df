// Package memfile lets the kernel hold bytes that are sent again and again, so that no send has to copy them.
package memfile

import "os"

// Data that is smaller costs less to copy. Larger would double a large part of the process's memory.
const (
	minSize = 64 << 10
	maxSize = 64 << 20
)

// File is a copy of some data, which is freed with the File. It is safe for concurrent use.
type File struct {
	data []byte
	file *os.File
}

// New returns nil for data that a file would not serve. It copies at once, so that no call has to wait for that.
// The data must not change.
func New(data []byte) *File {
	if len(data) < minSize || len(data) > maxSize {
		return nil
	}
	return &File{data, create(data)}
}

// Locate returns where a slice of the data is. The file is nil for any other slice, if f is nil, or if the system gives none.
func (f *File) Locate(part []byte) (file *os.File, offset int64) {
	if f == nil || len(part) == 0 {
		return nil, 0
	}
	start := cap(f.data) - cap(part)
	if start < 0 || start+len(part) > len(f.data) || &f.data[start] != &part[0] {
		return nil, 0
	}
	return f.file, int64(start)
}
