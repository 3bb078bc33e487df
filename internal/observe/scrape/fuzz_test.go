package scrape

import "testing"

// FuzzPages requires that each parser gives a reading or an error.
func FuzzPages(f *testing.F) {
	for _, seed := range []string{
		"# TYPE go_goroutines gauge\ngo_goroutines 7\ngo_sched_latencies_seconds_bucket{le=\"+Inf\"} " +
			"3\njvm_gc_collection_seconds_count{gc=\"G1\"} 2\n",
		`{"memstats":{"NumGC":2,"PauseNs":[1,2],"PauseEnd":[3,4]}}`,
		"# runtime.MemStats\n# NumGC = 2\n# PauseNs = [1 2]\n# Stack = 1 / 2\n",
		"<td>4</td><td><a href='goroutine?debug=1'>goroutine</a>",
	} {
		f.Add([]byte(seed))
	}
	prometheus := func(page []byte, when moment) (*reading, error) { return parsePrometheus(page, nil, when) }
	f.Fuzz(func(t *testing.T, page []byte) {
		for i, parse := range []func([]byte, moment) (*reading, error){prometheus, parseExpvar, parseHeapText, parseIndex} {
			if got, err := parse(page, first); got == nil && err == nil {
				t.Errorf("parser %d gave nothing", i)
			}
		}
	})
}
