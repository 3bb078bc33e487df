//go:build !linux

package memfile

import "os"

func create([]byte) *os.File { return nil }
