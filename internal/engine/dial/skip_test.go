package dial

import (
	"slices"
	"testing"
)

func TestSkipGoesByNameWhateverTheOrderGiven(t *testing.T) {
	names := []string{"127.0.0.1:1", "127.0.0.1:2", "127.0.0.1:3"} // claimed, but never dialled
	for skipped := range 7 {
		e, err := Resolve(t.Context(), Config{Hosts: slices.Concat(names[skipped%2:], names[:skipped%2])})
		if err != nil {
			t.Fatal(err)
		}
		e.Skip(skipped)
		for i := range 4 {
			if got, want := e.claim(nil).name, names[(skipped+i)%3]; got != want {
				t.Errorf("after %d, connection %d goes to %s, want %s", skipped, i, got, want)
			}
		}
	}
}
