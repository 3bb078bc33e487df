package result

import "slices"

// Tokens holds the metrics of streams that are a language model's completions. A message of such a stream is a chunk
// with output, so [Stream.FirstMessage] is the time to the first token, and [Stream.Gap] the time between tokens.
// The counts are of the completions that succeeded.
type Tokens struct {
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
	// OutputPerS counts the part of each completion that came inside the window.
	OutputPerS float64 `json:"output_per_s"`
	// WithoutUsage is how many completions came without the server's count. Each of their chunks counts as one token,
	// and their input as none.
	WithoutUsage int64 `json:"without_usage"`
	// TimePerToken has one sample for each completion of several chunks: its mean time for a token after the first.
	TimePerToken *Latency `json:"time_per_token_ms,omitempty"`
}

func (t *Tokens) add(other *Tokens) {
	t.Input += other.Input
	t.Output += other.Output
	t.OutputPerS += other.OutputPerS
	t.WithoutUsage += other.WithoutUsage
}

// Tokens returns nil unless some of the calls are completions.
func (m *Metrics) Tokens() *Tokens {
	if m.Stream == nil {
		return nil
	}
	return m.Stream.Tokens
}

// Completions returns the metrics of the calls that are completions. Its Tokens are nil if none is.
func (t *Trial) Completions() *Metrics {
	var all Metrics
	if t.Stream == nil {
		return &all
	}
	for _, part := range t.Parts() {
		if part.Tokens() != nil {
			all.Add(&part.Metrics)
		}
	}
	return &all
}

// OnlyCompletions reports whether every call of the trial is a completion.
func (t *Trial) OnlyCompletions() bool {
	return t.Stream != nil && !slices.ContainsFunc(t.Parts(), func(p Part) bool { return p.Tokens() == nil })
}
