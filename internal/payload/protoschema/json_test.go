package protoschema

import (
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzNodes requires that each node of a JSON text is itself one, and that the root is the whole.
func FuzzNodes(f *testing.F) {
	for _, seed := range []string{` { "a" : [ 1 , {"b\"":"]"} , [ ] ] , "a":null } `, "\n7 ", ` "x" `, "\ttrue", `[-1e3,false]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if CheckLimits(data) != nil {
			return
		}
		root, err := parseJSON(data)
		if err != nil {
			return
		}
		if !bytes.Equal(root.raw, bytes.TrimSpace(data)) {
			t.Errorf("the root of %q is %q", data, root.raw)
		}
		for pending := root.children; len(pending) > 0; pending = append(pending[1:], pending[0].children...) {
			if !json.Valid(pending[0].raw) {
				t.Errorf("%q has the node %q", data, pending[0].raw)
			}
		}
	})
}
