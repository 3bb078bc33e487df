package generate

import (
	"context"
	"time"

	"rpclab/internal/base/periodic"
	"rpclab/result"
)

const progressPeriod = 250 * time.Millisecond

// Progress is a snapshot of a step under way. While connections are being held, Requests counts those.
type Progress struct {
	Elapsed  time.Duration
	Done     float64 // from 0 to 1
	Requests result.Requests
	// RPS and the percentiles are of the latest calls.
	RPS      float64
	P50, P99 time.Duration
}

// ReportProgress passes snapshots to a listener, which may be nil, until stop is called.
func ReportProgress(listener func(Progress), snapshot func() Progress) (stop func()) {
	if listener == nil {
		return func() {}
	}
	return periodic.Start(context.Background(), progressPeriod, func() { listener(snapshot()) })
}
