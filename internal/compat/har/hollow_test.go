package har

import (
	"errors"
	"strings"
	"testing"

	"rpclab/internal/base/jsonsize"
)

func TestEmptyEntriesAreRefusedUndecoded(t *testing.T) {
	_, err := readEntries([]byte(`{"log": {"entries": [` + strings.Repeat("{},", 300_000) + "{}]}}"))
	if !errors.Is(err, jsonsize.ErrHollow) {
		t.Errorf("got %v", err)
	}
}
