package engine

import (
	"cmp"

	"rpclab/internal/protocol"
	"rpclab/result"
)

// Links counts a pool's connections.
type Links struct {
	Opened  map[string]int64 // by address
	Resumed int64
	Failed  int64
	// Failure is why the latest attempt failed, and LocalLimit what this machine ran out of.
	Failure, LocalLimit string

	// FirstByte runs from a connection's first request to the start of a response.
	Connect, TLS, FirstByte result.Histogram
	ConnectTime             result.Histogram // Connect and TLS together
	Negotiated              string           // by ALPN
	// Frames counts by protocol.Event, and means something only if HTTP2 is true.
	Frames [protocol.StreamReset + 1]int64
	HTTP2  bool
}

func (l *Links) opened(c *conn) {
	add(&l.Opened, c.link.Address(), 1)
	if c.link.Resumed {
		l.Resumed++
	}
	if took := c.link.Connect; took > 0 {
		l.Connect.Record(took)
	}
	if took := c.link.Handshake; took > 0 {
		l.TLS.Record(took)
	}
	if took := c.link.Connect + c.link.Handshake; took > 0 {
		l.ConnectTime.Record(took)
	}
}

// Merge adds other to l.
func (l *Links) Merge(other *Links) {
	addAll(&l.Opened, other.Opened)
	l.Resumed += other.Resumed
	l.Failed += other.Failed
	l.Failure, l.LocalLimit = cmp.Or(l.Failure, other.Failure), cmp.Or(l.LocalLimit, other.LocalLimit)
	l.Connect.Merge(&other.Connect)
	l.TLS.Merge(&other.TLS)
	l.ConnectTime.Merge(&other.ConnectTime)
	l.FirstByte.Merge(&other.FirstByte)
	l.Negotiated = cmp.Or(l.Negotiated, other.Negotiated)
	l.HTTP2 = l.HTTP2 || other.HTTP2
	for i, n := range other.Frames {
		l.Frames[i] += n
	}
}
