package engine

import (
	"bytes"
	"slices"
)

// CopyTag begins the Server-Timing field in which a proxy gives the port of the server that a call went to.
const CopyTag = "rpclab-copy-"

// CopyCounts are the calls that went to one copy of a server.
type CopyCounts struct{ OK, Failed int64 }

// countCopy takes the proxy's field out of a call's timing, and counts the call for that copy.
func (r *run) countCopy(c *call, ok bool) {
	start := bytes.LastIndex(c.Timing, []byte(CopyTag))
	if start < 0 {
		return
	}
	port, _, _ := bytes.Cut(c.Timing[start+len(CopyTag):], []byte("\n"))
	i, known := r.Copies[string(port)]
	c.Timing = slices.Delete(c.Timing, start, start+len(CopyTag)+len(port)+1)
	if known && ok {
		r.tally.Copies.of(i).OK++
	} else if known {
		r.tally.Copies.of(i).Failed++
	}
}

// Copies has the counts of each copy, as far as the last that got a call.
type Copies []CopyCounts

func (c *Copies) of(i int) *CopyCounts {
	for len(*c) <= i {
		*c = append(*c, CopyCounts{})
	}
	return &(*c)[i]
}

// Add adds the counts of another worker or shard.
func (c *Copies) Add(more Copies) {
	for i, counts := range more {
		c.of(i).OK += counts.OK
		c.of(i).Failed += counts.Failed
	}
}
