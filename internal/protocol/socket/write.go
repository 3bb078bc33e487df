package socket

import (
	"bytes"

	"rpclab/internal/protocol"
)

// Write sends p after all that was written before it. It copies what has to wait, and never fails.
func (l *Link) Write(p []byte) (int, error) {
	l.Put(p, false)
	return len(p), nil
}

// Put is Write, but spares the copy if p is constant.
func (l *Link) Put(p []byte, constant bool) {
	if len(l.unsent) == 0 {
		p = l.writeWhatFits(p)
	}
	if len(p) == 0 {
		return
	}
	if !constant {
		p = bytes.Clone(p)
	}
	l.unsent = append(l.unsent, p)
}

// writeWhatFits returns what the connection has no room for.
func (l *Link) writeWhatFits(p []byte) []byte {
	// This much is no bulk data. The socket itself bounds a backlog of such writes.
	const small = 256
	if len(p) > small {
		return protocol.WriteBulk(l.Conn, p)
	}
	_, _ = l.Conn.Write(p)
	return nil
}

// Resume sends what had to wait.
func (l *Link) Resume() {
	for len(l.unsent) > 0 {
		l.unsent[0] = l.writeWhatFits(l.unsent[0])
		if len(l.unsent[0]) > 0 {
			return
		}
		l.unsent[0], l.unsent = nil, l.unsent[1:]
	}
}

// Waiting reports whether any write is waiting for Resume.
func (l *Link) Waiting() bool { return len(l.unsent) > 0 }
