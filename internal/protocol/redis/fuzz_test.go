package redis

import (
	"bytes"
	"fmt"
	"testing"
)

// FuzzCommand requires that a command's arguments reach the wire as they were split.
func FuzzCommand(f *testing.F) {
	f.Add(`SET "a\x41 %&" 'b\'c' {{counter}}`)
	f.Add(`["GET", 7, ""]`)
	f.Fuzz(func(t *testing.T, data string) {
		_, _ = splitCommand([]byte(data), true)
		arguments, err := splitCommand([]byte(data), false)
		if err != nil {
			return
		}
		want := fmt.Appendf(nil, "*%d\r\n", len(arguments))
		for _, argument := range arguments {
			want = fmt.Appendf(want, "$%d\r\n%s\r\n", len(argument), argument)
		}
		if got, _ := new(encoder).append(nil, joinArguments(arguments, false)); !bytes.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
