package catalog

import (
	"context"
	"errors"
	"net"
	"net/http"

	"github.com/apache/thrift/lib/go/thrift"

	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/idl"
)

// thriftBufferBytes is the buffer of the Thrift tutorial's server.
const thriftBufferBytes = 8192

func thriftBinary() Stack {
	return Stack{
		Name:        "thrift-binary",
		Description: "Thrift's binary protocol over framed TCP (Apache Thrift)",
		serve:       serveThrift,
		request:     thriftRequest("thrift"),
		keys:        map[string]string{"codec": "binary", "framing": "framed"},
	}
}

func thriftHTTPJSON() Stack {
	return Stack{
		Name:        "thrift-http-json",
		Description: "Thrift's JSON protocol over HTTP/1.1 (net/http, Apache Thrift)",
		library:     libraryNetHTTP,
		serve: overHTTP(func(work *handler.Work) http.Handler {
			protocol := thrift.TProtocolFactoryConf(thrift.NewTJSONProtocolFactory(), thriftLimits())
			mux := http.NewServeMux()
			mux.HandleFunc("POST /{$}", thrift.NewThriftHandlerFunc(idl.NewStackProcessor(thriftService{work}), protocol, protocol))
			return mux
		}),
		request: thriftRequest("thrift+http"),
		keys:    map[string]string{"codec": "json"},
	}
}

func thriftRequest(scheme string) requester {
	return func(address, call string, message handler.Plain) Request {
		argument := any(message)
		if record, ok := message.(*handler.Record); ok {
			argument = idl.FromPlain(record)
		}
		return Request{
			URL:    scheme + "://" + address + "/Stack/" + call,
			Data:   jsonText(map[string]any{"request": argument}),
			Thrift: idl.Schema,
		}
	}
}

func thriftLimits() *thrift.TConfiguration {
	return &thrift.TConfiguration{MaxMessageSize: maxRequestBytes, MaxFrameSize: maxRequestBytes, MaxContainerSize: handler.MaxElements}
}

func serveThrift(ctx context.Context, o options) error {
	socket := thrift.NewTServerSocketFromFactoryTimeout(func(net.Addr) (net.Listener, error) { return o.sockets.listen(ctx, o.address) }, nil, 0)
	limits := thriftLimits()
	s := thrift.NewTSimpleServer4(idl.NewStackProcessor(thriftService{o.work}), socket,
		thrift.NewTFramedTransportFactoryConf(thrift.NewTBufferedTransportFactory(thriftBufferBytes), limits),
		thrift.NewTBinaryProtocolFactoryConf(limits))
	// These are the steps of s.Serve, which tells neither its port nor why it stopped.
	s.SetLogContext(ctx)
	if err := s.Listen(); err != nil {
		return err
	}
	defer socket.Close()
	o.ready(socket.Addr().String())
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	return s.AcceptLoop()
}

var errNoArgument = errors.New("the argument request is missing")

type thriftService struct{ work *handler.Work }

func (v thriftService) Echo(ctx context.Context, request *idl.EchoMessage) (*idl.EchoMessage, error) {
	if request == nil {
		return nil, errNoArgument
	}
	if err := v.work.Do(ctx); err != nil {
		return nil, err
	}
	return &idl.EchoMessage{Message: handler.Echo(request.Message)}, nil
}

func (v thriftService) Record(ctx context.Context, record *idl.Record) (*idl.RecordReply, error) {
	if record == nil {
		return nil, errNoArgument
	}
	if err := v.work.Do(ctx); err != nil {
		return nil, err
	}
	return &idl.RecordReply{Record: record, Checksum: int64(handler.Read(record))}, nil
}
