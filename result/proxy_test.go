package result

import (
	"slices"
	"testing"
)

func TestTogetherKeepsTheCPUOfAProcessThatEnded(t *testing.T) {
	process := func(seconds int) *Process {
		p := &Process{CPUUserS: float64(seconds), RSSPeakBytes: 10, CPUs: []int{0}}
		for s := range seconds + 1 {
			p.TimeSeries.Count(SeriesCPU, float64(s), float64(s))
			p.TimeSeries.Gauge(SeriesRSS, float64(s), 10)
		}
		return p
	}
	sum := Together([]*Process{process(1), process(3)})
	if sum.CPUTimeS() != 4 || sum.RSSPeakBytes != 20 || len(sum.CPUs) != 1 || sum.RunQueueWaitS != nil {
		t.Errorf("got %+v", sum)
	}
	if cpu, rss := sum.TimeSeries[SeriesCPU].Values, sum.TimeSeries[SeriesRSS].Values; !slices.Equal(cpu, []float64{0, 2, 3, 4}) || !slices.Equal(rss, []float64{20, 20, 10, 10}) {
		t.Errorf("CPU %v, memory %v", cpu, rss)
	}
	if Together([]*Process{process(1), nil}) != nil {
		t.Error("a sum with a part missing is no figure")
	}
}
