package graphql

import (
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzRead requires that nothing passes for a success unless encoding/json agrees.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{`{"data":{"a":1}}`, `{"errors":[{"message":"no","extensions":{"code":"X"}}],"data":{}}`, ` {"data":{},"errors":[]} `, `[{"data":{}}]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		r := read(body)
		_, _ = r.message(), r.code()
		if r.failed || !r.data.IsObject() {
			return
		}
		var top map[string]json.RawMessage
		var listed []json.RawMessage
		err := json.Unmarshal(body, &top)
		if top["errors"] != nil {
			err = json.Unmarshal(top["errors"], &listed)
		}
		if err != nil || len(listed) > 0 || !bytes.HasPrefix(top["data"], []byte("{")) {
			t.Errorf("a success, but %s and %v", top, err)
		}
	})
}
