// Package decompressors lets reflection read responses in gzip, deflate, br and zstd. grpc-go finds decompressors only
// in a registry of the whole process, so the command links this package, and a program that imports load does not.
package decompressors

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc/encoding"
	_ "google.golang.org/grpc/encoding/gzip" // registers itself

	"rpclab/internal/protocol/decompress"
)

func init() {
	for _, name := range []string{"deflate", "br", "zstd"} {
		encoding.RegisterCompressor(decompressor(name))
	}
}

type decompressor string

func (d decompressor) Name() string { return string(d) }

func (d decompressor) Compress(io.Writer) (io.WriteCloser, error) {
	return nil, fmt.Errorf("rpclab reads %s, but does not write it", string(d))
}

func (d decompressor) Decompress(from io.Reader) (io.Reader, error) {
	data, err := io.ReadAll(from)
	if err != nil {
		return nil, err
	}
	plain, failure := new(decompress.Decoder).Expand(string(d), data)
	if failure != nil {
		return nil, errors.New(failure.Error)
	}
	return bytes.NewReader(plain), nil
}
