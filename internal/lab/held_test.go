package lab

import (
	"testing"

	"rpclab/result"
)

func TestGrowthLeavesOutWhatWasSpentEarly(t *testing.T) {
	// The server has two files for each connection, and ten of its own.
	before := footprint{resident: 20e6, reserved: 50e6, files: 10}
	early := footprint{resident: 120e6, reserved: 2100e6, files: 4010}
	after := footprint{resident: 180e6, reserved: 8100e6, files: 16010}
	want := result.HeldGrowth{Connections: 6000, ResidentBytes: 60e6, ReservedBytes: 6000e6}
	if got := growth(before, early, after, 8000); got == nil || *got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for _, missed := range []footprint{{}, after} {
		if got := growth(before, missed, after, 8000); got != nil {
			t.Errorf("from %+v: got %+v", missed, got)
		}
	}
}
