package protocol

import (
	"errors"
	"testing"
)

func TestResponsesAreBoundedAloneAndTogether(t *testing.T) {
	var kept Kept
	if err := (&Call{Kept: &kept}).Keep(MaxKept + 1); !errors.Is(err, ErrTooLarge) {
		t.Errorf("one past the limit: %v", err)
	}
	calls := make([]Call, maxKeptInAll/MaxKept+1)
	for i := range calls {
		calls[i].Kept = &kept
		if err := errors.Join(calls[i].Keep(MaxKept/2), calls[i].Keep(MaxKept)); errors.Is(err, errTooMuch) != (i == len(calls)-1) {
			t.Errorf("call %d: %v", i, err)
		}
	}
	if err := (&Call{Kept: &kept}).Keep(100); err != nil {
		t.Errorf("a small one meanwhile: %v", err)
	}
	for i := range calls {
		calls[i].Release()
	}
	if left := kept.bytes.Load(); left != 0 {
		t.Errorf("%d bytes are still counted", left)
	}
}
