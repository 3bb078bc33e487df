package engine

import (
	"math"
	"testing"
)

// FuzzServerTiming requires that any field gives a bounded number of parts, each with a time that can be.
func FuzzServerTiming(f *testing.F) {
	f.Add("db;dur=53.2;desc=\"a, \\\"b\", cache ; dur=\"1\"\ntotal;dur=1e2\n")
	f.Fuzz(func(t *testing.T, fields string) {
		var timing serverTiming
		timing.add([]byte(fields+"\n"), 1, 1)
		for i, part := range timing.parts {
			if i == maxParts || !(part.seconds >= 0) || math.IsInf(part.seconds, 0) || len(part.name) > maxPartName {
				t.Errorf("part %d is %+v", i, part)
			}
		}
	})
}
