package dial

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"
)

// CheckSources refuses an address that no connection can come from.
func CheckSources(sources []netip.Addr) error {
	for _, source := range sources {
		socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(source, 0)))
		if errors.Is(err, syscall.EADDRNOTAVAIL) {
			return fmt.Errorf("%v is not an address of this machine", source)
		}
		if err != nil {
			return fmt.Errorf("cannot bind %v: %w", source, withoutAddresses(err))
		}
		socket.Close()
	}
	return nil
}

func (a *address) reachableFrom(source netip.Addr) bool {
	return a.ip.IsValid() && source.Is4() == a.ip.Is4()
}

// withSource keeps those of a host's addresses that are of the family of one of Sources.
func (e *Endpoint) withSource(host string, addresses []*address) ([]*address, error) {
	addresses = slices.DeleteFunc(addresses, func(a *address) bool { return !slices.ContainsFunc(e.Sources, a.reachableFrom) })
	if len(addresses) == 0 {
		return nil, fmt.Errorf("no --source-address can reach %s: IPv4 and IPv6 each need one of their own kind", host)
	}
	addresses[0].spare = false
	return addresses, nil
}

// loopbackSources is a run of addresses in 127.0.0.0/8, all of which are this machine's on Linux. Each
// has a range of ports of its own. With none, the system chooses.
type loopbackSources struct{ first, count int }

// nth begins at 127.1.0.1, clear of the addresses that servers listen on.
func (s loopbackSources) nth(n int) netip.Addr {
	const each = 254 // in the last byte
	n = (s.first + n%s.count) % (each << 8)
	return netip.AddrFrom4([4]byte{127, 1, byte(n / each), byte(n%each + 1)})
}

// Expect readies the endpoint for that many connections at once, from all processes on this machine.
//
// Linux tries the even ports of its range first, and once they are taken each connect searches them
// all. So from half the range on, those to a loopback address come from several, each a quarter full.
func (e *Endpoint) Expect(connections int) {
	if ports := loopbackPorts(); ports > 0 && connections > ports/2 {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.loopback.count = 1 + 4*connections/ports
	}
}

// crowded reports whether the connections so far, open or closed, may hold much of the system's usual 28,000 ports.
func (e *Endpoint) crowded() bool {
	const many = 4000
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.turn > many
}

func (e *Endpoint) choosesSource(a *address) bool {
	return e.Sources == nil && a.ip.Is4() && a.ip.IsLoopback()
}

// source returns where the next connection to a comes from, which is not valid if the system is to choose.
func (e *Endpoint) source(a *address) (source netip.Addr, among loopbackSources) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for range e.Sources {
		source = e.Sources[a.dials%len(e.Sources)]
		a.dials++
		if a.reachableFrom(source) {
			return source, among
		}
	}
	if e.choosesSource(a) && e.loopback.count > 0 {
		source = e.loopback.nth(a.dials)
		a.dials++
	}
	return source, e.loopback
}

// leave moves on from loopback sources of which one is full, unless another dial has done so.
func (e *Endpoint) leave(full loopbackSources) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.loopback == full {
		e.loopback = loopbackSources{first: full.first + full.count, count: max(full.count, 1)}
	}
}

// fromSource calls connect with the next source for a, and again with others while those of loopback have no port left.
func (e *Endpoint) fromSource(a *address, connect func(source netip.Addr) error) error {
	const maxMoves = 8 // past addresses that an earlier run has left full
	for moves := 0; ; moves++ {
		source, among := e.source(a)
		err := connect(source)
		if !errors.Is(err, syscall.EADDRNOTAVAIL) || moves == maxMoves || !e.choosesSource(a) || loopbackPorts() == 0 {
			return err
		}
		e.leave(among)
	}
}

func (e *Endpoint) dialFromSource(ctx context.Context, a *address) (conn net.Conn, err error) {
	if e.Connect != nil {
		return e.Connect(ctx, a.name)
	}
	err = e.fromSource(a, func(source netip.Addr) (err error) {
		dialer := net.Dialer{KeepAlive: -1}
		if source.IsValid() {
			dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(source, 0))
		}
		if crowded := e.crowded(); a.ip.IsValid() && (crowded || source.IsValid()) {
			dialer.Control = portOptions(source.IsValid(), crowded)
		}
		conn, err = dialer.DialContext(ctx, a.network, a.name)
		return err
	})
	return conn, err
}
