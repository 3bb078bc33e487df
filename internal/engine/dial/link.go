package dial

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"slices"
	"time"

	"rpclab/internal/base/remedy"
	"rpclab/internal/engine/netloop"
	"rpclab/result"
)

// Link is an open connection, and its place among the addresses.
type Link struct {
	// One of these three is set: Socket by DialOn, QUIC where TLS offers "h3", and else Conn, which is a *netloop.Secure under TLS.
	Conn   net.Conn
	Socket *netloop.Socket
	QUIC   *QUIC
	// Resumed is true if the TLS handshake resumed a session.
	Resumed bool
	// Connect and Handshake are how long the two took, or 0 for one that there was not. QUIC has only the second.
	Connect, Handshake time.Duration
	// Negotiated is the protocol that ALPN chose, if any.
	Negotiated string

	endpoint *Endpoint
	address  *address
	local    netip.AddrPort
	released bool
}

// attempts is the search for one connection: at the address with the fewest, or else at any other.
type attempts struct {
	endpoint *Endpoint
	failed   []*address
	report   *Error // the most telling failure so far
	link     *Link  // of the latest
	began    time.Duration
}

// next begins an attempt, or reports false if no address is left.
func (t *attempts) next() bool {
	a := t.endpoint.claim(t.failed)
	t.link = &Link{endpoint: t.endpoint, address: a}
	t.began = netloop.Now()
	return a != nil
}

// fail ends the latest attempt, and reports whether another address could fare better.
func (t *attempts) fail(failure *Error, cancelled bool) bool {
	e, a := t.endpoint, t.link.address
	t.link.Release()
	if failure.Local || cancelled {
		t.report = failure
		return false
	}
	t.failed = append(t.failed, a)
	e.mu.Lock()
	// An address that is slow to fail is tried seldom.
	a.failure = failure
	a.retryAt = time.Now().Add(time.Second + 10*since(t.began))
	e.mu.Unlock()
	// An address that got as far as TLS says more than one where nothing listens.
	if t.report == nil || failure.answered && !t.report.answered || !a.spare && failure.answered == t.report.answered {
		t.report = failure
	}
	return true
}

// Dial connects to the address with the fewest connections, or else to any other. It fails with an *Error.
func (e *Endpoint) Dial(ctx context.Context) (*Link, error) {
	t := attempts{endpoint: e}
	for t.next() {
		failure := t.link.connect(ctx)
		if failure == nil {
			return t.link, nil
		}
		if !t.fail(failure, ctx.Err() != nil) {
			break
		}
	}
	return nil, t.report
}

func (l *Link) connect(ctx context.Context) (failure *Error) {
	e, a := l.endpoint, l.address
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	var state tls.ConnectionState
	if !e.usesQUIC() {
		l.Conn, state, failure = l.dialStream(ctx)
	} else if l.QUIC, failure = e.dialQUIC(ctx, a); failure == nil {
		state = l.QUIC.ConnectionState().TLS
		l.Handshake = l.QUIC.handshake
		l.local = addrPort(l.QUIC.LocalAddr())
	}
	if failure != nil {
		return failure
	}
	l.Resumed = state.DidResume
	l.Negotiated = state.NegotiatedProtocol
	l.noteReached(state.Version)
	return nil
}

func (l *Link) noteReached(tlsVersion uint16) {
	e, a := l.endpoint, l.address
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.TLS != nil {
		e.security = tls.VersionName(tlsVersion)
	}
	a.reached = true
	a.failure = nil
	a.retryAt = time.Time{}
}

func (l *Link) dialStream(ctx context.Context) (_ net.Conn, state tls.ConnectionState, _ *Error) {
	e, a := l.endpoint, l.address
	began := netloop.Now()
	raw, err := e.dialFromSource(ctx, a)
	if err != nil {
		return nil, state, e.ConnectError(a.name, err)
	}
	l.Connect = since(began)
	l.local = addrPort(raw.LocalAddr())
	if e.TLS == nil {
		return raw, state, nil
	}
	secure, err := netloop.Handshake(ctx, raw, e.clientConfig())
	l.Handshake = since(began + l.Connect)
	state = secure.ConnectionState()
	if err == nil && !e.OptionalALPN && slices.Contains(e.TLS.NextProtos, "h2") && state.NegotiatedProtocol != "h2" {
		err = errNoHTTP2
	}
	if err != nil {
		raw.Close()
		return nil, state, e.handshakeError(a.name, err)
	}
	return secure, state, nil
}

// since is never 0, even on a coarse clock.
func since(began time.Duration) time.Duration { return max(netloop.Now()-began, 1) }

// Close closes a connection from Dial that no loop has adopted, and gives up its place.
func (l *Link) Close() {
	l.Release()
	if l.QUIC != nil {
		l.QUIC.Close()
	} else {
		l.Conn.Close()
	}
}

// Address returns where the link leads.
func (l *Link) Address() string { return l.address.name }

// LocalAddress returns where the link comes from, as a server logs it. It is empty for a Unix socket.
func (l *Link) LocalAddress() string {
	if !l.local.IsValid() {
		return ""
	}
	return netip.AddrPortFrom(l.local.Addr().Unmap(), l.local.Port()).String()
}

func addrPort(address net.Addr) netip.AddrPort {
	if ip, ok := address.(interface{ AddrPort() netip.AddrPort }); ok {
		return ip.AddrPort()
	}
	return netip.AddrPort{}
}

// Release gives up the link's place. It does not close the connection, and may be repeated.
func (l *Link) Release() {
	l.endpoint.mu.Lock()
	defer l.endpoint.mu.Unlock()
	if !l.released {
		l.released = true
		l.address.open--
	}
}

// Misplaced reports whether the load would be spread better if this link were replaced.
func (l *Link) Misplaced() bool {
	e := l.endpoint
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	return l.address.gone || slices.ContainsFunc(e.addresses, func(a *address) bool {
		// With fewer links than addresses, they take turns.
		return !a.spare && !now.Before(a.retryAt) && (a.open == 0 || a.open+1 < l.address.open)
	})
}

// probeTimeout bounds SpeaksTLS, which a clear-text server may leave waiting.
const probeTimeout = 2 * time.Second

// SpeaksTLS returns an error that says so if a clear-text target answers a TLS handshake, and
// otherwise nil. It sends no call.
func (e *Endpoint) SpeaksTLS(ctx context.Context) error {
	if e.TLS != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	link, err := e.Dial(ctx)
	if err != nil {
		return nil
	}
	defer link.Close()
	// Only the kind of answer matters, and nothing is sent under this handshake.
	err = tls.Client(link.Conn, &tls.Config{InsecureSkipVerify: true}).HandshakeContext(ctx)
	if err != nil && !isAlert(err) {
		return nil
	}
	return newError(result.StatusTLS, "%s speaks TLS: %s", link.Address(), cmp.Or(e.Wording[remedy.UseTLS], "use "+e.Scheme+"s://"))
}
