package engine

// libraryConn is a connection whose socket is a library's. Its events come as posts.
type libraryConn struct {
	*conn
	sent, received int64 // bytes that have been counted, or belong to the handshake
}

func newLibraryConn(c *conn) *libraryConn {
	l := &libraryConn{conn: c}
	l.sent, l.received = c.link.QUIC.Bytes()
	return l
}

func (l *libraryConn) Library() any { return l.link.QUIC.Conn }

func (l *libraryConn) Post(task func() error) {
	loop := l.w.loop
	loop.Post(func() {
		if l.closed {
			return
		}
		sent, received := l.link.QUIC.Bytes()
		loop.Sent += sent - l.sent
		loop.Received += received - l.received
		l.sent = sent
		l.received = received
		if err := task(); err != nil {
			l.close(err)
		}
		l.w.advance()
	})
}
