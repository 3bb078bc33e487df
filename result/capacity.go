package result

// Capacity is the highest offered rate at which a target met the thresholds.
type Capacity struct {
	Target   string `json:"target"`
	Settings Point  `json:"settings,omitempty"`
	// RPSLow is the highest rate that met them, and is absent if none did. RPSHigh is the lowest that
	// missed, and is absent if none did, as when the generator was the limit.
	RPSLow  *float64 `json:"rps_low,omitempty"`
	RPSHigh *float64 `json:"rps_high,omitempty"`
	// Complete is false if the search was cut short. Confirmed is true if a longer trial met them at RPSLow.
	Complete  bool `json:"complete"`
	Confirmed bool `json:"confirmed"`

	Thresholds []string `json:"thresholds"`
	// Derived is true if no threshold was given, so that one was derived from unloaded latency.
	Derived bool `json:"derived,omitempty"`
	// Bottleneck is what ended the search, and Evidence says in a sentence how that showed.
	Bottleneck Limit  `json:"gave_way,omitempty"`
	Evidence   string `json:"evidence,omitempty"`
	// CeilingRPS is the most that a closed loop reached, whatever its latency.
	CeilingRPS float64 `json:"ceiling_rps,omitempty"`
	// ServerCores is the server's CPU at RPSLow, in cores kept busy.
	ServerCores *float64 `json:"server_cores,omitempty"`
}

// Limit is a kind of bottleneck.
type Limit string

// The limits.
const (
	LimitLatency   Limit = "latency"
	LimitErrors    Limit = "errors"
	LimitGenerator Limit = "generator"
	LimitResources Limit = "resources" // a threshold on CPU or memory
)

// Search is a trial's part in a capacity search.
type Search struct {
	Phase string `json:"phase"`
	// Outcome is "met", "missed" or "invalid". It is absent in a closed loop, which is not judged.
	Outcome    string `json:"outcome,omitempty"`
	Bottleneck Limit  `json:"gave_way,omitempty"`
	Note       string `json:"note,omitempty"`
}
