package engine

import (
	"math"
	"testing"
)

// FuzzServerTiming requires that any field gives a bounded number of parts, each with a time that can be.
func FuzzServerTiming(f *testing.F) {
	f.Add("db;dur=53.2;desc=\"a, \\\"b\", cache ; dur=\"1\"\ntotal;dur=1e2\n")
	f.Fuzz(func(t *testing.T, fields string) {
		var timing Timing
		timing.add([]byte(fields+"\n"), 1, 1)
		for i, part := range timing.Parts {
			if i == maxParts || !(part.Seconds >= 0) || math.IsInf(part.Seconds, 0) || len(part.Name) > maxPartName {
				t.Errorf("part %d is %+v", i, part)
			}
		}
	})
}
