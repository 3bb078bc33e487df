package dial

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	"rpclab/internal/engine/netloop"
	"rpclab/result"
)

// QUIC is a connection whose library owns its socket.
type QUIC struct {
	*quic.Conn
	transport *quic.Transport
	socket    *net.UDPConn
	handshake time.Duration
}

func (e *Endpoint) usesQUIC() bool {
	return e.TLS != nil && len(e.TLS.NextProtos) > 0 && e.TLS.NextProtos[0] == http3.NextProtoH3
}

// dialQUIC gives each connection a socket of its own, as separate clients would have.
func (e *Endpoint) dialQUIC(ctx context.Context, a *address) (*QUIC, *Error) {
	remote, err := net.ResolveUDPAddr("udp", a.name)
	if err != nil || a.network != "tcp" {
		return nil, newError(result.StatusConnect, "cannot connect to %s: QUIC needs a host and a port", a.name)
	}
	q := &QUIC{}
	if q.socket, err = listenFor(remote); err != nil {
		return nil, e.ConnectError(a.name, err)
	}
	q.transport = &quic.Transport{Conn: q.socket}
	config := &quic.Config{
		HandshakeIdleTimeout: e.Timeout, KeepAlivePeriod: 10 * time.Second, // or a slow call would outlast the idle timeout
		EnableDatagrams: e.Datagrams, EnableStreamResetPartialDelivery: e.Datagrams, RequireStreamCreditRelease: e.Datagrams,
	}
	if !e.Datagrams {
		config.MaxIncomingStreams = -1 // in HTTP/3 alone, a server opens no two-way streams
	}
	began := netloop.Now()
	q.Conn, err = q.transport.Dial(ctx, remote, e.clientConfig(), config)
	q.handshake = since(began)
	if err == nil {
		return q, nil
	}
	q.Close()
	var transport *quic.TransportError
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return nil, newError(result.StatusRefused, "connection refused: nothing is listening for QUIC on UDP %s", a.name)
	case errors.As(err, &transport) && transport.ErrorCode.IsCryptoError():
		return nil, e.handshakeError(a.name, err)
	case ctx.Err() != nil, errors.As(err, new(*quic.IdleTimeoutError)), errors.As(err, new(*quic.HandshakeTimeoutError)):
		return nil, newError(result.StatusConnect, "no answer to QUIC from UDP %s in %v: it may not serve HTTP/3", a.name, e.Timeout)
	}
	return nil, e.ConnectError(a.name, err)
}

// Bytes returns how much has crossed the socket.
func (q *QUIC) Bytes() (sent, received int64) {
	stats := q.ConnectionStats()
	return int64(stats.BytesSent), int64(stats.BytesReceived)
}

// Close blocks until the library has let go of the socket.
func (q *QUIC) Close() {
	if q.Conn != nil {
		_ = q.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeNoError), "")
	}
	q.transport.Close()
	q.socket.Close()
}
