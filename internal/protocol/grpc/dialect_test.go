package grpc

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"connectrpc.com/connect"
	"connectrpc.com/grpcreflect"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"rpclab/internal/protocol/protocoltest"
	"rpclab/internal/servers/pb"
	"rpclab/internal/testserver"
)

type (
	statuses = protocoltest.Statuses
	number   = wrapperspb.Int64Value
)

const numbersProto = `syntax = "proto3"; package test; import "google/protobuf/wrappers.proto";
service Numbers {
  rpc Same(google.protobuf.Int64Value) returns (google.protobuf.Int64Value);
  rpc Count(google.protobuf.Int64Value) returns (stream google.protobuf.Int64Value);
  rpc Sum(stream google.protobuf.Int64Value) returns (google.protobuf.Int64Value);
  rpc Chat(stream google.protobuf.Int64Value) returns (stream google.protobuf.Int64Value);
}`

// refuse fails a negative number, with that code.
func refuse(ctx context.Context, n int64) error {
	if _, ok := ctx.Deadline(); !ok {
		return errors.New("the call has no deadline")
	} else if n < 0 {
		return connect.NewError(connect.Code(-n), errors.New("café 100%25"))
	}
	return nil
}

// numbers is connect-go's server, which speaks all three protocols, under the prefix /api.
func numbers() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/test.Numbers/Same", connect.NewUnaryHandlerSimple("/test.Numbers/Same", func(ctx context.Context, n *number) (*number, error) {
		return n, refuse(ctx, n.Value)
	}))
	mux.Handle("/test.Numbers/Count", connect.NewServerStreamHandlerSimple("/test.Numbers/Count", func(ctx context.Context, n *number, s *connect.ServerStream[number]) error {
		for i := range max(n.Value, 1) {
			if err := s.Send(wrapperspb.Int64(i + 1)); err != nil {
				return err
			}
		}
		return refuse(ctx, n.Value)
	}))
	mux.Handle("/test.Numbers/Sum", connect.NewClientStreamHandlerSimple("/test.Numbers/Sum", func(_ context.Context, s *connect.ClientStream[number]) (*number, error) {
		sum := &number{}
		for s.Receive() {
			sum.Value += s.Msg().Value
		}
		return sum, s.Err()
	}))
	mux.Handle("/test.Numbers/Chat", connect.NewBidiStreamHandler("/test.Numbers/Chat", func(_ context.Context, s *connect.BidiStream[number, number]) error {
		for {
			if n, err := s.Receive(); err != nil || s.Send(n) != nil {
				return nil
			}
		}
	}))
	return http.StripPrefix("/api", mux)
}

// asText stands for a proxy, as connect-go lacks gRPC-Web's text form. It pads after each write.
func asText(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Type") == webText && r.Header.Get("Accept") == webText {
			r.Header.Set("Content-Type", "application/grpc-web")
			r.Body = io.NopCloser(base64.NewDecoder(base64.StdEncoding, r.Body))
			w = textWriter{w}
		}
		next.ServeHTTP(w, r)
	})
}

type textWriter struct{ http.ResponseWriter }

func (w textWriter) Flush() { w.ResponseWriter.(http.Flusher).Flush() }

func (w textWriter) Write(data []byte) (int, error) {
	w.Header().Set("Content-Type", webText+"+proto")
	_, err := io.WriteString(w.ResponseWriter, base64.StdEncoding.EncodeToString(data))
	return len(data), err
}

func serve(t *testing.T, config *tls.Config, handler http.Handler) (url string, calls *atomic.Int64) {
	calls = new(atomic.Int64)
	return testserver.HTTP{TLS: config, Configure: func(s *http.Server) {
		s.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			handler.ServeHTTP(w, r)
		})
	}}.Start(t).URL, calls
}

func TestDialectsAgainstAStockServer(t *testing.T) {
	proto := "proto: " + protocoltest.File(t, "numbers.proto", numbersProto)
	for _, way := range []string{"grpc-web proto", "grpc-web text", "grpc-web json", "connect proto", "connect json"} {
		for _, version := range []string{"1.1", "2"} {
			t.Run(way+" "+version, func(t *testing.T) {
				if way != "grpc-web text" && way != "connect proto" {
					protocoltest.Slow(t, "one codec of each dialect will do")
				}
				name, codec, _ := strings.Cut(way, " ")
				b := protocoltest.Harness{T: t, Driver: WebDriver}
				if name == "connect" {
					b.Driver = ConnectDriver
				}
				url, calls := serve(t, nil, asText(numbers()))
				url = name + "+" + url + "/api/test.Numbers/"
				keys := fmt.Sprintf("%s\ncodec: %s\nhttp: %s\nconcurrency: 4", proto, codec, version)

				b.Run(statuses{"OK": 40}, url+"Same", keys, `data: '"{{counter}}"'`, "requests: 40")
				b.Run(statuses{"OK": 20}, url+"Count", keys, "data: [1, 300]", "requests: 20")
				b.Run(statuses{"OK": 4}, url+"Count", keys, "data: 1000000000", "messages: 3", "requests: 4")
				if calls.Load() != 64 {
					t.Errorf("the server counted %d", calls.Load())
				}
				for _, keys := range []string{keys, keys + "\ngzip: true"} {
					b.Call(`"9007199254740993"`, url+"Same", keys, "data: 9007199254740993")
					b.Call("\"1\"\n\"2\"", url+"Count", keys, "data: 2")
					for _, method := range []string{"Same", "Count"} {
						if trial := b.Run(statuses{"CANCELLED": 2}, url+method, keys, "data: -1", "requests: 2"); trial.Errors["CANCELLED: café 100%25"] != 2 {
							t.Errorf("%s: %v", method, trial.Errors)
						}
					}
				}
				if trial := b.Run(statuses{"NOT_FOUND": 2}, url+"Same", keys, "data: -5", "expect-status: not_found", "requests: 2"); trial.Requests.OK != 2 {
					t.Errorf("%+v", trial.Requests)
				}
				b.Refused("HTTP status 404", strings.Replace(url, "/api", "", 1)+"Same", keys)
				switch {
				case name == "grpc-web":
					b.Refused("which gRPC-Web does not have", url+"Sum", keys)
				case version == "1.1":
					b.Refused("give --http 2", url+"Chat", keys)
				default:
					b.Call(`"6"`, url+"Sum", keys, "data: [1, 2, 3]")
					b.Call("\"4\"\n\"5\"", url+"Chat", keys, "data: [4, 5]", "gzip: true")
				}
			})
		}
	}
}

func TestReflectionGoesOverHTTP2WhateverTheLoadUses(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: ConnectDriver}
	mux, path := http.NewServeMux(), pb.Stack_Echo_FullMethodName
	mux.Handle(grpcreflect.NewHandlerV1(grpcreflect.NewStaticReflector(pb.Stack_ServiceDesc.ServiceName)))
	mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		connect.NewUnaryHandlerSimple(path, func(context.Context, *pb.EchoMessage) (*pb.EchoMessage, error) {
			return &pb.EchoMessage{Message: r.Proto}, nil
		}).ServeHTTP(w, r)
	})
	certificates := testserver.NewCertificates(t)
	for _, config := range []*tls.Config{nil, certificates.Server} {
		url, _ := serve(t, config, mux)
		var trust string
		if config != nil {
			trust = "cacert: " + certificates.CACert
		}
		b.Call(`{"message":"HTTP/1.1"}`, "connect+"+url+path, trust)
	}
	plain, secure := httptest.NewServer(mux), httptest.NewTLSServer(mux) // both have only HTTP/1.1
	defer plain.Close()
	defer secure.Close()
	b.Refused("--proto", "connect+"+plain.URL+path)
	b.Refused("--proto", "connect+"+secure.URL+path, "skip-verify: true")
}

// verbatim is a codec whose messages are their own bytes.
type verbatim struct{}

func (verbatim) Name() string                  { return "verbatim" }
func (verbatim) Marshal(v any) ([]byte, error) { return *v.(*[]byte), nil }
func (verbatim) Unmarshal(data []byte, v any) error {
	*v.(*[]byte) = bytes.Clone(data)
	return nil
}

func TestOtherCodecs(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	var calls atomic.Int64
	server := grpc.NewServer(grpc.ForceServerCodec(verbatim{}), grpc.UnknownServiceHandler(func(_ any, s grpc.ServerStream) error {
		calls.Add(1)
		var message []byte
		if err := s.RecvMsg(&message); err != nil {
			return err
		}
		message = append([]byte(metadata.ValueFromIncomingContext(s.Context(), "content-type")[0]+" "), message...)
		return s.SendMsg(&message)
	}))
	listener := protocoltest.Listen(t)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	url := "grpc://" + listener.Addr().String()
	file := "binary-file: " + protocoltest.File(t, "message", "[\x00{{\xff")
	proto := "proto: " + protocoltest.File(t, "numbers.proto", numbersProto)

	b.Run(statuses{"OK": 30}, url+"/fb.Any/Thing", "codec: flatbuffers", file, "requests: 30")
	if calls.Load() != 30 {
		t.Errorf("the server counted %d, so there was reflection or a lost call", calls.Load())
	}
	b.Call("application/grpc+flatbuffers [\x00{{\xff", url+"/fb.Any/Thing", "codec: flatbuffers", file)
	b.Call(`application/grpc+json [7]`, url+"/fb.Any/Thing", "codec: json", "data: '[7]'")
	b.Run(statuses{"OK": 2}, url+"/test.Numbers/Count", "codec: flatbuffers", file, proto, "messages: 1", "requests: 2")
	b.Refused("--binary-file", url+"/fb.Any/Thing", "codec: flatbuffers", "data: {a: 1}")
	b.Refused("is unary", url+"/fb.Any/Thing", "codec: flatbuffers", "messages: 2")
	b.Refused("must end in /pkg.Service/Method", url, "codec: flatbuffers")
	b.Refused("not a content subtype", url+"/fb.Any/Thing", "codec: a;b")

	url, _ = serve(t, nil, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = "/api" + r.URL.Path
		numbers().ServeHTTP(w, r)
	}))
	b.Call(`"9007199254740993"`, strings.Replace(url, "http", "grpc", 1)+"/test.Numbers/Same", "codec: json", proto, "data: 9007199254740993")
}
