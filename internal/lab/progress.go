package lab

import (
	"context"
	"fmt"
	"time"

	"rpclab/internal/base/periodic"
	"rpclab/internal/engine"
	"rpclab/internal/engine/pace"
	"rpclab/result"
)

// Progress is the state of a run.
type Progress struct {
	Target        string
	Variant       result.Variant
	Role          result.Role
	Trial, Trials int // from 1; a search does not know how many it will take
	// Step is what is being done, such as "building", or is empty while measuring.
	Step     string
	Elapsed  time.Duration
	Done     float64 // of this step, from 0 to 1
	Requests result.Requests
	RPS      float64
	P50, P99 time.Duration
}

func (l *Lab) report(p Progress) {
	if l.Progress != nil {
		l.Progress(p)
	}
}

func (l *Lab) note(format string, args ...any) {
	if l.Note != nil {
		l.Note(fmt.Sprintf(format, args...))
	}
}

func (t *trial) progress(step string) Progress {
	return Progress{Target: t.variant().String(), Variant: t.variant(), Role: t.role, Trial: t.number, Trials: t.total, Step: step}
}

const progressPeriod = 250 * time.Millisecond

// keepReporting reports how things stand, if anyone listens, until stop is called.
func (l *Lab) keepReporting(now func() Progress) (stop func()) {
	if l.Progress == nil {
		return func() {}
	}
	return periodic.Start(context.Background(), progressPeriod, func() { l.Progress(now()) })
}

// progressOf returns what fills in p for the loads on a timeline.
func progressOf(p Progress, timeline *engine.Timeline, loads []engine.Load) func() Progress {
	var length time.Duration
	var requests int64
	for _, load := range loads {
		length = max(length, load.Shape.Length())
		requests = requests + pace.Part(load.Requests, load.Share)
	}
	return func() Progress {
		glance := timeline.Progress()
		p.Elapsed = timeline.Elapsed()
		p.Requests = glance.Requests
		p.RPS = glance.RPS
		p.P50 = glance.P50
		p.P99 = glance.P99
		p.Done = float64(p.Elapsed) / float64(length)
		if requests > 0 {
			p.Done = max(p.Done, float64(p.Requests.Due())/float64(requests))
		}
		p.Done = min(p.Done, 1)
		return p
	}
}
