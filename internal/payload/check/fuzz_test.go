package check

import (
	"encoding/json"
	"fmt"
	"testing"

	"rpclab/internal/payload/feed"
)

// quoted keeps bytes that are not UTF-8, which encoding/json would replace.
func quoted(text string) []byte {
	out := []byte{'"'}
	for _, c := range []byte(text) {
		if c < ' ' || c == '"' || c == '\\' {
			out = fmt.Appendf(out, `\u%04x`, c)
		} else {
			out = append(out, c)
		}
	}
	return append(out, '"')
}

// FuzzField requires that a value which a path saves is JSON, and passes the check for itself.
func FuzzField(f *testing.F) {
	f.Add("a.b[0]", `{"a":{"b":[1.50e1]}}`)
	f.Add(`$["x.y"].first_name`, `{"x.y":{"firstName":{"k":[true,"é"]}}}`)
	f.Add("items.#", `{"items":[1,2]}`)
	f.Fuzz(func(t *testing.T, path, response string) {
		saving, err := Compile(nil, nil, map[string]string{"v": path}, nil)
		if err != nil {
			return
		}
		saving.Apply([]byte(response), func(_ string, saved feed.Value) {
			value := []byte(saved.Text)
			if saved.Kind == feed.String {
				value = quoted(saved.Text)
			}
			checking, err := Compile(nil, []string{path + "=" + string(value)}, nil, nil)
			if err != nil || !json.Valid(value) || checking.Apply([]byte(response), nil) != "" {
				t.Errorf("it saves %q, which is not found again: %v", value, err)
			}
		})
	})
}
