package userfile

import (
	"io"
	"os"
)

// Content is a file or a pipe that can be read at any offset, and again. Only a pipe's is in memory.
type Content struct {
	*io.SectionReader
	file *os.File // nil for a pipe
}

// Open refuses a file that is known to be too large unread.
func Open(name string, limit int) (*Content, error) {
	file, info, err := open(name, limit)
	if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() && info.Size() > 0 { // those of /proc claim to be empty
		return &Content{io.NewSectionReader(file, 0, info.Size()), file}, nil
	}
	defer file.Close()
	return Hold(name, file, limit)
}

// Hold is Open for what is already open. One that never ends takes no more memory than the limit.
func Hold(name string, from io.Reader, limit int) (*Content, error) {
	var held blocks
	for size := 0; ; {
		if size == len(held)*blockSize {
			held = append(held, make([]byte, blockSize))
		}
		n, err := from.Read(held[size/blockSize][size%blockSize:])
		size += n
		switch {
		case size > limit:
			return nil, tooLarge(name, limit)
		case err == io.EOF:
			return &Content{SectionReader: io.NewSectionReader(held, 0, int64(size))}, nil
		case err != nil:
			return nil, err
		}
	}
}

// Bytes returns a copy of it all.
func (c *Content) Bytes() ([]byte, error) {
	data := make([]byte, c.Size())
	if n, err := c.ReadAt(data, 0); n < len(data) {
		return nil, err
	}
	return data, nil
}

// Close lets go of the file.
func (c *Content) Close() {
	if c.file != nil {
		c.file.Close()
	}
}

const blockSize = 64 << 10

// blocks grow without being copied.
type blocks [][]byte

// ReadAt must not be asked for more than they hold.
func (b blocks) ReadAt(into []byte, offset int64) (n int, _ error) {
	for n < len(into) {
		at := int(offset) + n
		n += copy(into[n:], b[at/blockSize][at%blockSize:])
	}
	return n, nil
}
