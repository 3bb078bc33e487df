package dial

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

// HTTPPing returns HTTP/1.1's nearest thing to a ping (RFC 9110, section 9.3.7). It names no
// resource, and any response will do as an answer.
func HTTPPing(authority string) []byte {
	return []byte("OPTIONS * HTTP/1.1\r\nHost: " + authority + "\r\nConnection: close\r\n\r\n")
}

// PingBeside sends an HTTPPing to the link's address, on a connection of its own, and reports
// whether the server answered before ctx ended. It is for a link that a response occupies.
func (l *Link) PingBeside(ctx context.Context, authority string) bool {
	var conn net.Conn
	conn, err := l.endpoint.dialFromSource(ctx, l.address)
	if err != nil {
		return false
	}
	defer conn.Close()
	if l.endpoint.TLS != nil {
		conn = tls.Client(conn, l.endpoint.TLS)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	if _, err := conn.Write(HTTPPing(authority)); err != nil {
		return false
	}
	n, _ := conn.Read(make([]byte, 4<<10)) // the whole of a short response, or closing would reset the connection
	return n > 0
}

const (
	// reservedStreamType opens a stream that an HTTP/3 server must ignore (RFC 9114, section 6.2.3).
	reservedStreamType = 0x21
	quicPollPeriod     = 5 * time.Millisecond
)

// Ping sends a packet that the server must acknowledge, and reports whether any came back before
// ctx ended. The library neither sends a PING on request nor announces an acknowledgement.
func (q *QUIC) Ping(ctx context.Context) bool {
	_, before := q.Bytes()
	// Where the server allows no such stream, the library's keep-alive is left to draw an answer.
	if stream, err := q.OpenUniStream(); err == nil {
		_, _ = stream.Write([]byte{reservedStreamType})
		stream.Close()
	}
	poll := time.NewTicker(quicPollPeriod)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return false
		case <-q.Context().Done():
			return false
		case <-poll.C:
		}
		if _, received := q.Bytes(); received > before {
			return true
		}
	}
}
