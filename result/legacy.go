package result

import (
	"io"

	"rpclab/internal/base/maybe"
	"rpclab/internal/base/outfile"
	"rpclab/internal/base/userfile"
)

// Everything here is on its way out.

func OrZero[T any](pointer *T) T { return maybe.OrZero(pointer) }
func MedianOf[T any](items []T, valueOf func(T) (float64, bool)) *float64 {
	return maybe.Median(items, valueOf)
}
func CheckWritable(path string) error                          { return outfile.Check(path) }
func WriteFile(path string, write func(io.Writer) error) error { return outfile.Write(path, write) }
func Replaceable(path string) bool                             { return outfile.Replaceable(path) }
func ReadText(path string) ([]byte, error)                     { return userfile.Read(path, MaxFileSize) }
func ReadStream(name string, from io.Reader) ([]byte, error) {
	return userfile.ReadStream(name, from, MaxFileSize)
}
