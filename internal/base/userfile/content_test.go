package userfile

import (
	"bytes"
	"crypto/rand"
	"errors"
	"testing"
	"testing/iotest"
)

func TestAPipeIsHeldWhole(t *testing.T) {
	for _, size := range []int{0, 1, blockSize, 2*blockSize + 1} {
		data := make([]byte, size)
		rand.Read(data)
		content, err := Hold("pipe", iotest.HalfReader(bytes.NewReader(data)), size)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := content.Bytes(); err != nil || !bytes.Equal(got, data) {
			t.Errorf("of %d bytes, got %d and %v", size, len(got), err)
		}
	}
}

func TestAnEndlessPipeIsRefused(t *testing.T) {
	if _, err := Hold("pipe", rand.Reader, 1<<20); !errors.Is(err, ErrTooLarge) || err.Error() != "pipe is past the limit of 1 MiB" {
		t.Errorf("got %v", err)
	}
}
