package http

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"rpclab/internal/engine/dial"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
)

// maxOrigins bounds the other servers that a group's redirects may lead to, as each keeps connections.
const maxOrigins = 100

// origin is a URL's scheme, host and port, in one spelling (RFC 9110, section 4.3.1).
type origin struct{ scheme, host, port string }

func originOf(scheme, authority string) origin {
	parts, port := url.URL{Host: authority}, "80"
	if scheme == "https" {
		port = "443"
	}
	return origin{scheme, strings.ToLower(parts.Hostname()), cmp.Or(parts.Port(), port)}
}

// Origins are the servers that a group's redirects lead to. All workers share them.
type Origins struct {
	setup *driver.Setup
	// tls trusts what the user does, and has neither the target's name nor a client certificate.
	tls *tls.Config

	mu    sync.Mutex
	known map[origin]*dial.Origin
}

// NewOrigins returns nil if none of the group's calls follows redirects.
func NewOrigins(setup *driver.Setup) (*Origins, error) {
	if !slices.ContainsFunc(setup.Calls, func(call spec.Call) bool { return call.FollowRedirects }) {
		return nil, nil
	}
	config, err := dial.TLS{CACert: setup.CACert, SkipVerify: setup.SkipVerify, Resume: setup.ResumeTLS}.Config(setup.ALPN())
	if err != nil {
		return nil, &spec.Error{Err: err}
	}
	return &Origins{setup: setup, tls: config, known: map[origin]*dial.Origin{}}, nil
}

// namesOfTarget returns the target's origin by its Host header, and by its URL.
func (o *Origins) namesOfTarget(head *wire.Head) [2]origin {
	return [2]origin{originOf(head.Scheme, head.Authority), originOf(head.Scheme, o.setup.Authority)}
}

// isTarget reports whether a URL has the origin of the call that began with head.
func (o *Origins) isTarget(head *wire.Head, u *url.URL) bool {
	names := o.namesOfTarget(head)
	return slices.Contains(names[:], originOf(u.Scheme, u.Host))
}

// find returns the server of a URL that is not the target's.
func (o *Origins) find(head *wire.Head, u *url.URL) (*dial.Origin, error) {
	wanted := originOf(u.Scheme, u.Host)
	o.mu.Lock()
	defer o.mu.Unlock()
	if server := o.known[wanted]; server != nil {
		return server, nil
	}
	if len(o.known) == maxOrigins {
		return nil, fmt.Errorf("redirects have led to rpclab's limit of %d other servers", maxOrigins)
	}
	var config *tls.Config
	if wanted.scheme == "https" {
		config = o.tls.Clone()
		config.ServerName = wanted.host
	} else if o.setup.OverQUIC() {
		return nil, errors.New("HTTP/3 always has TLS")
	}
	var server *dial.Origin
	if names := o.namesOfTarget(head); wanted.host == names[0].host || wanted.host == names[1].host {
		server = o.setup.Endpoint.OtherPort(wanted.port, config)
	} else {
		server = o.setup.Endpoint.Origin(wanted.host, wanted.port, config)
	}
	if server == nil {
		return nil, errors.New("the target is a Unix socket, which has no other port")
	}
	o.known[wanted] = server
	return server, nil
}
