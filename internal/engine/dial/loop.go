package dial

import (
	"net/netip"

	"rpclab/internal/engine/netloop"
)

// DialsOn reports whether DialOn can open the connections. A TLS handshake is left to Dial and a goroutine,
// as its arithmetic would keep the loop from timing other calls.
func (e *Endpoint) DialsOn(loop *netloop.Loop) bool { return e.TLS == nil && loop.CanConnect() }

// DialOn does as Dial, on the loop's own goroutine. The loop calls done later, unless it has closed.
func (e *Endpoint) DialOn(loop *netloop.Loop, done func(*Link, error)) {
	d := &loopDial{attempts{endpoint: e}, loop, done}
	d.begin()
}

type loopDial struct {
	attempts
	loop *netloop.Loop
	done func(*Link, error)
}

func (d *loopDial) begin() {
	if !d.next() {
		d.loop.Post(func() { d.done(nil, d.report) })
		return
	}
	a := d.link.address
	to := netloop.Destination{To: netip.AddrPortFrom(a.ip, a.port), Crowded: d.endpoint.crowded(), Timeout: d.endpoint.Timeout}
	if !a.ip.IsValid() {
		to.Path = a.name
	}
	err := d.endpoint.fromSource(a, func(source netip.Addr) error {
		to.From = source
		return d.loop.Connect(to, d)
	})
	if err != nil {
		d.NotConnected(err)
	}
}

func (d *loopDial) Connected(socket *netloop.Socket, local netip.AddrPort) {
	link := d.link
	link.Socket = socket
	link.local = local
	link.Connect = max(d.loop.Now-d.began, 1)
	link.noteReached(0)
	d.done(link, nil)
}

func (d *loopDial) NotConnected(cause error) {
	if d.fail(d.endpoint.ConnectError(d.link.Address(), cause), false) {
		d.begin()
	} else {
		d.loop.Post(func() { d.done(nil, d.report) })
	}
}
