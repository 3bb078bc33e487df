package http

import (
	"rpclab/internal/protocol"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
	"rpclab/internal/wire/h1"
	"rpclab/internal/wire/h2"
	"rpclab/internal/wire/h3"
)

// NewWorker returns a source of sessions on the group's version of HTTP. Only HTTP/2 takes the options.
func NewWorker(group *spec.Group, options h2.Options, newExchange func() wire.Exchange) protocol.Worker {
	switch group.HTTPVersion() {
	case "2":
		return h2.NewWorker(options, newExchange)
	case "3":
		return h3.NewWorker(newExchange)
	}
	return h1.NewWorker(newExchange)
}
