package digest

import (
	"slices"

	"rpclab/internal/metric"
	"rpclab/result"
)

// minBlocked is the share of all latency for which flow control must hold requests back to be worth a table.
const minBlocked = 0.01

// connectionTable is empty unless some target kept opening connections, or was held back by flow control.
func connectionTable(list []Rounds) Table {
	list = Filter(list, Rounds.ran)
	if !slices.ContainsFunc(list, Rounds.connectionsMatter) {
		return Table{}
	}
	columns := []column[Rounds]{
		targetColumn,
		col("connections a trial", func(r Rounds) Cell { return count(r.Total.Connections.Opened / int64(len(r.Trials))) }),
	}
	for _, m := range metric.ShownIn(metric.ConnectionTable) {
		columns = append(columns, metricColumn(m).unlessAll(Share.of(0)))
	}
	return tabulate(list, append(columns,
		words("ALPN", func(r Rounds) string { return result.OrZero(r.Trials[0].Network).Negotiated }),
		col("stream limit", func(r Rounds) Cell { return Count.positive(float64(r.Trials[0].Connections.StreamLimit)) }),
		col("flow control wait/req", func(r Rounds) Cell {
			return Seconds.positive(r.Total.Connections.BlockedS / float64(max(r.Total.Requests.Sent, 1)))
		}),
	)...)
}

// connectionsMatter does not count the waits of streams, which flow control is meant to pace.
func (r Rounds) connectionsMatter() bool {
	blocked := r.Total.Stream == nil && r.Total.Connections.BlockedS > minBlocked*r.Total.Histograms.Latency.Sum()
	return blocked || slices.ContainsFunc(r.Trials, (*result.Trial).Reconnects)
}
