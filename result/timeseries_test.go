package result

import (
	"slices"
	"testing"
)

func TestALongTrackKeepsItsEndsAndItsPeak(t *testing.T) {
	for _, n := range []int{2, 257, 258, 259, 18_001} {
		var timeSeries TimeSeriesSet
		for i := range n {
			timeSeries.Count("calls", float64(i), float64(3*i))
			timeSeries.Gauge("memory", float64(i), map[bool]float64{true: 9, false: 1}[i == n/2])
		}
		calls := timeSeries["calls"]
		rise, over := calls.Rise(-1, float64(n))
		if len(calls.AtS) > maxReadings+1 || !slices.IsSorted(calls.AtS) || rise != float64(3*(n-1)) || over != float64(n-1) || slices.Max(timeSeries["memory"].Values) != 9 {
			t.Errorf("%d readings: %d kept, rising %v over %v", n, len(calls.AtS), rise, over)
		}
	}
}
