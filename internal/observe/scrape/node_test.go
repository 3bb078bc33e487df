package scrape

import (
	"fmt"
	"testing"
)

func TestNodesNames(t *testing.T) {
	page := func(n int) (text string) {
		for _, kind := range []string{"minor", "major", "incremental"} {
			text += fmt.Sprintf("nodejs_gc_duration_seconds_sum{kind=%q} %g\nnodejs_gc_duration_seconds_count{kind=%[1]q} %[3]d\n",
				kind, 0.25*float64(n), n)
		}
		return text + fmt.Sprintln("nodejs_heap_size_used_bytes", 50*n)
	}
	r, _, errs := watch(t, New(Config{Metrics: pages(t, page(1), page(3))}), 0)
	wantErrors(t, errs)
	if *r.GCCycles != 4 || *r.GCPauseS != 1.5 || r.HeapBytes != 150 || r.AllocatedBytes != nil {
		t.Errorf("got %d cycles, %v s and %+v", *r.GCCycles, *r.GCPauseS, r)
	}
}
