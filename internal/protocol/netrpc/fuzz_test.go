package netrpc

import (
	"encoding/gob"
	"encoding/json"
	"io"
	"regexp"
	"testing"
)

// FuzzArgument requires that gob can send whatever a declared or inferred type has taken.
func FuzzArgument(f *testing.F) {
	f.Add("struct{A int8 `json:\"a\"`; B map[int][]*string; C time.Time; D [2]byte}", `{"a": "7", "B": {"1": ["x"]}, "D": [1, 2]}`)
	f.Add("", `{"A": [1.5, 2.5], "B": {"C": true}}`)
	long := regexp.MustCompile(`\[[^\]]{4}`)
	f.Fuzz(func(t *testing.T, declared, data string) {
		if long.MatchString(declared) || !json.Valid([]byte(data)) {
			return
		}
		argType, err := parseType(declared)
		if declared == "" {
			argType, err = inferType([]byte(data))
		}
		if err != nil {
			return
		}
		if argument, err := decodeJSON([]byte(data), argType); err == nil {
			if err := gob.NewEncoder(io.Discard).EncodeValue(argument); err != nil {
				t.Error(err)
			}
		}
	})
}
