// Package h1 is the client side of HTTP/1.1 (RFC 9112), one call at a time on each connection.
//
// Heads go to fasthttp's parser, which does not allocate. A body is passed on where it lies.
package h1

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/textproto"

	"github.com/valyala/fasthttp"
	"golang.org/x/net/http/httpguts"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

// worker holds what the sessions of one engine worker share.
type worker struct {
	newExchange func() wire.Exchange
	heads       map[*wire.Head]encodedHead
	scratch     []byte

	source bytes.Reader
	reader *bufio.Reader
	header fasthttp.ResponseHeader
	parsed []byte   // the head that header holds
	closes bool     // it says that the connection ends with its reply
	timing [][]byte // its Server-Timing fields, in header's memory
}

// encodedHead is a request's head without its path, its own fields and the empty line.
type encodedHead struct {
	beforePath, afterPath []byte
	closes                bool
}

// NewWorker returns a source of sessions whose calls newExchange's exchanges describe.
func NewWorker(newExchange func() wire.Exchange) protocol.Worker {
	w := &worker{newExchange: newExchange, heads: map[*wire.Head]encodedHead{}, reader: bufio.NewReaderSize(nil, wire.MaxHead+len(headStop))}
	w.header.SetNoDefaultContentType(true)
	return w
}

type session struct {
	*worker
	conn     protocol.Conn
	exchange wire.Exchange
	reused   bool

	call    *protocol.Call // nil between calls
	request *wire.Request
	unsent  []byte // of the request's body
	reply
}

func (w *worker) Open(conn protocol.Conn) protocol.Session {
	conn.Allow(1)
	return &session{worker: w, conn: conn, exchange: w.newExchange()}
}

func (w *worker) encode(head *wire.Head) encodedHead {
	encoded, ok := w.heads[head]
	if !ok {
		encoded.beforePath = []byte(head.Method + " " + head.Path)
		encoded.afterPath = []byte(" HTTP/1.1\r\nHost: " + head.Authority + "\r\n")
		encoded.afterPath = appendFields(encoded.afterPath, head.Fields)
		for _, f := range head.Fields {
			encoded.closes = encoded.closes || f.Name == "connection" && httpguts.HeaderValuesContainsToken([]string{f.Value}, "close")
		}
		w.heads[head] = encoded
	}
	return encoded
}

func appendFields(out []byte, fields []wire.Field) []byte {
	for _, f := range fields {
		// Names have no case, but some servers know only the usual spelling.
		out = append(out, textproto.CanonicalMIMEHeaderKey(f.Name)...)
		out = append(append(append(out, ": "...), f.Value...), "\r\n"...)
	}
	return out
}

func (s *session) Start(call *protocol.Call) {
	request, err := s.exchange.Begin(s.conn, call)
	if err != nil {
		s.conn.Finish(call, wire.Unbuilt(err))
		return
	}
	s.call, s.request, s.unsent = call, request, request.Body
	s.state, s.begun = inHead, false
	head := s.encode(request.Head)
	if head.closes {
		s.conn.Retire()
	}
	s.scratch = append(s.scratch[:0], head.beforePath...)
	if request.Head.Path == "" {
		s.scratch = append(s.scratch, request.Path...)
	}
	s.scratch = appendFields(append(s.scratch, head.afterPath...), request.Fields)
	s.scratch = append(s.scratch, "\r\n"...)
	_, _ = s.conn.Write(s.scratch)
	s.Resume()
}

func (s *session) Resume() { s.unsent = protocol.Pour(s.conn, s.unsent) }

// Cancel gives up the connection, as HTTP/1.1 has no other way to end a call.
func (s *session) Cancel(*protocol.Call) {
	s.conn.Retire()
	s.call, s.unsent = nil, nil
}

func (s *session) finish(outcome *protocol.Outcome) {
	if len(s.unsent) > 0 { // the server answered early, and would take the next request for this one's body
		s.conn.Retire()
	}
	call := s.call
	s.call, s.unsent, s.reused = nil, nil, true
	s.conn.Finish(call, outcome)
}

func (s *session) Shed() { s.exchange, s.request, s.partial = s.newExchange(), nil, nil }

func (s *session) End(cause error) {
	switch {
	case s.call == nil:
	case s.state == inBodyUntilClose && errors.Is(cause, io.EOF) && !errors.Is(cause, io.ErrUnexpectedEOF): // section 9.8
		s.finish(s.exchange.End())
	case s.reused && !s.begun && s.conn.Unread():
		// The server closed a kept connection as we took it up again.
		s.conn.Resend(s.call, protocol.Broken(cause, false))
	default:
		s.finish(protocol.Broken(cause, s.begun))
	}
}
