package overload

import (
	"strings"
	"time"

	"rpclab/result"
)

// addOutcomes sorts the calls that fell due in the overload.
func (e *episode) addOutcomes(f *result.Outcomes) {
	calls, h := e.during.Requests, &e.during.Histograms.Latency
	var unanswered, broken int64
	for status, n := range e.during.Statuses {
		switch strings.ReplaceAll(strings.ToLower(status), "_", "") {
		case result.StatusTimeout, "deadlineexceeded", "lost": // gRPC's and MQTT's names for it
			unanswered += n
		case result.StatusClosed, result.StatusReset, result.StatusTruncated:
			broken += n
		}
	}
	// Calls that timed out or went unsent waited longest, so the successes are the histogram's quickest.
	var prompt int64
	usual := e.usual()
	for latency, n := range h.Buckets() {
		if latency <= usual {
			prompt = min(prompt+n, calls.OK)
		}
	}
	f.Due += calls.Due()
	f.Prompt += prompt
	f.Queued += calls.OK - prompt
	f.Rejected += calls.Failed - unanswered - broken
	f.Dropped += broken
	f.Unsent += calls.Unsent
	// A queue that reaches the deadline shows in the successes on its way there. A dropped call leaves no such trace.
	if calls.OK > 0 && h.AtRank(result.Rank(0.99, calls.OK)).Seconds() < e.trial.Load.TimeoutS/2 {
		f.Dropped += unanswered
	} else {
		f.TimedOut += unanswered
	}
}

// usual is the most that a prompt call takes. With no stage before the overload, it goes by the
// first calls to end, which met the shortest queue.
func (e *episode) usual() time.Duration {
	base := &e.before.Histograms.Latency
	for i := 0; base.IsZero() && i < len(e.trial.Series.Intervals); i++ {
		base = &e.trial.Series.Intervals[i].Latency
	}
	return 2*base.Quantile(0.9) + jitter
}

// failing names the commonest way in which calls were lost, if it took a tenth of the excess.
// That comes before queueing, since a server that rejects has usually filled a queue first.
func failing(f result.Outcomes, multiple float64) result.Failing {
	// A ramp's mean may lie under the capacity, and then 1% of the calls stands for that tenth.
	notable := max(int64(float64(f.Due)*max((1-1/multiple)/10, 0.01)), 1)
	switch maximum := max(f.Rejected, f.TimedOut, f.Dropped); {
	case maximum >= notable && maximum == f.Rejected:
		return result.FailsByRejecting
	case maximum >= notable && maximum == f.TimedOut:
		return result.FailsByTimingOut
	case maximum >= notable:
		return result.FailsByDropping
	case f.Unsent >= notable:
		return result.FailsByTimingOut // its queue backed up into the generator's, and reached the deadline there
	case f.Queued >= max(notable, f.Due/10): // a tenth may be an ordinary tail
		return result.FailsByQueueing
	}
	return ""
}
