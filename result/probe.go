package result

// Process is what a server and its children used. A page of memory that they share counts once.
type Process struct {
	CPUUserS     float64 `json:"cpu_user_s"`
	CPUSystemS   float64 `json:"cpu_system_s"`
	RSSIdleBytes uint64  `json:"rss_idle_bytes,omitempty"` // before any connection
	RSSPeakBytes uint64  `json:"rss_peak_bytes,omitempty"`
	CPUs         []int   `json:"cpus,omitempty"` // where rpclab pinned it

	// RSSFileBytes is the part of its memory at the window's end that is mapped files, such as its program.
	RSSFileBytes uint64 `json:"rss_file_bytes,omitempty"`
	// Threads and OpenFiles are the most that were seen at once.
	Threads   int       `json:"threads,omitempty"`
	OpenFiles int       `json:"open_files,omitempty"`
	Switches  *Switches `json:"context_switches,omitempty"`
	// RunQueueWaitS sums, over its threads, the time spent ready to run without a core.
	RunQueueWaitS *float64 `json:"run_queue_wait_s,omitempty"`
	// Throttling is absent unless its cgroup has a CPU quota.
	Throttling *Throttling   `json:"throttling,omitempty"`
	TimeSeries TimeSeriesSet `json:"tracks,omitempty"`
}

// DropMemory makes its memory absent.
func (p *Process) DropMemory() { p.SetMemory(&Process{}) }

// SetMemory replaces its memory with another's.
func (p *Process) SetMemory(from *Process) {
	p.RSSIdleBytes = from.RSSIdleBytes
	p.RSSPeakBytes = from.RSSPeakBytes
	p.RSSFileBytes = from.RSSFileBytes
	delete(p.TimeSeries, SeriesRSS)
	if series := from.TimeSeries[SeriesRSS]; series != nil && p.TimeSeries != nil {
		p.TimeSeries[SeriesRSS] = series
	}
}

// Switches counts context switches.
type Switches struct {
	Voluntary   int64 `json:"voluntary"`
	Involuntary int64 `json:"involuntary"`
}

// Throttling is what a cgroup's CPU quota held back, for all the processes in it.
type Throttling struct {
	QuotaCores float64 `json:"quota_cores"`
	Periods    int64   `json:"periods"`
	Throttled  int64   `json:"throttled_periods"`
	ThrottledS float64 `json:"throttled_s"`
}

// TheServer names a target's own process among its services.
const TheServer = "server"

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

// Network is what the generator saw of its connections.
type Network struct {
	// These cover set-up and warm-up too, as that is when most connections open. FirstByte runs
	// from the first request on a connection to the first byte after it.
	Connect   *Latency `json:"connect_ms,omitempty"`
	TLS       *Latency `json:"tls_ms,omitempty"`
	FirstByte *Latency `json:"first_byte_ms,omitempty"`
	// ConnectTime is the time to connect: each connection's Connect and TLS together.
	ConnectTime  *Latency  `json:"opening_ms,omitempty"`
	ConnectTimes Histogram `json:"opening_histogram,omitzero"`
	// These are what Connect, TLS and FirstByte come from.
	Connects   Histogram `json:"connect_histogram,omitzero"`
	Handshakes Histogram `json:"tls_histogram,omitzero"`
	FirstBytes Histogram `json:"first_byte_histogram,omitzero"`
	// Negotiated is the protocol that ALPN chose.
	Negotiated string `json:"negotiated,omitempty"`

	// These are from TCP_INFO. The smoothed RTT holds the time for which the server delayed its
	// acknowledgements, and so often its work; the least RTT is the path's own.
	RTTMS       *float64 `json:"rtt_ms,omitempty"`
	MinRTTMS    *float64 `json:"min_rtt_ms,omitempty"`
	JitterMS    *float64 `json:"jitter_ms,omitempty"`
	Retransmits *int64   `json:"retransmits,omitempty"` // of segments that the generator sent
	// ConnectWaitS sums the time for which calls waited while a connection was opened for them.
	ConnectWaitS float64 `json:"connect_wait_s,omitempty"`
	// Frames counts the SETTINGS, GOAWAY and RST_STREAM frames that an HTTP/2 server sent.
	Frames     map[string]int64 `json:"http2_frames,omitempty"`
	TimeSeries TimeSeriesSet    `json:"tracks,omitempty"`
}

// Timing sums the Server-Timing headers and trailers of the successful calls that had one.
type Timing struct {
	Calls int64 `json:"calls"`
	// LatencyS and ServiceS sum the times of the same calls, from their due time and from their send.
	LatencyS float64 `json:"latency_s"`
	ServiceS float64 `json:"service_s"`
	// PartsS is by the server's own names, of which it keeps a bounded number.
	PartsS map[string]float64 `json:"parts_s"`
}
