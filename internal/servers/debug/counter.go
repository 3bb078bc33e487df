package debug

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// counters are the process's own, by name.
var counters = struct {
	sync.Mutex
	named map[string]*atomic.Int64
}{named: map[string]*atomic.Int64{}}

// Counter returns the counter of that name, which is on the metrics page from now on.
func Counter(name string) *atomic.Int64 {
	counters.Lock()
	defer counters.Unlock()
	if counters.named[name] == nil {
		counters.named[name] = new(atomic.Int64)
	}
	return counters.named[name]
}

func (p *metricsPage) counters() {
	counters.Lock()
	defer counters.Unlock()
	for _, name := range slices.Sorted(maps.Keys(counters.named)) {
		p.write("# TYPE ", name, " counter\n")
		p.sample(name, float64(counters.named[name].Load()))
	}
}
