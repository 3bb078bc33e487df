package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/handler"
)

// HTTP serves a handler with net/http, over HTTP/1.1 and over HTTP/2, which needs no TLS.
func (o *Options) HTTP(ctx context.Context, h http.Handler) error {
	c := o.Config
	s := &http.Server{
		Handler:     http.MaxBytesHandler(o.Chain.Around(h), api.MaxRequestBytes),
		Protocols:   new(http.Protocols),
		IdleTimeout: c.IdleTimeout,
		HTTP2: &http.HTTP2Config{
			SendPingTimeout: c.Ping, MaxConcurrentStreams: c.MaxStreams,
			MaxReceiveBufferPerStream: int(c.Window), MaxReceiveBufferPerConnection: int(c.Window),
		},
	}
	s.Protocols.SetHTTP1(true)
	s.Protocols.SetUnencryptedHTTP2(true)
	s.Protocols.SetHTTP2(c.TLS != "")
	if c.MaxAge > 0 {
		limitAge(s, c.MaxAge)
	}
	defer s.Close()
	return o.TCP(ctx, func(l net.Listener) error { return s.Serve(o.Secure(l, "h2", "http/1.1")) })
}

// limitAge ends a connection with its first response past the age, since net/http has no such limit.
// On HTTP/2 the library sends a GOAWAY in place of the header.
func limitAge(s *http.Server, age time.Duration) {
	type openedAt struct{}
	s.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, openedAt{}, time.Now())
	}
	next := s.Handler
	s.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if time.Since(r.Context().Value(openedAt{}).(time.Time)) >= age {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

// Refusal returns the status and the text that answer a request which could not be decoded.
func Refusal(err error) (status int, text string) {
	text = "decoding the request: " + err.Error()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, text
	}
	return http.StatusBadRequest, text
}

func Refuse(w http.ResponseWriter, err error) {
	status, text := Refusal(err)
	http.Error(w, text, status)
}

// Timed adds Server-Timing to the responses of next, or returns next itself if calls are not timed.
//
// The request is read whole beforehand and the response is buffered, so that no part holds a wait
// for the network. What precedes the handler counts as decoding, and what follows it as encoding.
func Timed(work *handler.Work, next http.Handler) http.Handler {
	if !work.Timed() {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var watch handler.Stopwatch
		r = r.WithContext(context.WithValue(r.Context(), handler.StopwatchKey{}, &watch))
		body, err := io.ReadAll(r.Body)
		if err != nil {
			Refuse(w, err)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		response := bufferedResponse{ResponseWriter: w}
		watch.Start()
		next.ServeHTTP(&response, r)
		watch.Lap(handler.Encoding)
		if watch.Handled() {
			w.Header().Set(handler.TimingHeader, watch.Header())
		}
		w.WriteHeader(cmp.Or(response.status, http.StatusOK))
		_, _ = w.Write(response.body.Bytes()) // fails only if the client has gone
	})
}

// bufferedResponse keeps a response back, so that a header can still be added once it is encoded.
type bufferedResponse struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (h *bufferedResponse) WriteHeader(status int)      { h.status = cmp.Or(h.status, status) }
func (h *bufferedResponse) Write(p []byte) (int, error) { return h.body.Write(p) }
