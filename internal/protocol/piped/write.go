package piped

import "bytes"

const (
	// piece is how much of a large message is buffered at a time.
	piece = 64 << 10
	// small is the size up to which a write is no bulk data. The socket itself bounds a backlog of those.
	small = 256
)

// Write sends p after all that was written before it. It copies what has to wait, and never fails.
func (l *Link) Write(p []byte) (int, error) {
	l.Put(p, false)
	return len(p), nil
}

// Put is Write, but spares the copy if p is constant.
func (l *Link) Put(p []byte, constant bool) {
	if len(l.unsent) == 0 {
		p = l.pour(p)
	}
	if len(p) == 0 {
		return
	}
	if !constant {
		p = bytes.Clone(p)
	}
	l.unsent = append(l.unsent, p)
}

// pour returns what the connection has no room for.
func (l *Link) pour(p []byte) []byte {
	for len(p) > 0 && (len(p) <= small || !l.Conn.Congested()) {
		n := min(len(p), piece)
		_, _ = l.Conn.Write(p[:n])
		p = p[n:]
	}
	return p
}

// Resume sends what had to wait.
func (l *Link) Resume() {
	for len(l.unsent) > 0 {
		if l.unsent[0] = l.pour(l.unsent[0]); len(l.unsent[0]) > 0 {
			return
		}
		l.unsent[0], l.unsent = nil, l.unsent[1:]
	}
}

// Waiting reports whether any write is waiting for Resume.
func (l *Link) Waiting() bool { return len(l.unsent) > 0 }
