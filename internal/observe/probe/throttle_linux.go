package probe

import (
	"fmt"

	"rpclab/internal/observe/cgroup"
	"rpclab/result"
)

// throttle watches every CPU quota over a process. A looser one above the tightest may be the one
// that holds it back, as others share that.
type throttle struct {
	quotas []watchedQuota // the tightest first
	err    error          // why the last reading failed
}

type watchedQuota struct {
	cgroup.Quota
	first, last cgroup.Throttling
	timeSeries  result.TimeSeriesSet
}

// open finds the quotas, in the proc and sys directories under root.
func (t *throttle) open(root string, pid int) {
	quotas, err := cgroup.CPUQuotas(root, pid)
	*t = throttle{err: err}
	for _, q := range quotas {
		first, err := q.Throttling()
		if err != nil {
			*t = throttle{err: err}
			return
		}
		watched := watchedQuota{Quota: q, first: first, last: first}
		watched.timeSeries.Count(result.SeriesThrottled, 0, 0)
		t.quotas = append(t.quotas, watched)
	}
}

func (t *throttle) sample(atS float64) {
	for i := range t.quotas {
		q := &t.quotas[i]
		var now cgroup.Throttling
		now, t.err = q.Throttling()
		if t.err != nil {
			return
		}
		q.last = now
		q.timeSeries.Count(result.SeriesThrottled, atS, (now.Time - q.first.Time).Seconds())
	}
}

// report fills in the quota that throttled the most, or the tightest if none did.
func (t *throttle) report(used *result.Process) error {
	if t.err != nil {
		return fmt.Errorf("cannot tell whether a CPU quota throttled it: %w; "+
			"run rpclab where /sys/fs/cgroup shows the server's cgroup", t.err)
	}
	for _, q := range t.quotas {
		throttledS := (q.last.Time - q.first.Time).Seconds()
		if used.Throttling != nil && throttledS <= used.Throttling.ThrottledS {
			continue
		}
		used.Throttling = &result.Throttling{
			QuotaCores: q.Cores,
			Periods:    q.last.Periods - q.first.Periods,
			Throttled:  q.last.Throttled - q.first.Throttled,
			ThrottledS: throttledS,
		}
		used.TimeSeries[result.SeriesThrottled] = q.timeSeries[result.SeriesThrottled]
	}
	return nil
}
