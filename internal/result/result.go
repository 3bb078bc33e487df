// Package result is the stored format: what was measured, and enough of it that every report can
// be drawn from the file alone.
//
// Keys are a contract. Add them freely, and never rename or remove one. A figure that was not
// measured is absent, never 0, so such figures are pointers or are omitted when empty.
package result

import "time"

// Format is the version of the stored format that this build writes.
const Format = 1

// Result is everything that one scenario measured.
type Result struct {
	Format int  `json:"format"`
	Tool   Tool `json:"tool"`
	Host   Host `json:"host"`
	// Scenario holds the keys that were given, with credentials removed.
	Scenario map[string]any `json:"scenario"`
	// Complete is false when a planned trial was cut short or never ran.
	Complete bool    `json:"complete"`
	Trials   []Trial `json:"trials"`
}

// Tool names the build that measured.
type Tool struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Go      string `json:"go"`
}

// Host describes the machine that generated the load.
type Host struct {
	OS          string `json:"os"`
	Arch        string `json:"arch"`
	Kernel      string `json:"kernel,omitempty"`
	CPU         string `json:"cpu,omitempty"`
	Cores       int    `json:"cores"` // that rpclab may use
	MemoryBytes uint64 `json:"memory_bytes,omitempty"`
}

// Role says why a trial ran.
type Role string

// The roles.
const (
	RoleRun        Role = "run"        // the load that the user asked for
	RoleSaturation Role = "saturation" // a comparison's closed loop
)

// Trial is one measured window of load on one target.
type Trial struct {
	Target   string            `json:"target"`
	URL      string            `json:"url"`
	Protocol string            `json:"protocol"` // as spoken, such as "gRPC over TLS 1.3"
	Settings map[string]string `json:"settings"`
	Load     Load              `json:"load"`
	Role     Role              `json:"role"`
	Round    int               `json:"round"` // from 1
	Shard    int               `json:"shard"` // from 0

	StartedAt time.Time `json:"started_at"`
	// DurationS is the window in which calls fell due. RPS counts the successes inside it.
	DurationS float64 `json:"duration_s"`
	// ElapsedS runs on until the last call ended. Counts, bytes and CPU cover it.
	ElapsedS    float64 `json:"elapsed_s"`
	Interrupted bool    `json:"interrupted,omitempty"`
	// WarmupRequests were sent before the window, and are in no other figure.
	WarmupRequests int64 `json:"warmup_requests,omitempty"`

	Figures
	// Errors counts failures by text, for a bounded number of texts.
	Errors      map[string]int64   `json:"errors"`
	Connections Connections        `json:"connections"`
	Addresses   map[string]Address `json:"addresses"`
	Bytes       Bytes              `json:"bytes"`
	Server      *Process           `json:"server,omitempty"`
	Generator   Generator          `json:"generator"`
	Warnings    []Warning          `json:"warnings"`
	Series      Series             `json:"series"`
}

// Load is what the generator was asked to offer.
type Load struct {
	Model       string  `json:"model"` // ClosedLoop or OpenLoop
	Concurrency int     `json:"concurrency,omitempty"`
	Rate        float64 `json:"rate,omitempty"`
	Arrival     string  `json:"arrival,omitempty"`
	MaxInFlight int     `json:"max_in_flight,omitempty"`
	// Connections is absent when they were opened as needed, one per call in flight.
	Connections int     `json:"connections,omitempty"`
	Requests    int64   `json:"requests,omitempty"`
	DurationS   float64 `json:"duration_s,omitempty"`
	WarmupS     float64 `json:"warmup_s,omitempty"`
	TimeoutS    float64 `json:"timeout_s"`
}

// The load models.
const (
	ClosedLoop = "closed"
	OpenLoop   = "open"
)

// Connections describes the pool during a trial, its set-up and warm-up included.
type Connections struct {
	Opened int64 `json:"opened"`
	Failed int64 `json:"failed"` // attempts that did not open
	// Reuse is the share, from 0 to 1, of calls sent on a connection that had already carried one.
	Reuse *float64 `json:"reuse,omitempty"`
	// StreamLimit is the lowest limit that the server set on calls in flight on one connection.
	StreamLimit int `json:"stream_limit,omitempty"`
}

// Address is the share of a trial that one of the server's addresses got.
type Address struct {
	Connections int64 `json:"connections"`
	Requests    int64 `json:"requests"`
}

// Bytes counts what crossed the sockets, framing and TLS records included, handshakes not.
type Bytes struct {
	Sent     int64 `json:"sent"`
	Received int64 `json:"received"`
}

// Process is what a server and its children used.
type Process struct {
	CPUUserS     float64 `json:"cpu_user_s"`
	CPUSystemS   float64 `json:"cpu_system_s"`
	RSSIdleBytes uint64  `json:"rss_idle_bytes,omitempty"` // before any connection
	RSSPeakBytes uint64  `json:"rss_peak_bytes,omitempty"`
	CPUs         []int   `json:"cpus,omitempty"` // where rpclab pinned it
}

// Generator is rpclab's audit of itself.
type Generator struct {
	CPUS    float64 `json:"cpu_s"`
	Workers int     `json:"workers"`
	CPUs    []int   `json:"cpus,omitempty"` // where rpclab pinned itself
	// Busy is the share of the time, from 0 to 1, in which the busiest worker had work to do.
	Busy float64 `json:"busy"`
	// Lateness is how long after its due time the generator got to an open-loop call.
	Lateness *Latency `json:"lateness_ms,omitempty"`
	// Waited counts calls that found no free stream or connection, and WaitS sums their waits.
	Waited int64   `json:"waited"`
	WaitS  float64 `json:"wait_s"`
}

// ServerCPUPerRequest returns seconds of server CPU per call sent, if the server was watched.
func (t *Trial) ServerCPUPerRequest() (float64, bool) {
	if t.Server == nil || t.Requests.Sent == 0 {
		return 0, false
	}
	return (t.Server.CPUUserS + t.Server.CPUSystemS) / float64(t.Requests.Sent), true
}
