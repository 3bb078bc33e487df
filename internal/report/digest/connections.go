package digest

import (
	"cmp"
	"slices"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// minBlocked is the share of all latency for which flow control must hold requests back to be worth a table.
const minBlocked = 0.01

// connectionTable is empty unless some target kept opening connections, or was held back by flow control.
func connectionTable(rows []row) Table {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return len(r.trials) == 0 })
	if !slices.ContainsFunc(rows, func(r row) bool { return r.connectionsMatter() }) {
		return Table{}
	}
	opening := func(q float64) Column[row] {
		return Column[row]{Upper: "to connect", Lower: PercentileName(q), Cell: func(r row) string {
			if r.total.Network == nil {
				return absent
			}
			return Percentile(&r.total.Network.ConnectTimes, q)
		}}
	}
	return Tabulate(rows, []Column[row]{targetName},
		Column[row]{Upper: "connections", Lower: "a trial", Cell: func(r row) string {
			return units.Count(r.total.Connections.Opened / int64(len(r.trials)))
		}},
		opening(0.5), opening(0.99),
		Column[row]{Upper: "TLS", Lower: "resumed", Usual: "0%", Cell: func(r row) string {
			return units.Share(r.total.Connections.Resumed, r.total.Connections.Opened)
		}},
		Column[row]{Lower: "ALPN", Words: true, Cell: func(r row) string { return cmp.Or(result.OrZero(r.trials[0].Network).Negotiated, absent) }},
		Column[row]{Upper: "stream", Lower: "limit", Cell: func(r row) string {
			return positive(float64(r.trials[0].Connections.StreamLimit), func(n float64) string { return units.Count(int64(n)) })
		}},
		Column[row]{Upper: "flow control", Lower: "wait/req", Cell: func(r row) string {
			return positive(r.total.Connections.BlockedS/float64(max(r.total.Requests.Sent, 1)), units.Seconds)
		}},
	)
}

// connectionsMatter does not count the waits of streams, which flow control is meant to pace.
func (s *standing) connectionsMatter() bool {
	blocked := s.total.Stream == nil && s.total.Connections.BlockedS > minBlocked*s.total.Histograms.Latency.Sum()
	return blocked || slices.ContainsFunc(s.trials, (*result.Trial).Reconnects)
}
