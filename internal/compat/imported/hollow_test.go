package imported

import (
	"errors"
	"strings"
	"testing"

	"rpclab/internal/base/jsonsize"
)

func TestEmptyCallsOfGhzAreRefusedUndecoded(t *testing.T) {
	_, err := Decode("ghz.json", []byte(`{"endReason": "normal", "details": [`+strings.Repeat("{},", 2_000_000)+"{}]}"))
	if !errors.Is(err, jsonsize.ErrHollow) {
		t.Errorf("got %v", err)
	}
}
