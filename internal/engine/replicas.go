package engine

import (
	"bytes"
	"slices"
)

// ReplicaTag begins the Server-Timing field in which a proxy gives the port of the server that a call went to.
const ReplicaTag = "rpclab-copy-"

// countReplica takes the proxy's field out of a call's timing, and counts the call for that replica.
func (r *run) countReplica(c *call, ok bool) {
	start := bytes.LastIndex(c.Timing, []byte(ReplicaTag))
	if start < 0 {
		return
	}
	port, _, _ := bytes.Cut(c.Timing[start+len(ReplicaTag):], []byte("\n"))
	i, known := r.Replicas[string(port)]
	c.Timing = slices.Delete(c.Timing, start, start+len(ReplicaTag)+len(port)+1)
	switch {
	case !known:
	case ok:
		r.tally.Proxy.Replicas[i].OK++
	default:
		r.tally.Proxy.Replicas[i].Failed++
	}
}
