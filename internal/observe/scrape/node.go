package scrape

import (
	dto "github.com/prometheus/client_model/go"
)

// prom-client's names. It has a series of pauses for each kind of collection.
const (
	nodePauses  = "nodejs_gc_duration_seconds_count"
	nodePausedS = "nodejs_gc_duration_seconds_sum"
	nodeHeap    = "nodejs_heap_size_used_bytes"
)

var nodeNames = []string{nodePauses, nodePausedS, nodeHeap}

// readNode adds the stats of Node.js, unless the page has given another runtime's or is of several processes.
func readNode(parsed map[string]*dto.MetricFamily, stats map[stat]float64) {
	heap, ok := onlySample(1)(parsed[nodeHeap].GetMetric())
	if len(stats) > 0 || !ok {
		return
	}
	stats[heapBytes] = heap
	if paused, ok := sumWhere(parsed[nodePausedS], "", ""); ok {
		// The other kinds are steps within a collection.
		minor, _ := sumWhere(parsed[nodePauses], "kind", "minor")
		major, _ := sumWhere(parsed[nodePauses], "kind", "major")
		stats[gcCycles] = minor + major
		stats[gcPauseS] = paused
	}
}
