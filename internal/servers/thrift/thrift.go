// Package thrift serves the stacks on Apache Thrift.
package thrift

import (
	"context"
	"errors"
	"net"
	"net/http"

	"github.com/apache/thrift/lib/go/thrift"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/thrift/idl"
	"rpclab/internal/servers/transport"
)

// bufferBytes is the buffer of the Thrift tutorial's server.
const bufferBytes = 8192

func JSON(ctx context.Context, o *transport.Options) error {
	protocol := thrift.TProtocolFactoryConf(thrift.NewTJSONProtocolFactory(), newLimits())
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{$}", thrift.NewThriftHandlerFunc(idl.NewStackProcessor(service{o.Work}), protocol, protocol))
	return o.HTTP(ctx, mux)
}

func newLimits() *thrift.TConfiguration {
	return &thrift.TConfiguration{MaxMessageSize: api.MaxRequestBytes, MaxFrameSize: api.MaxRequestBytes, MaxContainerSize: api.MaxElements}
}

func Binary(ctx context.Context, o *transport.Options) error {
	listen := func(net.Addr) (net.Listener, error) { return o.Config.Socket.Listen(ctx, o.Address) }
	socket := thrift.NewTServerSocketFromFactoryTimeout(listen, nil, 0)
	limits := newLimits()
	s := thrift.NewTSimpleServer4(idl.NewStackProcessor(service{o.Work}), socket,
		thrift.NewTFramedTransportFactoryConf(thrift.NewTBufferedTransportFactory(bufferBytes), limits),
		thrift.NewTBinaryProtocolFactoryConf(limits))
	// These are the steps of s.Serve, which tells neither its port nor why it stopped.
	s.SetLogContext(ctx)
	if err := s.Listen(); err != nil {
		return err
	}
	defer socket.Close()
	o.Ready(socket.Addr().String())
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	return s.AcceptLoop()
}

var errNoArgument = errors.New("the argument request is missing")

type service struct{ work *handler.Work }

func (v service) Echo(ctx context.Context, request *idl.EchoMessage) (*idl.EchoMessage, error) {
	if request == nil {
		return nil, errNoArgument
	}
	if err := v.work.Do(ctx); err != nil {
		return nil, err
	}
	return &idl.EchoMessage{Message: request.Message}, nil
}

func (v service) Record(ctx context.Context, record *idl.Record) (*idl.RecordReply, error) {
	if record == nil {
		return nil, errNoArgument
	}
	if err := v.work.Do(ctx); err != nil {
		return nil, err
	}
	return &idl.RecordReply{Record: record, Checksum: int64(api.Read(record))}, nil
}
