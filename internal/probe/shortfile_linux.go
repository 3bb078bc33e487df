package probe

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strconv"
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
	n, err := f.ReadAt(f.buffer[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	text := f.buffer[:n]
	for range field {
		_, text, _ = bytes.Cut(text, []byte(" "))
	}
	text, _, _ = bytes.Cut(text, []byte(" "))
	return strconv.Atoi(string(bytes.TrimSpace(text)))
}
