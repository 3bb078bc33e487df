package result

// Needs is what a user asks of a stack.
type Needs struct {
	Browser         bool `json:"browser,omitempty"`
	OtherLanguages  bool `json:"other_languages,omitempty"`
	Readable        bool `json:"readable,omitempty"`
	SchemaEvolution bool `json:"schema_evolution,omitempty"`
	// Streaming is "server", "client" or "bidi", if it is needed.
	Streaming       string `json:"streaming,omitempty"`
	HeldConnections int    `json:"held_connections,omitempty"`
	Bursts          bool   `json:"bursts,omitempty"`
	SizeBytes       int    `json:"size_bytes,omitempty"`
	// PeakRate is calls a second over all instances. Each may take the share Utilization of its most.
	PeakRate    float64 `json:"peak_rate,omitempty"`
	Utilization float64 `json:"utilization,omitempty"`
	P99MS       float64 `json:"p99_ms,omitempty"`
}

// Decision is how advice ended.
type Decision string

// The decisions.
const (
	Picked      Decision = "pick"
	Tie         Decision = "tie"
	NothingFits Decision = "none"
	Unknown     Decision = "unknown" // the measurements lack what a need calls for
)

// Advice says which stack fits some needs, and why.
type Advice struct {
	Needs    Needs    `json:"needs"`
	Decision Decision `json:"decision"`
	Answer   string   `json:"answer"`
	// Pick is absent in a tie. RunnerUp is the best that is neither the pick nor tied.
	Pick     string   `json:"pick,omitempty"`
	Tied     []string `json:"tied,omitempty"`
	RunnerUp string   `json:"runner_up,omitempty"`
	Path     []Step   `json:"path"`
	// RankedBy is a metric, and RankedAt the role of the trials that it is from.
	RankedBy string `json:"ranked_by,omitempty"`
	RankedAt Role   `json:"ranked_at,omitempty"`
	// Evidence has each stack that was measured: those that meet the needs, best first, and then the others.
	Evidence   []Evidence  `json:"evidence,omitempty"`
	Separation *Separation `json:"separation,omitempty"`
	Caveats    []string    `json:"caveats,omitempty"`
}

// Step is one need on the path through the decision.
type Step struct {
	Need string      `json:"need"`
	Out  []Exclusion `json:"out,omitempty"`
	Left []string    `json:"left"`
}

// Exclusion is why a stack went no further.
type Exclusion struct {
	Stack  string `json:"stack"`
	Reason string `json:"reason"`
	// Unjudged is true if the evidence is missing, so that the stack may yet meet the need.
	Unjudged bool `json:"unjudged,omitempty"`
}

// Estimate is a metric over rounds. Low and High bound it at 95%, and are absent under six rounds.
type Estimate struct {
	Value float64  `json:"value"`
	Low   *float64 `json:"low,omitempty"`
	High  *float64 `json:"high,omitempty"`
}

// Evidence is what was measured of one stack.
type Evidence struct {
	Stack string `json:"stack"`
	Meets bool   `json:"meets"`
	// RPS is at saturation. It is a lower bound, and Instances an upper one, if GeneratorLimited.
	RPS              *Estimate `json:"rps,omitempty"`
	GeneratorLimited bool      `json:"generator_limited,omitempty"`
	Instances        int       `json:"instances,omitempty"`
	// Rate is what one instance was offered in the trials that P99MS is from.
	Rate            float64   `json:"rate,omitempty"`
	P99MS           *Estimate `json:"p99_ms,omitempty"`
	CPUPerRequestMS *Estimate `json:"cpu_per_request_ms,omitempty"`
	// A priced result gives the cost of a month if it has a planned rate, and else that of a million requests.
	CostPerMonth   *float64 `json:"cost_per_month,omitempty"`
	CostPerMillion *float64 `json:"cost_per_million,omitempty"`
	// Against compares it with the first, in the metric that ranks them.
	Against *Comparison `json:"against,omitempty"`
}

// Serving is whether held connections and bursts should have servers of their own.
type Serving string

// The ways of serving.
const (
	ServeApart     Serving = "apart"
	ServeTogether  Serving = "together"
	ServeUnsettled Serving = "unsettled"
)

// Separation is what the study mixed-load showed, and under which load.
type Separation struct {
	Serve           Serving `json:"serve"`
	Answer          string  `json:"answer"`
	Stack           string  `json:"stack"`
	SizeBytes       int     `json:"size_bytes,omitempty"`
	HeldConnections int     `json:"held_connections,omitempty"`
	Bursts          bool    `json:"bursts,omitempty"`
	// Comparisons are of separate servers against a shared one.
	Comparisons []Comparison `json:"comparisons"`
}
