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

func TestOnlyAPartOfTheDataIsLocated(t *testing.T) {
	buffer := make([]byte, minSize+20)
	f := New(buffer[10 : 10+minSize])
	if file, offset := f.Locate(buffer[15:20]); file == nil || offset != 5 {
		t.Errorf("a part is in %v at %d", file, offset)
	}
	for name, other := range map[string][]byte{"earlier": buffer[:20], "longer": buffer[15:], "foreign": make([]byte, 20), "empty": nil} {
		if file, _ := f.Locate(other); file != nil {
			t.Errorf("the %s slice was located", name)
		}
	}
}
