// Package webtransport load-tests WebTransport servers. webtransport-go opens and watches the sessions.
//
// Opening a session is part of opening a connection, and calls share it. A call is one
// bidirectional stream. WebTransport has no messages of its own, so a line is taken for one.
package webtransport

import (
	"context"
	"errors"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/socket"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
	"rpclab/internal/wire/blocking"
)

// Driver is the protocol.
var Driver = driver.Register(driver.Driver{
	Protocol: &spec.Protocol{
		Name:        "webtransport",
		Title:       "WebTransport",
		Description: "WebTransport, as request and response or held open",
		Schemes:     []spec.Scheme{{Name: "webtransport", Port: "443", TLS: true, Transport: spec.HTTP3Session}},
		Abilities:   spec.BinaryData | spec.ServerStreams | spec.ClientStreams | spec.Multiplexing,
	},
	Prepare: prepare,
})

type client struct {
	setup             *driver.Setup
	kinds             []*kind
	handshakeTemplate *driver.Template
}

// kind is one of the group's calls, prepared.
type kind struct {
	*driver.Template
	streams bool
	body    []byte // as sent, if constant
}

func (k *kind) flow() protocol.Flow {
	return protocol.Flow{ClientStreams: k.streams, ServerStreams: k.streams, Messages: 1}
}

func prepare(_ context.Context, setup *driver.Setup) (_ protocol.Client, err error) {
	if setup.Endpoint != nil { // a check has none
		setup.Endpoint.Datagrams = true
	}
	c := &client{setup: setup}
	if c.kinds, err = driver.PrepareEach(setup, c.newKind); err != nil {
		return nil, err
	}
	c.handshakeTemplate, err = socket.CompileHandshake(setup, func(call *spec.Call) string { return call.Path })
	return c, err
}

func (c *client) newKind(call spec.Call) (k *kind, err error) {
	k = &kind{streams: call.Hold > 0 || call.Messages > 0}
	err = socket.Expect(&call, func(string) string { return "; WebTransport has only OK" })
	switch {
	case err != nil:
		return nil, err
	case call.Data == nil:
		return nil, errors.New("there is no message: give data to send")
	case k.streams && call.Binary:
		return nil, errors.New("a held stream's messages are lines, so its data must be text")
	}
	if err := driver.AdmitStream(&call, k.flow()); err != nil {
		return nil, err
	}
	call.Header = nil
	if k.Template, err = c.setup.Compile(&call, driver.Shape{Path: "/", Body: socket.BodyKind(&call)}); err != nil {
		return nil, err
	}
	_, body, err := k.Preview()
	if err == nil {
		body, err = k.frame(body)
	}
	if _, constant := k.Body.Constant(); constant {
		k.body = body
	}
	return k, err
}

func (c *client) Traits() protocol.Traits {
	traits := c.setup.Traits("WebTransport")
	traits.OKStatus = socket.OK
	for i, k := range c.kinds {
		traits.Flows[i] = k.flow()
	}
	return traits
}

func (c *client) NewWorker() protocol.Worker {
	builders := driver.NewBuilders(c.kinds)
	newExchange := func() wire.Exchange { return &exchange{client: c, builders: builders} }
	return blocking.NewWorker(sessions{c.handshakeTemplate.NewBuilder()}, newExchange)
}
