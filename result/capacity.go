package result

// Capacity is the highest offered rate at which a target met the thresholds.
type Capacity struct {
	Target   string `json:"target"`
	Settings Point  `json:"settings,omitempty"`
	// RPSLow is the highest rate up to which every valid trial met them, and is absent if there is none. RPSHigh is the
	// lowest from which all missed, and is absent if there is none, as when the generator was the limit.
	RPSLow  *float64 `json:"rps_low,omitempty"`
	RPSHigh *float64 `json:"rps_high,omitempty"`
	// RPSReached is the highest rate that any trial met. It is there only if another missed it, or a lower one.
	RPSReached *float64 `json:"rps_reached,omitempty"`
	// HighEstimated is true if RPSHigh is no trial's rate, but what the server would have served with its cores to itself.
	HighEstimated bool `json:"high_estimated,omitempty"`
	// Starved is the highest Search.Starved of the trials that missed, where the machine was the limit.
	Starved float64 `json:"starved,omitempty"`
	// MaxRate is the most that the search was allowed to offer.
	MaxRate float64 `json:"max_rate,omitempty"`
	// Background names the calls that kept a load of their own beside it. No rate here counts them.
	Background []string `json:"background,omitempty"`
	// Complete is false if the search was cut short. Confirmed is true if a longer trial met them at RPSLow.
	Complete  bool `json:"complete"`
	Confirmed bool `json:"confirmed"`

	Thresholds []string `json:"thresholds"`
	// Derived is true if no threshold was given, so that one was derived from unloaded latency.
	Derived bool `json:"derived,omitempty"`
	// Bottleneck is what ended the search, and Evidence says in a sentence how that showed.
	Bottleneck Limit  `json:"gave_way,omitempty"`
	Evidence   string `json:"evidence,omitempty"`
	// CeilingRPS is the most that a closed loop reached, whatever its latency. It is absent under a MaxRate.
	CeilingRPS float64 `json:"ceiling_rps,omitempty"`
	// ServerCores is the server's CPU at RPSLow, in cores kept busy.
	ServerCores *float64 `json:"server_cores,omitempty"`
	// Users is there if the search offered arriving users. The measured rates above are then those of their flow's steps.
	Users *UserCapacity `json:"users,omitempty"`
}

// UserCapacity is a [Capacity] in users who arrive each second, run the setup and pass through the flow once.
type UserCapacity struct {
	// These stand for RPSLow, RPSHigh, RPSReached and MaxRate.
	Low     *float64 `json:"per_s_low,omitempty"`
	High    *float64 `json:"per_s_high,omitempty"`
	Reached *float64 `json:"per_s_reached,omitempty"`
	MaxRate float64  `json:"max_per_s,omitempty"`
	// StepsPerPass is the mean number of calls in a pass, as measured at Low.
	StepsPerPass float64 `json:"steps_per_pass"`
	// AtOnce is how many users, with the scenario's think time, make passes at the rate of Low.
	AtOnce float64 `json:"at_once,omitempty"`
}

// AsOffered returns the capacity with its bounds in the unit of its trials' loads, which for a flow is users a second.
func (c Capacity) AsOffered() Capacity {
	if u := c.Users; u != nil {
		c.RPSLow = u.Low
		c.RPSHigh = u.High
		c.RPSReached = u.Reached
		c.MaxRate = u.MaxRate
	}
	return c
}

// Limit is a kind of bottleneck.
type Limit string

// The limits.
const (
	LimitLatency   Limit = "latency"
	LimitErrors    Limit = "errors"
	LimitGenerator Limit = "generator"
	LimitResources Limit = "resources" // a threshold on CPU or memory
	LimitMachine   Limit = "machine"   // other work, or the hypervisor, had the server's cores
)

// Search is a trial's part in a capacity search.
type Search struct {
	Phase string `json:"phase"`
	// Outcome is "met", "missed" or "invalid". It is absent in a closed loop, which is not judged.
	Outcome    string `json:"outcome,omitempty"`
	Bottleneck Limit  `json:"gave_way,omitempty"`
	Note       string `json:"note,omitempty"`
	// Starved is the share, from 0 to 1, of the CPU time that the server wanted which went to other work or to the
	// hypervisor. It is absent if that was too little to hold the server back, or is not known.
	Starved float64 `json:"starved,omitempty"`
}

// Curve is how a target answers a rising load, from a sweep of concurrency or rate.
type Curve struct {
	Target string `json:"target"`
	// Settings holds the sweep's other keys.
	Settings Point  `json:"settings,omitempty"`
	Key      string `json:"key"` // "concurrency" or "rate"
	// Users is true if the levels count virtual users, or their arrivals.
	Users bool `json:"users,omitempty"`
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
	// CallsWaited is true if calls waited in it for a free stream or connection, so that the server
	// did not see the whole excess.
	GeneratorLimited bool `json:"generator_limited,omitempty"`
	CallsWaited      bool `json:"held_back,omitempty"`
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
	// ResolutionS is how finely it was measured, and WatchedS how long the load ran on.
	ResolutionS float64 `json:"resolution_s"`
	WatchedS    float64 `json:"watched_s"`
}
