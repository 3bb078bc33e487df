package load

import (
	"strings"
	"testing"
	"time"

	"rpclab/internal/engine"
	"rpclab/internal/generate"
	"rpclab/result"
)

// The command's tests provoke the other warnings. These turn on speed, which no test can count on.
func TestWhenTheGeneratorCountsAsTheLimit(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		tally         engine.Tally
		late, latency time.Duration
		want          string // in the warning; empty for none
	}{
		"with time to spare":                {tally: engine.Tally{Busy: 0.8, Window: time.Second, Elapsed: time.Second}},
		"busy":                              {tally: engine.Tally{Busy: 0.97, Window: time.Second, Elapsed: time.Second}, want: "busy 97%"},
		"busy for too short to tell":        {tally: engine.Tally{Busy: 1, Window: 5 * ms, Elapsed: time.Second}},
		"busy with one call of a slow rate": {tally: engine.Tally{Busy: 1, Window: 10 * time.Second, Elapsed: ms}},
		"late":                              {late: 50 * ms, latency: 60 * ms, want: "50ms late"},
		"late beside a slow server":         {late: 50 * ms, latency: time.Second},
		"late by a scheduler's tick":        {late: 4 * ms, latency: 5 * ms},
		"out of files":                      {tally: engine.Tally{Links: engine.Links{LocalLimit: "no files are left"}}, want: "no files are left"},
	} {
		var out result.Trial
		c.tally.Lateness.Record(c.late)
		out.Histograms.Latency.Record(c.latency)
		(&audit{trial: &out, total: &c.tally, cores: generate.Cores{Workers: 1}}).warn(nil, nil)
		if warned := out.Warned(result.GeneratorSaturated); warned != (c.want != "") || warned && !strings.Contains(out.Warnings[0].Message, c.want) {
			t.Errorf("%s: got %v, want %q", name, out.Warnings, c.want)
		}
	}
}

func TestOnePauseVoidsATrialButNotASoak(t *testing.T) {
	for window, whole := range map[time.Duration]bool{10 * time.Second: false, time.Hour: true} {
		out := result.Trial{Generator: result.Generator{PausedS: 1}}
		(&audit{trial: &out, total: &engine.Tally{Window: window, Elapsed: window}, cores: generate.Cores{Workers: 1}}).warn(nil, nil)
		if out.Whole() != whole {
			t.Errorf("in %v: got %v", window, out.Warnings)
		}
	}
}
