package threshold

import "rpclab/result"

func resumed(t *result.Trial) reading {
	if t.Connections.Opened == 0 {
		return missing("no connection was opened")
	}
	return measured(100 * float64(t.Connections.Resumed) / float64(t.Connections.Opened))
}

// connectTime is a quantile of the time to connect, TLS included.
func connectTime(q float64) func(*result.Trial) reading {
	return func(t *result.Trial) reading {
		if t.Network == nil || t.Network.ConnectTimes.Count() == 0 {
			return missing("the time to connect was not measured")
		}
		h := &t.Network.ConnectTimes
		return timed(h.Quantile(q), h, q)
	}
}
