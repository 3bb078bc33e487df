package dial

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"

	"rpclab/internal/base/remedy"
	"rpclab/result"
)

// windowsRefused is WSAECONNREFUSED, which syscall.ECONNREFUSED does not match.
const windowsRefused = syscall.Errno(10061)

var errNoHTTP2 = errors.New("no application protocol")

// Error is why a connection could not be opened. Its text holds no local port, so it can be counted.
type Error struct {
	Status string
	// Local is true when this machine ran out of files or ports, and the server is not to blame.
	Local    bool
	text     string
	answered bool
}

func (e *Error) Error() string { return e.text }

// ErrOvertaken is for a connection whose time had passed before the generator got to it.
var ErrOvertaken = local("rpclab was too busy to begin them within the connect-timeout: lower --connect-rate")

func local(text string) *Error { return &Error{Status: result.StatusConnect, Local: true, text: text} }

func tlsError(format string, args ...any) *Error { return newError(result.StatusTLS, format, args...) }

func newError(status, format string, args ...any) *Error {
	return &Error{Status: status, text: fmt.Sprintf(format, args...), answered: status == result.StatusTLS}
}

// ConnectError explains an error from connecting to an address.
func (e *Endpoint) ConnectError(address string, err error) *Error {
	switch {
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return local("rpclab ran out of open files: raise the limit (ulimit -n), give more --processes, or use fewer connections")
	case errors.Is(err, syscall.EADDRNOTAVAIL) && e.outOfPorts(address), errors.Is(err, syscall.EADDRINUSE):
		return local("rpclab ran out of local ports: reuse connections, give more of --source-address, " +
			"or widen net.ipv4.ip_local_port_range")
	case errors.Is(err, syscall.ENOBUFS), errors.Is(err, syscall.ENOMEM), errors.Is(err, syscall.ENOSPC): // the last is epoll's
		return local("this machine's kernel had no room for another socket of rpclab's: use fewer connections, or more machines")
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, windowsRefused):
		return newError(result.StatusRefused, "connection refused: nothing is listening on %s", address)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return newError(result.StatusConnect, "cannot connect to %s: no answer in %v", address, e.Timeout)
	}
	return newError(result.StatusConnect, "cannot connect to %s: %v", address, withoutAddresses(err))
}

func (e *Endpoint) handshakeError(address string, err error) *Error {
	usePlain := cmp.Or(e.Wording[remedy.UseClearText], "use "+strings.TrimSuffix(e.Scheme, "s")+"://")
	skipVerify := e.Wording.Of(remedy.SkipVerify)
	var record tls.RecordHeaderError
	var name x509.HostnameError
	var unverified *tls.CertificateVerificationError
	switch {
	case errors.As(err, &record):
		return tlsError("%s does not speak TLS: %s", address, usePlain)
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return tlsError("%s closed the connection during the TLS handshake: if it does not speak TLS, %s", address, usePlain)
	case errors.Is(err, context.DeadlineExceeded):
		return tlsError("%s did not finish the TLS handshake in %v: if it does not speak TLS, %s", address, e.Timeout, usePlain)
	case errors.As(err, &name):
		return tlsError("%s has the wrong certificate (%v): give %s, or %s", address, name, e.Wording.Of(remedy.ServerName), skipVerify)
	case errors.As(err, &unverified):
		return tlsError("%s has a certificate that cannot be verified (%v): give %s, or %s",
			address, unverified.Err, e.Wording.Of(remedy.CACert), skipVerify)
	case strings.HasSuffix(err.Error(), errNoHTTP2.Error()) && len(e.TLS.NextProtos) > 0: // ours, or the server's alert
		version := map[string]string{"h2": "HTTP/2", "http/1.1": "HTTP/1.1", "h3": "HTTP/3"}[e.TLS.NextProtos[0]]
		return tlsError("%s does not offer %s in its TLS handshake", address, version)
	case isAlert(err):
		return tlsError("%s refused the TLS handshake (%v): it may want %s",
			address, withoutAddresses(err), e.Wording.Of(remedy.ClientCert))
	}
	return tlsError("the TLS handshake with %s failed: %v", address, withoutAddresses(err))
}

// isAlert reports whether the peer sent a TLS alert, for which crypto/tls exports no type.
func isAlert(err error) bool {
	var op *net.OpError
	return errors.As(err, &op) && op.Op == "remote error"
}

func withoutAddresses(err error) error {
	var op *net.OpError
	if errors.As(err, &op) {
		return op.Err
	}
	return err
}

func lookupFailure(err error) error {
	var dns *net.DNSError
	if errors.As(err, &dns) {
		return errors.New(dns.Err)
	}
	if err == nil {
		return errors.New("it has no address")
	}
	return err
}
