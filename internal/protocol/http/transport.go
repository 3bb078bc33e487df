package http

import (
	"cmp"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
	"rpclab/internal/wire/h1"
	"rpclab/internal/wire/h2"
	"rpclab/internal/wire/h3"
)

// Transport is a version of HTTP. Every protocol that HTTP carries finds its own here.
type Transport struct {
	Name, ALPN string
	// Shared is true where a connection carries many calls at once, each open in both directions.
	Shared    bool
	NewWorker func(h2.Options, func() wire.Exchange) protocol.Worker
}

var transports = map[string]Transport{
	"1.1": {Name: "HTTP/1.1", ALPN: "http/1.1", NewWorker: func(_ h2.Options, newExchange func() wire.Exchange) protocol.Worker {
		return h1.NewWorker(newExchange)
	}},
	"2": {Name: "HTTP/2", ALPN: "h2", Shared: true, NewWorker: h2.NewWorker},
	"3": {Name: "HTTP/3", ALPN: h3.ALPN, Shared: true, NewWorker: func(_ h2.Options, newExchange func() wire.Exchange) protocol.Worker {
		return h3.NewWorker(newExchange)
	}},
}

// FindTransport returns the transport for a value of the key http. With none it is HTTP/1.1.
func FindTransport(version string) Transport { return transports[cmp.Or(version, "1.1")] }
