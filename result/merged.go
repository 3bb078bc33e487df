package result

import (
	"fmt"
	"slices"
	"strings"
)

// Merged marks a trial that was added up from shards, and keeps what adding up would hide.
type Merged struct {
	// Count is how many shards the load was divided into.
	Count int `json:"count"`
	// Shards are those that measured anything, in order of index.
	Shards []ShardAudit `json:"shards"`
}

// ShardAudit is one shard's account of itself.
type ShardAudit struct {
	Index int `json:"index"`
	// StartS is how long after the first shard's its window opened, by their own clocks less any ClockOffsetMS.
	StartS float64 `json:"start_s"`
	// ClockOffsetMS is how far its clock was ahead of that of the rpclab that drove it, if one did.
	ClockOffsetMS *float64 `json:"clock_offset_ms,omitempty"`
	StartSkewMS   *float64 `json:"start_skew_ms,omitempty"` // as in Shard
	DurationS     float64  `json:"duration_s"`
	Interrupted   bool     `json:"interrupted,omitempty"`
	Requests      Requests `json:"requests"`
	// LatencyP99MS shows a shard whose path to the server is slower than the others'.
	LatencyP99MS *float64 `json:"latency_p99_ms,omitempty"`
	// These are the generator's.
	CPUS          float64  `json:"cpu_s"`
	Busy          float64  `json:"busy"`
	RSSPeakBytes  uint64   `json:"rss_peak_bytes,omitempty"`
	LatenessP99MS *float64 `json:"lateness_p99_ms,omitempty"`
	LatenessMaxMS *float64 `json:"lateness_max_ms,omitempty"`
	Warnings      []Code   `json:"warnings,omitempty"`
}

// auditOf shares no memory with the trial, which it outlives.
func auditOf(shard *Shard, t *Trial, startS float64) ShardAudit {
	a := ShardAudit{
		Index: shard.Index, StartS: startS, StartSkewMS: shard.StartSkewMS, DurationS: t.DurationS, Interrupted: t.Interrupted,
		Requests: t.Requests, CPUS: t.Generator.CPUS, Busy: t.Generator.Busy, RSSPeakBytes: shard.RSSPeakBytes,
	}
	if t.Latency != nil {
		a.LatencyP99MS = new(t.Latency.P99)
	}
	if late := t.Generator.Lateness; late != nil {
		a.LatenessP99MS, a.LatenessMaxMS = new(late.P99), new(late.Max)
	}
	for _, w := range t.Warnings {
		if !slices.Contains(a.Warnings, w.Code) {
			a.Warnings = append(a.Warnings, w.Code)
		}
	}
	return a
}

// maxNamed is how many runs of shards a sentence lists.
const maxNamed = 8

// shardRun is the shards from one index to another.
type shardRun struct{ first, last int }

// NameShards returns "shard 2" or "shards 0 to 3, 7", for indexes in rising order.
func NameShards(indexes []int) string {
	var runs []shardRun
	for _, i := range indexes {
		if last := len(runs) - 1; last >= 0 && runs[last].last == i-1 {
			runs[last].last = i
		} else {
			runs = append(runs, shardRun{i, i})
		}
	}
	return nameRuns(runs)
}

func nameRuns(runs []shardRun) string {
	if len(runs) == 1 && runs[0].first == runs[0].last {
		return fmt.Sprint("shard ", runs[0].first)
	}
	var words []string
	unnamed := 0
	for i, run := range runs {
		switch {
		case i >= maxNamed:
			unnamed += run.last - run.first + 1
		case run.first == run.last:
			words = append(words, fmt.Sprint(run.first))
		case run.first+1 == run.last:
			words = append(words, fmt.Sprint(run.first, ", ", run.last))
		default:
			words = append(words, fmt.Sprint(run.first, " to ", run.last))
		}
	}
	text := "shards " + strings.Join(words, ", ")
	if unnamed > 0 {
		text += fmt.Sprintf(" and %d more", unnamed)
	}
	return text
}
