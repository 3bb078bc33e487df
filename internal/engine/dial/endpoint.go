// Package dial opens connections to a target, evenly over its addresses, and says plainly why one
// could not be opened. A name is resolved ahead of time, so that no look-up is in a call's latency.
package dial

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"rpclab/internal/base/remedy"
)

// Config describes where a target is.
type Config struct {
	// Hosts are each "host:port" or "unix:PATH".
	Hosts []string
	// Scheme is the target URL's, for suggesting its twin with or without TLS.
	Scheme string
	// Wording is for the advice in errors.
	Wording remedy.Wording
	// TLS is nil for clear text. If it offers "h2", the server must accept that.
	TLS *tls.Config
	// OptionalALPN also takes a server that ignores ALPN to speak what TLS offers.
	OptionalALPN bool
	// Datagrams asks QUIC for those, and for the other extensions that a session in HTTP/3 needs.
	Datagrams bool
	// Timeout bounds connecting to one address, with its handshake.
	Timeout time.Duration
	// Sources are the addresses of this machine that TCP connections come from, in turn. By default the system chooses.
	Sources []netip.Addr
	// Lookup resolves a name. By default the system's resolver does.
	Lookup func(ctx context.Context, host string) ([]netip.Addr, error)
	// Connect, if set, stands in for the system's sockets. Its connections can be of any kind, such as in memory.
	Connect func(ctx context.Context, address string) (net.Conn, error)
}

// Endpoint is a target's addresses. It is safe for concurrent use.
type Endpoint struct {
	Config
	trust trust

	mu        sync.Mutex
	addresses []*address
	turn      int
	security  string
	loopback  loopbackSources
}

type address struct {
	network, name string
	// spare marks localhost's second family, which is the same server if it is one at all.
	spare bool
	ip    netip.Addr // not valid for a Unix socket
	port  uint16

	dials    int
	open     int
	lastTurn int
	reached  bool      // by any attempt so far
	gone     bool      // from the name's addresses
	failure  error     // of the latest attempt
	retryAt  time.Time // until then others are preferred
}

// Resolve looks up the hosts.
func Resolve(ctx context.Context, config Config) (*Endpoint, error) {
	if config.Lookup == nil {
		config.Lookup = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	e := &Endpoint{Config: config}
	return e, e.Refresh(ctx)
}

// Refresh looks up the hosts again. After an error the earlier addresses stay.
func (e *Endpoint) Refresh(ctx context.Context) error {
	var found []*address
	for _, host := range e.Hosts {
		addresses, err := e.resolve(ctx, host)
		if err == nil && e.Sources != nil {
			addresses, err = e.withSource(host, addresses)
		}
		if err != nil {
			return err
		}
		found = append(found, addresses...)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	known := map[string]*address{}
	for _, a := range e.addresses {
		known[a.name] = a
		a.gone = true
	}
	e.addresses = nil
	for _, a := range found {
		if earlier := known[a.name]; earlier != nil {
			a = earlier
		}
		known[a.name] = a
		a.gone = false
		if !slices.Contains(e.addresses, a) {
			e.addresses = append(e.addresses, a)
		}
	}
	return nil
}

func (e *Endpoint) resolve(ctx context.Context, hostPort string) ([]*address, error) {
	if path, ok := strings.CutPrefix(hostPort, "unix:"); ok {
		return []*address{{network: "unix", name: path}}, nil
	}
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	number, err := net.DefaultResolver.LookupPort(ctx, "tcp", port)
	if err != nil {
		return nil, err
	}
	at := func(ip string) *address {
		return &address{network: "tcp", name: net.JoinHostPort(ip, port), ip: netip.MustParseAddr(ip).Unmap(), port: uint16(number)}
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return []*address{at(host)}, nil
	}
	if strings.EqualFold(host, "localhost") { // always loopback (RFC 6761), whichever family the hosts file lists
		second := at("::1")
		second.spare = true
		return []*address{at("127.0.0.1"), second}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	ips, err := e.Lookup(ctx, host)
	if err != nil || len(ips) == 0 {
		return nil, fmt.Errorf("cannot resolve %s: %w", host, lookupFailure(err))
	}
	var addresses []*address
	for _, ip := range ips {
		addresses = append(addresses, at(ip.Unmap().String()))
	}
	return addresses, nil
}

// Count returns the number of addresses that share the load.
func (e *Endpoint) Count() (n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, a := range e.addresses {
		if !a.spare {
			n++
		}
	}
	return n
}

// Skip carries on as if n connections had been opened, in the order of the addresses' names. Processes
// that each skip those of the ones before them then spread their connections as evenly as one would.
func (e *Endpoint) Skip(n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	order := slices.DeleteFunc(slices.Clone(e.addresses), func(a *address) bool { return a.spare })
	slices.SortFunc(order, func(a, b *address) int { return strings.Compare(a.name, b.name) })
	for i := range order {
		e.turn++
		order[(n+i)%len(order)].lastTurn = e.turn
	}
}

// Security names the TLS version of the latest connection, or is empty in clear text.
func (e *Endpoint) Security() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.security
}

// Unreachable returns why each address that should share the load failed its latest attempt,
// if others took its share.
func (e *Endpoint) Unreachable() (failures []error) {
	if e.Count() < 2 {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, a := range e.addresses {
		if a.failure != nil && !a.spare {
			failures = append(failures, a.failure)
		}
	}
	return failures
}

// outOfPorts reports whether EADDRNOTAVAIL from that address means so. A machine without IPv6 gives it too.
func (e *Endpoint) outOfPorts(name string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return !strings.HasPrefix(name, "[") || slices.ContainsFunc(e.addresses, func(a *address) bool { return a.name == name && a.reached })
}

// claim takes a place on the best address that has not been tried, or returns nil.
func (e *Endpoint) claim(tried []*address) *address {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	rank := func(a *address) [3]int {
		class := 0
		if now.Before(a.retryAt) {
			class = 2
		} else if a.spare {
			class = 1
		}
		return [...]int{class, a.open, a.lastTurn}
	}
	var best *address
	var bestRank [3]int
	for _, a := range e.addresses {
		if r := rank(a); !slices.Contains(tried, a) && (best == nil || slices.Compare(r[:], bestRank[:]) < 0) {
			best, bestRank = a, r
		}
	}
	if best != nil {
		e.turn++
		best.open++
		best.lastTurn = e.turn
	}
	return best
}
