package result

// MaxSeries is how many of one selector's series an Insight keeps. At that number some may have been dropped.
const MaxSeries = 20

// Insight is what a server told of itself, and what tracing saw it do, in a trial's window.
type Insight struct {
	Runtime *Runtime `json:"runtime,omitempty"`
	// Series holds the Prometheus series that the user named, each by its name and labels.
	Series TimeSeriesSet `json:"series,omitempty"`
	// Syscalls counts system calls by name.
	Syscalls map[string]int64 `json:"syscalls,omitempty"`
	TCP      *ServerTCP       `json:"tcp,omitempty"`
	Profiles *Profiles        `json:"profiles,omitempty"`
}

// Runtime is a garbage-collected runtime's own account. Counts and times cover the window.
type Runtime struct {
	Sources []string `json:"sources"` // of "prometheus", "expvar" and "pprof"

	GCCycles *int64   `json:"gc_cycles,omitempty"`
	GCPauseS *float64 `json:"gc_pause_s,omitempty"`
	// GCPauses are the longest cycles' pauses, in order of time, where the source gives their times.
	// Go pauses twice in a cycle, and gives their sum with the end of the second.
	GCPauses []Span `json:"gc_pauses,omitempty"`
	// GCPauseTimes has the pause of every cycle that was seen, where the source gives each.
	GCPauseTimes     Histogram `json:"gc_pause_histogram,omitzero"`
	AllocatedBytes   *int64    `json:"allocated_bytes,omitempty"`
	AllocatedObjects *int64    `json:"allocated_objects,omitempty"`

	// These are the highest that were seen.
	HeapBytes     uint64 `json:"heap_bytes,omitempty"`
	HeapLiveBytes uint64 `json:"heap_live_bytes,omitempty"`
	StackBytes    uint64 `json:"stack_bytes,omitempty"`
	Goroutines    int64  `json:"goroutines,omitempty"`
	// Scheduler is how long a goroutine that could run waited to.
	Scheduler  *SchedulerLatency `json:"scheduler_latency_ms,omitempty"`
	TimeSeries TimeSeriesSet     `json:"tracks,omitempty"`
}

// GCPauseTimes returns those of the trial's server, or nil if it has none.
func (t *Trial) GCPauseTimes() *Histogram {
	if in := t.Insights[TheServer]; in != nil && in.Runtime != nil && !in.Runtime.GCPauseTimes.IsZero() {
		return &in.Runtime.GCPauseTimes
	}
	return nil
}

// SchedulerLatency gives the upper ends of the server's own buckets.
type SchedulerLatency struct {
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
}

// ServerTCP is what the kernel saw of the server's connections.
type ServerTCP struct {
	Opened int64 `json:"opened"`
	Closed int64 `json:"closed"`
	// Lifetime is that of the connections that both opened and closed while they were watched.
	Lifetime    *Latency `json:"lifetime_ms,omitempty"`
	Retransmits int64    `json:"retransmits"`
}
