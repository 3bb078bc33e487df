package result

// Curve is how a target answers a rising load, from a sweep of concurrency or rate.
type Curve struct {
	Target string `json:"target"`
	// Settings holds the sweep's other keys.
	Settings Point  `json:"settings,omitempty"`
	Key      string `json:"key"` // "concurrency" or "rate"
	// Points are in rising order of level.
	Points []CurvePoint `json:"points"`

	// Knee is the point with the most throughput per unit of median latency. Saturation is the first
	// past which throughput no longer grows. Where the sweep does not show one, it is absent, and
	// its note says why in a clause, such as "it lies at or past the last point".
	Knee           *CurvePoint `json:"knee,omitempty"`
	KneeNote       string      `json:"knee_note,omitempty"`
	Saturation     *CurvePoint `json:"saturation,omitempty"`
	SaturationNote string      `json:"saturation_note,omitempty"`
	// The jumps are latency at saturation over latency at the knee, where those are two points.
	P50Jump *float64 `json:"p50_jump,omitempty"`
	P99Jump *float64 `json:"p99_jump,omitempty"`

	// CoresPerRPS is the server's CPU for one more request a second, up to saturation. It is also
	// the seconds of CPU that one more request takes.
	CoresPerRPS *float64 `json:"cores_per_rps,omitempty"`
	// BytesPerInFlight is its peak memory for one more request in flight, in a sweep of concurrency.
	BytesPerInFlight *float64 `json:"bytes_per_in_flight,omitempty"`
}

// CurvePoint joins the rounds at one level of a sweep.
type CurvePoint struct {
	Level  float64 `json:"level"` // concurrency, or calls offered a second
	Rounds int     `json:"rounds"`
	RPS    float64 `json:"rps"`
	// The latencies are absent if every call failed at once.
	MeanMS float64 `json:"mean_ms,omitempty"`
	P50MS  float64 `json:"p50_ms,omitempty"`
	P99MS  float64 `json:"p99_ms,omitempty"`
	// Loss is the share, from 0 to 1, of the due calls that failed or went unsent.
	Loss float64 `json:"loss"`
	// InFlight is the mean number of calls that had been sent and had not ended.
	InFlight         float64  `json:"in_flight"`
	ServerCores      *float64 `json:"server_cores,omitempty"`
	RSSPeakBytes     uint64   `json:"rss_peak_bytes,omitempty"`
	GeneratorLimited bool     `json:"generator_limited,omitempty"`
}
