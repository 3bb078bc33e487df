package metric

import (
	"testing"

	"rpclab/result"
)

func TestFurtherConnectionsGiveAValueOnlyWhereItMeansSomething(t *testing.T) {
	for _, c := range []struct {
		name               string
		further            *result.HeldGrowth
		resident, reserved float64 // 0 for none
	}{
		{"threads", &result.HeldGrowth{Connections: 2000, ResidentBytes: 200e6, ReservedBytes: 2e9}, 100e3, 1e6},
		{"a heap with room", &result.HeldGrowth{Connections: 2000, ResidentBytes: 80e6, ReservedBytes: 8e6}, 40e3, 0},
		{"a collection", &result.HeldGrowth{Connections: 2000, ResidentBytes: -1e6}, 0, 0},
		{"too few", &result.HeldGrowth{Connections: 999, ResidentBytes: 20e6, ReservedBytes: 20e6}, 0, 0},
		{"not seen", nil, 0, 0},
	} {
		h := &result.Held{Asked: 3000, Opened: 3000, Standing: 3000, AtEnd: 3000,
			Server: &result.HeldMemory{BeforeBytes: 20e6, HeldBytes: 400e6, Further: c.further}}
		h.Summarize()
		trial := &result.Trial{Held: h}
		resident, reserved := MemoryPerFurther.Observe(trial), ReservedPerFurther.Observe(trial)
		if resident.Value != c.resident || resident.OK != (c.resident > 0) || reserved.Value != c.reserved || reserved.OK != (c.reserved > 0) {
			t.Errorf("%s: got %+v and %+v", c.name, resident, reserved)
		}
	}
}
