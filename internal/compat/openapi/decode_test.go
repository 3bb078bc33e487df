package openapi

import (
	"strings"
	"testing"
)

func TestYAMLOfTooManyItemsIsRefusedUnparsed(t *testing.T) {
	_, err := decode([]byte("x: [" + strings.Repeat("0,", maxMarks) + "0]"))
	if err == nil || !strings.Contains(err.Error(), "past the limit") {
		t.Errorf("got %v", err)
	}
}
