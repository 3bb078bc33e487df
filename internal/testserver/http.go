package testserver

import (
	"bytes"
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"testing"
)

// HTTP describes a net/http server. The zero value echoes bodies, over HTTP/1.1 and h2c.
type HTTP struct {
	// Address is "host:port" or "unix:PATH". By default it is a free port on 127.0.0.1.
	Address string
	TLS     *tls.Config
	// Handle, if set, answers in place of the echo. It can read the body again.
	Handle func(http.ResponseWriter, *http.Request, Call)
	// Configure, if set, adjusts the server before it starts.
	Configure func(*http.Server)
}

// Start starts the server.
func (o HTTP) Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{}
	server := &http.Server{TLSConfig: o.TLS.Clone(), Protocols: &http.Protocols{}, ErrorLog: log.New(io.Discard, "", 0)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a request that was cut short still counts
		call := &Call{Method: r.Method, Path: r.RequestURI, Authority: r.Host, Header: r.Header, Messages: []string{string(body)}}
		s.arrive(call)
		if o.Handle == nil {
			_, _ = w.Write(body)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		o.Handle(w, r, *call)
	})
	if o.Configure != nil {
		o.Configure(server)
	}
	listener := s.listen(t, o.Address, "http", o.TLS != nil)
	go func() {
		if o.TLS != nil {
			_ = server.ServeTLS(listener, "", "")
		} else {
			_ = server.Serve(listener)
		}
	}()
	t.Cleanup(func() { _ = server.Close() })
	return s
}
