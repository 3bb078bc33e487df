package result

// Pricing is what a result was priced by. Money is in whatever currency the prices are.
type Pricing struct {
	CPUPerHour      float64 `json:"cpu_per_core_hour"`
	MemoryPerGBHour float64 `json:"memory_per_gb_hour"`
	EgressPerGB     float64 `json:"egress_per_gb"`
	// Items are the prices of one count of each Prometheus counter that the user priced.
	Items map[string]float64 `json:"items,omitempty"`
	// Examples names those of "cpu", "memory" and "egress" that the user did not give.
	Examples []string `json:"examples,omitempty"`
	// AtRate is the planned requests a second, if one was given. Utilization is the planned share of each core, from 0 to 1.
	AtRate      float64 `json:"at_rate,omitempty"`
	Utilization float64 `json:"utilization"`
}

// Cost is what one variant would cost to run.
type Cost struct {
	Target   string `json:"target"`
	Settings Point  `json:"settings,omitempty"`
	// Rate is the requests a second that are priced.
	Rate       float64 `json:"rate"`
	PerMillion Bill    `json:"per_million"`
	PerMonth   Bill    `json:"per_month"`
	// Cores and Instances, each like the one that was measured, are what that rate needs at the planned utilization.
	Cores     float64 `json:"cores"`
	Instances int     `json:"instances,omitempty"`
	// RisesAtRPS is the load on one instance past which each extra request costs more. It needs a sweep that shows it.
	RisesAtRPS *float64 `json:"rises_at_rps,omitempty"`
	// PerMSSaved is what a month of one millisecond less p99 costs, against the baseline. It is below 0 if the faster is also the cheaper.
	PerMSSaved *float64 `json:"per_ms_of_p99_saved,omitempty"`
	// Extrapolated is true if no trial ran near the planned load for each core. Notes say so, and give any other caveat.
	Extrapolated bool     `json:"extrapolated,omitempty"`
	Notes        []string `json:"notes,omitempty"`
}

// Bill is a cost and its parts. A part that was not measured is absent, and is not in the total.
type Bill struct {
	Total float64 `json:"total"`
	// Low and High are its range over the trials. They are absent with only one.
	Low     *float64           `json:"low,omitempty"`
	High    *float64           `json:"high,omitempty"`
	Compute *float64           `json:"compute,omitempty"`
	Memory  *float64           `json:"memory,omitempty"`
	Network *float64           `json:"network,omitempty"`
	Items   map[string]float64 `json:"items,omitempty"`
}
