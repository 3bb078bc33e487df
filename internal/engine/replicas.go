package engine

import (
	"bytes"
	"slices"
)

// ReplicaTag begins the Server-Timing field in which a proxy gives the port of the server that a call went to.
const ReplicaTag = "rpclab-copy-"

// ReplicaCounts are the calls that went to one copy of a server.
type ReplicaCounts struct{ OK, Failed int64 }

// countReplica takes the proxy's field out of a call's timing, and counts the call for that copy.
func (r *run) countReplica(c *call, ok bool) {
	start := bytes.LastIndex(c.Timing, []byte(ReplicaTag))
	if start < 0 {
		return
	}
	port, _, _ := bytes.Cut(c.Timing[start+len(ReplicaTag):], []byte("\n"))
	i, known := r.Replicas[string(port)]
	c.Timing = slices.Delete(c.Timing, start, start+len(ReplicaTag)+len(port)+1)
	if known && ok {
		r.tally.Replicas.of(i).OK++
	} else if known {
		r.tally.Replicas.of(i).Failed++
	}
}

// Replicas has the counts of each copy, as far as the last that got a call.
type Replicas []ReplicaCounts

func (c *Replicas) of(i int) *ReplicaCounts {
	for len(*c) <= i {
		*c = append(*c, ReplicaCounts{})
	}
	return &(*c)[i]
}

// Add adds the counts of another worker or shard.
func (c *Replicas) Add(more Replicas) {
	for i, counts := range more {
		c.of(i).OK += counts.OK
		c.of(i).Failed += counts.Failed
	}
}
