package result

// Overload is what a target did when it was offered more than its capacity, and afterwards.
// Rates, memory and times are medians of the rounds. Counts are their sums.
type Overload struct {
	Target   string `json:"target"`
	Settings Point  `json:"settings,omitempty"`
	Rounds   int    `json:"rounds"`

	CapacityRPS float64 `json:"capacity_rps"`
	// OfferedRPS is the mean rate while the overload lasted, and Multiple is that over the capacity.
	OfferedRPS float64 `json:"offered_rps"`
	Multiple   float64 `json:"multiple"`
	DurationS  float64 `json:"duration_s"`
	// GoodputRPS is the successes a second in that time, and GoodputShare is that over the capacity.
	GoodputRPS   float64 `json:"goodput_rps"`
	GoodputShare float64 `json:"goodput_share"`

	// Fails is the way in which most of the excess went. It is absent if the server kept up.
	Fails Failing  `json:"fails,omitempty"`
	Calls Outcomes `json:"calls"`
	// Latency is that of the calls that fell due in the overload, and Base that of the calls before it.
	Latency *Latency `json:"latency_ms,omitempty"`
	Base    *Latency `json:"base_latency_ms,omitempty"`

	RSSIdleBytes uint64 `json:"rss_idle_bytes,omitempty"`
	RSSPeakBytes uint64 `json:"rss_peak_bytes,omitempty"`

	// Recovery is absent unless there was a lighter load both before and after the overload.
	Recovery *Recovery `json:"recovery,omitempty"`
	// GeneratorLimited is true if the generator was too busy or too late to offer the load.
	// HeldBack is true if calls waited in it for a free stream or connection, so that the server
	// did not see the whole excess.
	GeneratorLimited bool `json:"generator_limited,omitempty"`
	HeldBack         bool `json:"held_back,omitempty"`
}

// Failing is what a server does with the calls that it cannot serve in time.
type Failing string

// The ways to fail.
const (
	FailsByQueueing  Failing = "queues"
	FailsByRejecting Failing = "rejects"
	FailsByTimingOut Failing = "times out"
	FailsByDropping  Failing = "drops silently"
)

// Outcomes says what became of the calls that fell due in an overload. They add up to Due.
type Outcomes struct {
	Due      int64 `json:"due"`
	Prompt   int64 `json:"prompt"`    // succeeded in about the usual time
	Queued   int64 `json:"queued"`    // succeeded, late
	Rejected int64 `json:"rejected"`  // got an error, or a refused connection
	TimedOut int64 `json:"timed_out"` // in a queue that reached the deadline
	Dropped  int64 `json:"dropped"`   // a closed connection, or no response while successes stayed quick
	Unsent   int64 `json:"unsent"`    // ran out of time in the generator's own queue
}

// Recovery is the time from an overload's end until latency was back at its base and stayed there.
type Recovery struct {
	// Never counts the rounds that ended first. They rank as the slowest, so MedianS is absent if
	// half did, MaxS if any did, and MinS if all did.
	Never   int      `json:"never"`
	MedianS *float64 `json:"median_s,omitempty"`
	MinS    *float64 `json:"min_s,omitempty"`
	MaxS    *float64 `json:"max_s,omitempty"`
	// ResolutionS is the step in which it was measured, and WatchedS how long the load ran on.
	ResolutionS float64 `json:"resolution_s"`
	WatchedS    float64 `json:"watched_s"`
}
