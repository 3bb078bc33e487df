package probe

import (
	"bytes"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// shortFile is a one-line file in /proc that is read at every sample. Unlike procfs it leaves no
// garbage, which would grow the generator's heap through a long trial.
type shortFile struct {
	*os.File
	buffer [160]byte
}

func openShort(path string) (*shortFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &shortFile{File: file}, nil
}

// number reads the file afresh and returns one field, counted from 0.
func (f *shortFile) number(field int) (int, error) {
	text, err := f.text()
	if err != nil {
		return 0, err
	}
	n, err := numberIn(text, field)
	return int(n), err
}

// text reads the file afresh. It takes one system call, where ReadAt would make a second to see the end.
func (f *shortFile) text() ([]byte, error) {
	n, err := unix.Pread(int(f.Fd()), f.buffer[:], 0)
	runtime.KeepAlive(f)
	return f.buffer[:max(n, 0)], err
}

func numberIn(text []byte, field int) (int64, error) {
	for range field {
		_, text, _ = bytes.Cut(text, []byte(" "))
	}
	text, _, _ = bytes.Cut(text, []byte(" "))
	return strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64)
}
