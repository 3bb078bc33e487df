package threshold

import "rpclab/internal/result"

// pausePrefix comes before the percentile of a metric of the server's collections.
const pausePrefix = "gc_pause_"

func gcPauses(q float64) func(*result.Trial) reading {
	return func(t *result.Trial) reading {
		h := t.GCPauseTimes()
		if h == nil {
			return missing("no collection's pause was seen; only a Go server's pprof address gives each")
		}
		return timed(h.Quantile(q), h, q)
	}
}
