package catalog

import (
	"context"
	"net"
	"net/http"
	"net/rpc"
	"reflect"
	"strings"
	"time"

	"rpclab/internal/servers/handler"
)

func netRPC() Stack {
	return Stack{
		Name:        "netrpc",
		Description: "gob over TCP (net/rpc)",
		serve: overTCP(func(l net.Listener, work *handler.Work) error {
			s := rpcServer(work)
			for { // s.Accept would log its error, and not return it
				conn, err := l.Accept()
				if err != nil {
					return err
				}
				go s.ServeConn(conn)
			}
		}),
		request: rpcRequest("netrpc"),
	}
}

func netRPCHTTP() Stack {
	return Stack{
		Name:        "netrpc-http",
		Description: "gob over a connection that HTTP opens (net/rpc)",
		serve: overHTTP(func(work *handler.Work) http.Handler {
			mux := http.NewServeMux()
			mux.Handle(rpc.DefaultRPCPath, rpcServer(work))
			return mux
		}),
		request: rpcRequest("netrpc+http"),
	}
}

func rpcServer(work *handler.Work) *rpc.Server {
	s := rpc.NewServer()
	if err := s.RegisterName("Stack", rpcService{work}); err != nil {
		panic(err) // rpcService has lost its methods
	}
	return s
}

// rpcService never learns that a client has left: net/rpc gives a call no context.
type rpcService struct{ work *handler.Work }

func (v rpcService) Echo(request, response *handler.EchoMessage) error {
	if err := v.work.Do(context.Background()); err != nil {
		return err
	}
	response.Message = handler.Echo(request.Message)
	return nil
}

func (v rpcService) Record(record *handler.Record, response *handler.RecordReply) error {
	if err := v.work.Do(context.Background()); err != nil {
		return err
	}
	response.Record, response.Checksum = record, handler.Read(record)
	return nil
}

func rpcRequest(scheme string) requester {
	return func(address, call string, message handler.Plain) Request {
		return Request{
			URL:  scheme + "://" + address + "/Stack." + methods[call],
			Data: jsonText(message),
			Keys: map[string]string{
				"arg-type":   typeExpression(reflect.TypeOf(message)),
				"reply-type": typeExpression(reflect.TypeOf(message.Answer())),
			},
		}
	}
}

// typeExpression spells a type without its package's names, and without pointers, which gob ignores.
func typeExpression(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return typeExpression(t.Elem())
	case kind == reflect.Slice:
		return "[]" + typeExpression(t.Elem())
	case kind == reflect.Struct && t != reflect.TypeFor[time.Time]():
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name+" "+typeExpression(field.Type))
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	}
	return t.String()
}
