package load

import (
	"strings"
	"testing"
	"time"

	"rpclab/internal/engine"
	"rpclab/internal/generate"
	"rpclab/result"
)

func audited(m *engine.Measurement) *result.Trial {
	a := audit{Measurement: m, cores: generate.Cores{Workers: 1}}
	a.warn(nil, nil)
	return &m.Trial
}

// The command's tests provoke the other warnings. These turn on speed, which no test can count on.
func TestWhenTheGeneratorCountsAsTheLimit(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		busy, windowS, elapsedS float64
		late, latency           time.Duration
		limit                   string
		want                    string // in the warning; empty for none
	}{
		"with time to spare":                {busy: 0.8, windowS: 1, elapsedS: 1},
		"busy":                              {busy: 0.97, windowS: 1, elapsedS: 1, want: "busy 97%"},
		"busy for too short to tell":        {busy: 1, windowS: 0.005, elapsedS: 1},
		"busy with one call of a slow rate": {busy: 1, windowS: 10, elapsedS: 0.001},
		"late":                              {late: 50 * ms, latency: 60 * ms, want: "50ms late"},
		"late beside a slow server":         {late: 50 * ms, latency: time.Second},
		"late by a scheduler's tick":        {late: 4 * ms, latency: 5 * ms},
		"out of files":                      {limit: "no files are left", want: "no files are left"},
	} {
		m := &engine.Measurement{Trial: result.Trial{DurationS: c.windowS, ElapsedS: c.elapsedS}, LocalLimit: c.limit}
		m.Generator.Busy = c.busy
		m.Generator.LatenessTimes.Record(c.late)
		m.Histograms.Latency.Record(c.latency)
		out := audited(m)
		warned := out.Warned(result.GeneratorSaturated)
		if warned != (c.want != "") || warned && !strings.Contains(out.Warnings[0].Message, c.want) {
			t.Errorf("%s: got %v, want %q", name, out.Warnings, c.want)
		}
	}
}

func TestOnePauseVoidsATrialButNotASoak(t *testing.T) {
	for windowS, whole := range map[float64]bool{10: false, 3600: true} {
		paused := result.Trial{DurationS: windowS, ElapsedS: windowS, Generator: result.Generator{PausedS: 1}}
		if out := audited(&engine.Measurement{Trial: paused}); out.Whole() != whole {
			t.Errorf("in %v s: got %v", windowS, out.Warnings)
		}
	}
}
