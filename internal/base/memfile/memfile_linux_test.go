package memfile

import (
	"bytes"
	"testing"
)

func TestTheCopyIsMadeBeforeTheFirstSend(t *testing.T) {
	data := bytes.Repeat([]byte("a"), minSize)
	f := New(data)
	clear(data) // which a later copy would show
	file, offset := f.Locate(data[1:])
	got := make([]byte, minSize-1)
	if _, err := file.ReadAt(got, offset); err != nil || offset != 1 || bytes.Count(got, []byte("a")) != len(got) {
		t.Errorf("read %.8q at %d: %v", got, offset, err)
	}
}
