package jsontext

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func FuzzAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		"", `{"a": [1, -0.5e3, "\u00e9"]}`, "<\"\\\b\f\n\r\t\x00\x1f\x7f>", "é\u2028\u2029\ufffd😀", "\xff\xe2\x80", `{"a":1}x`, "[01]",
		strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want bytes.Buffer
		encoder := json.NewEncoder(&want)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(text); err != nil {
			t.Fatal(err)
		}
		if got := AppendString(nil, []byte(text)); string(got)+"\n" != want.String() {
			t.Errorf("got %s, want %s", got, &want)
		}
		if got := Valid([]byte(text)); got != json.Valid([]byte(text)) {
			t.Errorf("Valid(%q) is %v", text, got)
		}
	})
}
