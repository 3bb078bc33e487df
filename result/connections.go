package result

import "cmp"

// A trial reconnects if its reuse is below mostlyReused although it opened more connections than it
// keeps or, where they are opened as needed, more than fewConnections.
const (
	mostlyReused   = 0.99
	fewConnections = 20
)

// Reconnects reports whether opening connections was a part of the load, and not only of its set-up.
func (t *Trial) Reconnects() bool {
	var kept int64
	for _, load := range t.Loads() {
		kept += int64(cmp.Or(load.Connections, max(load.Concurrency, fewConnections)))
	}
	return t.Connections.Opened > kept && t.Connections.Reuse != nil && *t.Connections.Reuse < mostlyReused
}

// Summarize derives the percentiles from the histograms.
func (n *Network) Summarize() {
	n.Connect, n.TLS, n.FirstByte, n.ConnectTime = n.Connects.Summary(), n.Handshakes.Summary(), n.FirstBytes.Summary(), n.ConnectTimes.Summary()
}

// AddConnectTimes adds times to connect.
func (n *Network) AddConnectTimes(more *Histogram) {
	n.ConnectTimes.Merge(more)
	n.ConnectTime = n.ConnectTimes.Summary()
}

// addConnections adds what can be summed of another trial's connections.
func (t *Trial) addConnections(other *Trial) {
	c := &t.Connections
	c.Opened += other.Connections.Opened
	c.Resumed += other.Connections.Resumed
	c.BlockedS += other.Connections.BlockedS
	if other.Network != nil && other.Network.ConnectTimes.Count() > 0 {
		t.Network = cmp.Or(t.Network, &Network{})
		t.Network.AddConnectTimes(&other.Network.ConnectTimes)
	}
}
