package stack

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"

	"rpclab/internal/stack/handler"
)

// codec is a format for HTTP bodies that works on the handler's plain Go types.
type codec struct {
	contentType string
	decode      func(io.Reader, any) error
	encode      func(io.Writer, any) error
}

// request posts each call to the path of its name.
func (c codec) request(address, call string, message any) Request {
	return Request{
		URL:    "http://" + address + "/" + call,
		Method: http.MethodPost,
		Header: []string{"Content-Type: " + c.contentType},
		Data:   jsonText(message),
	}
}

// serveHTTP serves the calls with net/http, over HTTP/1.1.
func (c codec) serveHTTP(ctx context.Context, l net.Listener) error {
	mux := http.NewServeMux()
	mux.Handle("POST /"+callEcho, endpoint(c, func(request *handler.EchoMessage) any {
		return &handler.EchoMessage{Message: handler.Echo(request.Message)}
	}))
	mux.Handle("POST /"+callRecord, endpoint(c, func(record *handler.Record) any {
		return &handler.RecordReply{Record: record, Checksum: handler.Read(record)}
	}))

	server := &http.Server{Handler: mux}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	return server.Serve(l)
}

// endpoint decodes a request, answers it and encodes the reply.
func endpoint[T any](c codec, answer func(*T) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request T
		if err := c.decode(http.MaxBytesReader(w, r.Body, maxRequestBytes), &request); err != nil {
			status := http.StatusBadRequest
			if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
				status = http.StatusRequestEntityTooLarge
			}
			http.Error(w, "decoding the request: "+err.Error(), status)
			return
		}
		w.Header().Set("Content-Type", c.contentType)
		if err := c.encode(w, answer(&request)); err != nil {
			panic(http.ErrAbortHandler) // or half a reply would pass for a success
		}
	}
}
