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
		r.tally.copy(i).OK++
	} else if known {
		r.tally.copy(i).Failed++
	}
}

func (t *Tally) copy(i int) *CopyCounts {
	for len(t.Copies) <= i {
		t.Copies = append(t.Copies, CopyCounts{})
	}
	return &t.Copies[i]
}

func (t *Tally) mergeCopies(other *Tally) {
	for i, counts := range other.Copies {
		t.copy(i).OK += counts.OK
		t.copy(i).Failed += counts.Failed
	}
}
