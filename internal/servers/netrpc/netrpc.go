// Package netrpc serves the stacks on net/rpc.
package netrpc

import (
	"context"
	"net"
	"net/http"
	"net/rpc"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/transport"
)

// OverTCP speaks gob from the first byte.
func OverTCP(ctx context.Context, o *transport.Options) error {
	s := newServer(o.Work)
	return o.TCP(ctx, func(l net.Listener) error {
		for { // s.Accept would log its error, and not return it
			conn, err := l.Accept()
			if err != nil {
				return err
			}
			go s.ServeConn(conn)
		}
	})
}

// OverHTTP speaks gob after a CONNECT.
func OverHTTP(ctx context.Context, o *transport.Options) error {
	mux := http.NewServeMux()
	mux.Handle(rpc.DefaultRPCPath, newServer(o.Work))
	return o.HTTP(ctx, mux)
}

func newServer(work *handler.Work) *rpc.Server {
	s := rpc.NewServer()
	if err := s.RegisterName("Stack", service{work}); err != nil {
		panic(err) // service has lost its methods
	}
	return s
}

// service never learns that a client has left: net/rpc gives a call no context.
type service struct{ work *handler.Work }

func (v service) Echo(request, response *api.EchoMessage) error {
	if err := v.work.Do(context.Background()); err != nil {
		return err
	}
	response.Message = request.Message
	return nil
}

func (v service) Record(record *api.Record, response *api.RecordReply) error {
	if err := v.work.Do(context.Background()); err != nil {
		return err
	}
	*response = api.RecordReply{Record: record, Checksum: api.Read(record)}
	return nil
}
