package threshold

import "rpclab/result"

func gcPauses(q float64) func(*result.Trial) reading {
	return func(t *result.Trial) reading {
		h := t.GCPauseTimes()
		if h == nil {
			return missing("no collection's pause was seen; only a Go server's pprof address gives each")
		}
		return timed(h.Quantile(q), h, q)
	}
}

// PauseTail returns the share of a server's pauses that can be expected to pass the trial's percentile of them. With
// few collections that is more than the name says: a p99 of nine is their longest, which one pause in ten passes.
// It is false for any other figure.
func (f Figure) PauseTail(t *result.Trial) (float64, bool) {
	q, h := f.metric.quantile, t.GCPauseTimes()
	if !f.metric.has(ofPauses) || q == 1 || h == nil {
		return 0, false
	}
	return 1 - float64(result.Rank(q, h.Count()))/float64(h.Count()+1), true
}
