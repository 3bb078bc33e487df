package thrift

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
)

const shopDump = "../../payload/thriftschema/testdata/dump/shop.json"

var factories = map[string]thrift.TProtocolFactory{
	"binary":  thrift.NewTBinaryProtocolFactoryConf(nil),
	"compact": thrift.NewTCompactProtocolFactoryConf(nil),
	"json":    thrift.NewTJSONProtocolFactory(),
}

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the library's server logs each connection that a test ends
	m.Run()
}

// shop serves ping and put as generated code does, with nothing of rpclab's. It answers an item
// with one that has the same name and id, unless the name asks for something else.
type shop struct {
	thrift.TProcessor // nil: the servers call only Process
	calls             atomic.Int64
	names             sync.Map
}

// walk reads a struct, and skips the fields for which read returns false.
func walk(in thrift.TProtocol, read func(id int16) (bool, error)) error {
	_, err := in.ReadStructBegin(background)
	for err == nil {
		_, kind, id, failure := in.ReadFieldBegin(background)
		if failure != nil {
			return failure
		}
		if kind == thrift.STOP {
			return in.ReadStructEnd(background)
		}
		var known bool
		known, err = read(id)
		if !known {
			err = in.Skip(background, kind)
		}
		err = errors.Join(err, in.ReadFieldEnd(background))
	}
	return err
}

// record is a struct to write, as ids each followed by its value.
type record []any

func (r record) Write(ctx context.Context, out thrift.TProtocol) error {
	err := out.WriteStructBegin(ctx, "")
	for ; len(r) > 0; r = r[2:] {
		begin := func(kind thrift.TType) error { return out.WriteFieldBegin(ctx, "", kind, int16(r[0].(int))) }
		switch v := r[1].(type) {
		case string:
			err = errors.Join(err, begin(thrift.STRING), out.WriteString(ctx, v))
		case int64:
			err = errors.Join(err, begin(thrift.I64), out.WriteI64(ctx, v))
		case float64:
			err = errors.Join(err, begin(thrift.DOUBLE), out.WriteDouble(ctx, v))
		case bool:
			err = errors.Join(err, begin(thrift.BOOL), out.WriteBool(ctx, v))
		case record:
			err = errors.Join(err, begin(thrift.STRUCT), v.Write(ctx, out))
		}
		err = errors.Join(err, out.WriteFieldEnd(ctx))
	}
	return errors.Join(err, out.WriteFieldStop(ctx), out.WriteStructEnd(ctx))
}

type writable interface {
	Write(context.Context, thrift.TProtocol) error
}

func writeMessage(out thrift.TProtocol, name string, kind thrift.TMessageType, sequence int32, body writable) error {
	return errors.Join(out.WriteMessageBegin(background, name, kind, sequence), body.Write(background, out), out.WriteMessageEnd(background), out.Flush(background))
}

func (s *shop) Process(ctx context.Context, in, out thrift.TProtocol) (bool, thrift.TException) {
	method, _, sequence, err := in.ReadMessageBegin(ctx)
	if err != nil {
		return false, thrift.WrapTException(err)
	}
	var name string
	var id int64
	err = walk(in, func(int16) (bool, error) {
		return true, walk(in, func(field int16) (_ bool, err error) {
			switch field {
			case 1:
				name, err = in.ReadString(ctx)
			case 3:
				err = walk(in, func(int16) (_ bool, err error) { id, err = in.ReadI64(ctx); return true, err })
			}
			return field == 1 || field == 3, err
		})
	})
	if err = errors.Join(err, in.ReadMessageEnd(ctx)); err != nil {
		return false, thrift.WrapTException(err)
	}
	number := s.calls.Add(1)
	s.names.Store(name, true)
	var body writable = record{0, record{1, name, 3, record{1, id}, 9, math.Inf(-1), 22, true}}
	kind := thrift.REPLY
	switch {
	case method == "ping":
		body = record{}
	case method != "put":
		kind = thrift.EXCEPTION
		body = thrift.NewTApplicationException(thrift.UNKNOWN_METHOD, "Unknown function "+method)
	case name == "missing":
		body = record{1, record{1, "sold out"}}
	case name == "broken":
		kind = thrift.EXCEPTION
		body = thrift.NewTApplicationException(thrift.INTERNAL_ERROR, "disk full")
	case name == "slow" && number == 1:
		time.Sleep(1200 * time.Millisecond)
		body = record{1, record{1, "late"}}
	}
	err = writeMessage(out, method, kind, sequence, body)
	return err == nil, thrift.WrapTException(err)
}

// listener is a server transport that also ends its connections with the test.
type listener struct {
	net.Listener
	test context.Context
}

func listen(t *testing.T, config *tls.Config) listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	if config != nil {
		l = tls.NewListener(l, config)
	}
	return listener{l, t.Context()}
}

func (listener) Listen() error      { return nil }
func (l listener) Interrupt() error { return l.Close() }

func (l listener) Accept() (thrift.TTransport, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	context.AfterFunc(l.test, func() { conn.Close() })
	return thrift.NewTSocketFromConnConf(conn, nil), nil
}

// serve starts the library's TCP server, and returns its address.
func serve(t *testing.T, processor thrift.TProcessor, codec, framing string, config *tls.Config) string {
	var transport thrift.TTransportFactory = thrift.NewTBufferedTransportFactory(8192)
	if framing == "framed" {
		transport = thrift.NewTFramedTransportFactoryConf(transport, nil)
	}
	l := listen(t, config)
	server := thrift.NewTSimpleServer4(processor, l, transport, factories[codec])
	server.SetLogContext(t.Context())
	go func() { _ = server.AcceptLoop() }()
	return l.Addr().String()
}

// serveHTTP starts the library's HTTP handler at /rpc, for HTTP/1.1 and HTTP/2, and returns its address.
func serveHTTP(t *testing.T, processor thrift.TProcessor, codec string) string {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /rpc", thrift.NewThriftHandlerFunc(processor, factories[codec], factories[codec]))
	server := httptest.NewUnstartedServer(mux)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://")
}

// serveBytes answers the first request of each connection with response, and then keeps it open or not.
func serveBytes(t *testing.T, response string, keepOpen bool) string {
	l := listen(t, nil)
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = conn.Read(make([]byte, 4096))
				fmt.Fprint(conn, response)
				if keepOpen {
					_, _ = io.Copy(io.Discard, conn)
				}
			}()
		}
	}()
	return l.Addr().String()
}
