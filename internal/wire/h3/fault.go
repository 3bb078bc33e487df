package h3

import (
	"errors"
	"strings"
	"syscall"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
	"rpclab/result"
)

var (
	errGoAway    = protocol.NewFault(result.StatusClosed, "the server is shutting down: it sent GOAWAY")
	errTruncated = protocol.NewFault(result.StatusTruncated, "the stream ended before the whole response")
)

// malformed is a fault of one response, which leaves the connection standing.
func malformed(text string) *protocol.Fault {
	return protocol.NewFault(result.StatusMalformed, "HTTP/3: "+text)
}

// violation is a fault that ends the connection (RFC 9114, section 8).
type violation struct {
	code  http3.ErrCode
	fault *protocol.Fault
}

func violated(code http3.ErrCode, text string) error { return &violation{code, malformed(text)} }

func (v *violation) Error() string { return v.fault.Text }
func (v *violation) Unwrap() error { return v.fault }

// closeOnViolation tells the server if err is one. It waits only for the library's loop to stop.
func closeOnViolation(conn *quic.Conn, err error) {
	if v, ok := errors.AsType[*violation](err); ok {
		_ = conn.CloseWithError(quic.ApplicationErrorCode(v.code), strings.TrimPrefix(v.fault.Text, "HTTP/3: "))
	}
}

// Fault names an error from QUIC or HTTP/3.
func Fault(err error) *protocol.Fault {
	var fault *protocol.Fault
	var reset *quic.StreamError
	var closed *quic.ApplicationError
	var transport *quic.TransportError
	switch {
	case errors.As(err, &fault):
		return fault
	case errors.As(err, &reset) && reset.Remote:
		return protocol.NewFault(result.StatusStreamReset, "the server reset the stream: "+http3.ErrCode(reset.ErrorCode).String())
	case errors.As(err, &closed) && closed.Remote:
		code := http3.ErrCode(closed.ErrorCode)
		coded := code != http3.ErrCodeNoError && code != 0 // some servers give QUIC's own NO_ERROR
		return &protocol.Fault{Status: result.StatusClosed, Text: "the server closed the connection: " + code.String(), Coded: coded}
	// After a GOAWAY, WebTransport's library refuses a session by an error without a type, and closes.
	case closed != nil && http3.ErrCode(closed.ErrorCode) == http3.ErrCodeNoError, strings.HasSuffix(err.Error(), "graceful shutdown"):
		return errGoAway
	case closed != nil && closed.ErrorMessage != "": // by us, for a violation
		return malformed(closed.ErrorMessage)
	case errors.As(err, &transport) && transport.ErrorCode.IsCryptoError():
		return &protocol.Fault{Status: result.StatusTLS, Text: transport.Error(), Sign: protocol.WrongProtocol}
	case errors.As(err, new(*quic.IdleTimeoutError)):
		return protocol.NewFault(result.StatusClosed, "the server fell silent, and the connection timed out")
	case transport != nil, errors.As(err, new(*quic.StatelessResetError)),
		errors.Is(err, quic.ErrTransportClosed), errors.Is(err, syscall.ECONNREFUSED):
		coded := transport != nil && transport.ErrorCode != quic.NoError
		return &protocol.Fault{Status: result.StatusReset, Text: "the server dropped the connection", Coded: coded}
	case strings.Contains(err.Error(), "too large"): // the library has no type for this
		return wire.ErrHeadTooLarge
	}
	text, _, _ := strings.Cut(err.Error(), `"`) // the rest would quote the response
	return malformed(strings.TrimRight(text, ": "))
}
