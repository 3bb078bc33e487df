package msgpack

import (
	"encoding/json"
	"testing"
)

// FuzzBothWays requires that what decodes is JSON, and that what encodes decodes.
func FuzzBothWays(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-2,1.5,null,true,"é"],"t":{"$time":"2030-01-31T12:00:00Z"},"b":{"$binary":"AA=="}}`, "\x81\x01\xcb\x7f\xf8\x00\x00\x00\x00\x00\x00"} {
		packed, _ := FromJSON(nil, []byte(seed))
		f.Add([]byte(seed))
		f.Add(packed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := ToJSON(data); err == nil && !json.Valid(text) {
			t.Errorf("decoded to %q", text)
		}
		if packed, err := FromJSON(nil, data); err == nil {
			if text, err := ToJSON(packed); err != nil || !json.Valid(text) {
				t.Errorf("encoded to %q, which decodes to %q, %v", packed, text, err)
			}
		}
	})
}
