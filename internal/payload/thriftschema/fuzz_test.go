package thriftschema

import "testing"

// FuzzArguments requires that data which encodes can be walked as a response is.
func FuzzArguments(f *testing.F) {
	for _, request := range requests {
		f.Add(request.data)
	}
	f.Fuzz(func(t *testing.T, data string) {
		put := find(t, shop(t), "put")
		wire, err := encode(put, data)
		if err != nil {
			return
		}
		if _, err := decode(&Method{result: put.arguments}, wire, true, 1<<20); err != nil {
			t.Errorf("%s: %v", wire, err)
		}
	})
}
