package memfile

import (
	"os"

	"golang.org/x/sys/unix"
)

func create(data []byte) *os.File {
	fd, err := unix.MemfdCreate("rpclab-body", unix.MFD_CLOEXEC)
	if err != nil {
		return nil
	}
	file := os.NewFile(uintptr(fd), "a request's body")
	if _, err := file.Write(data); err != nil {
		file.Close()
		return nil
	}
	return file
}
