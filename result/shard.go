package result

import "time"

// Shard says which share of a scenario's load a result holds, and when it was to begin. Such a
// result has at most one trial, whose Shard is Index. That trial's loads and stages are the
// share's own: over all the shards, their rates, levels and counts add up to those of the whole.
type Shard struct {
	Index int `json:"index"` // from 0
	Count int `json:"count"`
	// Fingerprint is a digest of the undivided scenario. It is the same for every shard, on any
	// machine, and no credential goes into it.
	Fingerprint string `json:"fingerprint"`
	// StartAt is when the load was to begin. It is absent if the load began as soon as it could.
	StartAt time.Time `json:"start_at,omitzero"`
	// StartSkewMS is how long after StartAt the load began, by this machine's own clock.
	// It is absent without StartAt, and if the load never began.
	StartSkewMS *float64 `json:"start_skew_ms,omitempty"`
	// RSSPeakBytes is the generator's peak resident memory, where the system tells that.
	RSSPeakBytes uint64 `json:"rss_peak_bytes,omitempty"`
	// Whole has the undivided load of each group, in the order of Trial.Loads. It is absent if the load never began.
	Whole []Load `json:"whole,omitempty"`
	// WindowsS has the window of each group, which the rates of its calls are over. It is there only where there are several.
	WindowsS []float64 `json:"windows_s,omitempty"`
	// Thresholds are the scenario's, as given. They are for the whole, so a shard leaves them to a merge to judge.
	Thresholds []string `json:"thresholds,omitempty"`
}
