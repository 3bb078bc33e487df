package protoschema

import (
	"strings"
	"testing"
)

// FuzzEncode requires that data is encoded, or refused in one line.
func FuzzEncode(f *testing.F) {
	f.Add([]byte(giftOrder))
	f.Add([]byte(`{"id": "7", "note": null, "related": [1], "blob": "e3s="}`))
	method := must(testdata(f).Method(getOrder))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := method.Encode(data); err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("refused with %q", err)
		}
	})
}
