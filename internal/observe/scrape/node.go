package scrape

import (
	"slices"

	dto "github.com/prometheus/client_model/go"
)

// prom-client's names. It has a series of pauses for each kind of collection.
const (
	nodePauses  = "nodejs_gc_duration_seconds_count"
	nodePausedS = "nodejs_gc_duration_seconds_sum"
	nodeHeap    = "nodejs_heap_size_used_bytes"
)

func isNodeName(name []byte) bool {
	return slices.Contains([]string{nodePauses, nodePausedS, nodeHeap}, string(name))
}

// readNode adds the figures of Node.js, unless the page has given another runtime's or is of several processes.
func readNode(parsed map[string]*dto.MetricFamily, figures map[figure]float64) {
	heap, ok := onlySample(1)(parsed[nodeHeap].GetMetric())
	if len(figures) > 0 || !ok {
		return
	}
	figures[heapBytes] = heap
	if paused, ok := sumWhere(parsed[nodePausedS], "", ""); ok {
		// The other kinds are steps within a collection.
		minor, _ := sumWhere(parsed[nodePauses], "kind", "minor")
		major, _ := sumWhere(parsed[nodePauses], "kind", "major")
		figures[gcCycles], figures[gcPauseS] = minor+major, paused
	}
}
