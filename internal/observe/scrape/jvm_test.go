package scrape

import (
	"fmt"
	"math"
	"os"
	"testing"
)

func wantFigures(t *testing.T, page string, want map[stat]float64) {
	t.Helper()
	r, err := parsePrometheus([]byte(page), nil, last)
	if err != nil {
		t.Fatal(err)
	}
	for f := range statCount {
		got, has := r.stats[f]
		if wanted, should := want[f]; has != should || math.Abs(got-wanted) > 1e-9 {
			t.Fatalf("the stats are %v, want %v", r.stats, want)
		}
	}
}

// The pages are from Micrometer 1.15 and the Prometheus Java client 1.3, named by collector and JDK.
func TestRealJVMPages(t *testing.T) {
	for name, want := range map[string]map[stat]float64{
		"client-g1-25":     {gcCycles: 25, gcPauseS: 0.932, allocatedBytes: 767557632, heapBytes: 56360080},
		"micrometer-g1-25": {gcCycles: 25, gcPauseS: 0.93, allocatedBytes: 1044381696, heapBytes: 55307376 + 4128},
		"client-z-17":      {gcCycles: 26, gcPauseS: 0, heapBytes: 14680064},
		"client-z-25":      {gcCycles: 40, gcPauseS: 0.001, heapBytes: 25165824},
		"micrometer-z-25":  {gcCycles: 40, gcPauseS: 0.002, heapBytes: 25165824},
	} {
		t.Run(name, func(t *testing.T) {
			page, err := os.ReadFile("testdata/jvm/" + name + ".txt")
			if err != nil {
				t.Fatal(err)
			}
			wantFigures(t, string(page), want)
		})
	}
}

func summary(name, labels string, count, sum float64) string {
	return fmt.Sprintf("%s_count{%s} %g\n%[1]s_sum{%[2]s} %[4]g\n", name, labels, count, sum)
}

func TestOtherJVMPages(t *testing.T) {
	young := summary(jvmCollections, `gc="G1 Young Generation"`, 5, 0.5)
	for name, c := range map[string]struct {
		page string
		want map[stat]float64
	}{
		"G1's remark and cleanup": {young + summary(jvmCollections, `gc="G1 Concurrent GC"`, 2, 0.25),
			map[stat]float64{gcCycles: 5, gcPauseS: 0.75}},
		"ZGC with one bean":   {summary(jvmCollections, `gc="ZGC"`, 3, 9), map[stat]float64{gcCycles: 3}},
		"before a collection": {jvmYoungAllocated + " 0\n", map[stat]float64{gcCycles: 0, gcPauseS: 0}},
		"both exporters": {young + summary(jvmPauses, `gc="G1 Young Generation"`, 5, 0.5),
			map[stat]float64{gcCycles: 5, gcPauseS: 0.5}},
		"the older name of memory": {jvmUsedBefore1 + "{area=\"heap\",} 7\n" + jvmUsedBefore1 + "{area=\"nonheap\",} 9\n",
			map[stat]float64{heapBytes: 7}},
		"two processes": {young + summary(jvmCollections, `gc="G1 Young Generation",instance="b"`, 1, 1), nil},
		"no names of beans": {
			summary(jvmPauses, `action="end of GC cycle"`, 2, 9) + summary(jvmPauses, `action="end of GC pause"`, 6, 0.25),
			map[stat]float64{gcCycles: 2, gcPauseS: 0.25},
		},
	} {
		t.Run(name, func(t *testing.T) { wantFigures(t, c.page, c.want) })
	}
}

func TestAllocationInStepsNeedsEnoughCollections(t *testing.T) {
	eden := jvmPoolAllocated + `{pool="PS Eden Space"}`
	for _, c := range []struct {
		series string
		cycles float64
		known  bool
	}{{eden, minStepCycles - 1, false}, {eden, minStepCycles, true}, {jvmAllocated, 0, true}} {
		page := func(cycles float64, bytes int) string {
			return summary(jvmCollections, `gc="PS Scavenge"`, cycles, 1) + fmt.Sprintln(c.series, bytes)
		}
		got, _, errs := watch(t, New(Config{Metrics: pages(t, page(50, 100), page(50+c.cycles, 400))}), 0)
		wantErrors(t, errs)
		if known := got.AllocatedBytes != nil; known != c.known || known && *got.AllocatedBytes != 300 {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
