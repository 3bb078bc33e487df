// Package userfile reads what a user names, be it a file or a pipe, up to a limit.
package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge is wrapped by the error for an input past its limit.
var ErrTooLarge = errors.New("past the limit")

// Read returns a file's bytes. One that is known to be too large is refused unread.
func Read(name string, limit int) ([]byte, error) { return read(name, limit, transform.Nop) }

// ReadText returns a file as Text would.
func ReadText(name string, limit int) ([]byte, error) { return read(name, limit, decoder()) }

// ReadStream is Read for what is already open.
func ReadStream(name string, from io.Reader, limit int) ([]byte, error) {
	content, err := Hold(name, from, limit)
	if err != nil {
		return nil, err
	}
	return content.Bytes()
}

// Text returns data as UTF-8 without a byte order mark. With no mark, it is taken to be that already.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(decoder(), data) // what it cannot decode becomes U+FFFD
	return text
}

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

func read(name string, limit int, decode transform.Transformer) ([]byte, error) {
	file, info, err := open(name, limit)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoded := transform.NewReader(file, decode)
	if !info.Mode().IsRegular() {
		return ReadStream(name, decoded, limit)
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead)) // growing would hold it twice
	_, err = content.ReadFrom(io.LimitReader(decoded, int64(limit)+1))
	if content.Len() > limit {
		return nil, tooLarge(name, limit)
	}
	return content.Bytes(), err
}

func open(name string, limit int) (*os.File, os.FileInfo, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Size() > int64(limit) {
		err = tooLarge(name, limit)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func tooLarge(name string, limit int) error {
	return fmt.Errorf("%s is %w of %s", name, ErrTooLarge, strings.Replace(humanize.IBytes(uint64(limit)), ".0", "", 1))
}
