// Package h1 is the client side of HTTP/1.1 (RFC 9112), one call at a time on each connection.
//
// Heads go to fasthttp's parser, which does not allocate. A body is passed on where it lies.
package h1

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strconv"

	"github.com/valyala/fasthttp"
	"golang.org/x/net/http/httpguts"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

// worker holds what the sessions of one engine worker share.
type worker struct {
	newExchange func() wire.Exchange
	spare       []wire.Exchange
	heads       map[*wire.Head]*encodedHead
	latest      *encodedHead
	scratch     []byte

	source bytes.Reader
	reader *bufio.Reader
	header fasthttp.ResponseHeader
	parsed []byte   // the head that header holds
	closes bool     // it says that the connection ends with its response
	timing [][]byte // its Server-Timing fields, in header's memory
	// Its Content-Encoding and Location, which are copied only when they change.
	encoding, location string
	// streamType is its Content-Type if streams is true, and else that of an earlier stream.
	streamType string
	streams    bool
	// fields are all of its fields if listed is true, and else those of an earlier head.
	fields []wire.Field
	listed bool
}

// encodedHead is a request's head without its path, its own fields and the empty line.
type encodedHead struct {
	of                    *wire.Head
	beforePath, afterPath []byte
	framing
}

// framing is what the user's own fields say of the connection and the body.
type framing struct{ closes, chunks bool }

func (f framing) with(fields []wire.Field) framing {
	for _, field := range fields {
		switch field.Name {
		case "connection":
			f.closes = f.closes || httpguts.HeaderValuesContainsToken([]string{field.Value}, "close")
		case "transfer-encoding":
			f.chunks = true
		}
	}
	return f
}

// NewWorker returns a source of sessions whose calls newExchange's exchanges describe.
func NewWorker(newExchange func() wire.Exchange) protocol.Worker {
	w := &worker{newExchange: newExchange, heads: map[*wire.Head]*encodedHead{}, reader: new(bufio.Reader)}
	w.header.SetNoDefaultContentType(true)
	return w
}

type session struct {
	*worker
	conn   protocol.Conn
	reused bool
	idle   wire.Idle

	call     *protocol.Call // nil between calls
	exchange wire.Exchange  // the worker's, lent for the call
	request  *wire.Request
	unsent   []byte      // of the request's body
	ending   string      // what is still to follow the body, if that is in chunks
	written  int64       // the connection's mark at the end of a large body
	early    *wire.Early // nil unless the response is complete, and the body still on its way
	response
}

func (w *worker) Open(conn protocol.Conn) protocol.Session {
	conn.Allow(1)
	return &session{worker: w, conn: conn, idle: wire.NewIdle(conn.Now())}
}

func (w *worker) encode(head *wire.Head) *encodedHead {
	if w.latest != nil && w.latest.of == head && !head.Transient {
		return w.latest
	}
	encoded := w.heads[head]
	if encoded == nil {
		encoded = &encodedHead{of: head}
		encoded.beforePath = []byte(head.Method + " " + head.Path)
		encoded.afterPath = []byte(" HTTP/1.1\r\n" + cmp.Or(head.HostSpelling, "Host") + ": " + head.Authority + "\r\n")
		encoded.framing = encoded.with(head.Fields)
		encoded.afterPath = encoded.appendFields(encoded.afterPath, head.Fields)
		if !head.Transient {
			w.heads[head] = encoded
		}
	}
	w.latest = encoded
	return encoded
}

func (f framing) appendFields(out []byte, fields []wire.Field) []byte {
	for _, field := range fields {
		if f.chunks && field.Name == "content-length" { // RFC 9112, section 6.2
			continue
		}
		out = append(out, field.Spelled()...)
		out = append(append(append(out, ": "...), field.Value...), "\r\n"...)
	}
	return out
}

func (s *session) Start(call *protocol.Call) {
	if last := len(s.spare) - 1; last >= 0 {
		s.exchange, s.spare = s.spare[last], s.spare[:last]
	} else {
		s.exchange = s.newExchange()
	}
	request, err := s.exchange.Begin(s.conn, call)
	if err != nil {
		s.forget()
		s.conn.Finish(call, wire.Unbuilt(call, err))
		return
	}
	s.call = call
	s.request = request
	call.Request = request
	s.unsent = request.Body
	s.state, s.begun = inHead, false
	s.idle.Wake(s.conn.Now())
	head := s.encode(request.Head)
	if head.with(request.Fields).closes {
		s.conn.Retire()
	}
	s.scratch = append(s.scratch[:0], head.beforePath...)
	if request.Head.Path == "" {
		s.scratch = append(s.scratch, request.Path...)
	}
	s.scratch = head.appendFields(append(s.scratch, head.afterPath...), request.Fields)
	if call.Trace.Started() {
		s.scratch = append(s.scratch, protocol.TraceField+": "...)
		s.scratch = append(call.Trace.Append(s.scratch), "\r\n"...)
	}
	s.scratch = append(s.scratch, "\r\n"...)
	if head.chunks {
		s.beginChunk()
	}
	_, _ = s.conn.Write(s.scratch)
	s.Resume()
}

// beginChunk frames the body as one chunk.
func (s *session) beginChunk() {
	s.scratch = strconv.AppendInt(s.scratch, int64(len(s.unsent)), 16)
	s.scratch = append(s.scratch, "\r\n"...)
	if len(s.unsent) == 0 {
		s.scratch = append(s.scratch, "\r\n"...)
	} else {
		s.ending = "\r\n0\r\n\r\n"
	}
}

func (s *session) Resume() {
	if len(s.unsent) == 0 {
		return
	}
	s.unsent = protocol.WriteBulk(s.conn, s.unsent)
	if len(s.unsent) > 0 {
		return
	}
	if s.ending != "" {
		_, _ = io.WriteString(s.conn, s.ending)
		s.ending = ""
	}
	if len(s.request.Body) > wire.SmallBody {
		s.written = s.conn.Written()
	}
}

func (s *session) delivered() bool {
	return len(s.unsent) == 0 && (len(s.request.Body) <= wire.SmallBody || s.conn.Transmitted() >= s.written)
}

// complete judges a response that has come to its end.
func (s *session) complete() {
	outcome := s.exchange.End()
	if wire.NeedsDelivery(s.request, outcome) && !s.delivered() {
		s.early = wire.AwaitDelivery(s.conn, s.call, outcome, s.delivered, s.finish)
	} else {
		s.finish(outcome)
	}
}

// Cancel gives up the connection, as HTTP/1.1 has no other way to end a call.
func (s *session) Cancel(*protocol.Call) {
	s.conn.Retire()
	s.forget()
}

func (s *session) forget() {
	s.early.Stop()
	s.spare = append(s.spare, s.exchange)
	s.exchange = nil
	s.call = nil
	s.request = nil
	s.unsent = nil
	s.early = nil
}

func (s *session) finish(outcome *protocol.Outcome) {
	if len(s.unsent) > 0 { // the server answered early, and would take the next request for this one's body
		s.conn.Retire()
	}
	call := s.call
	s.forget()
	s.reused = true
	s.conn.Finish(call, outcome)
}

func (s *session) End(cause error) {
	if s.call != nil && s.state == inBodyUntilClose && errors.Is(cause, io.EOF) && !errors.Is(cause, io.ErrUnexpectedEOF) { // section 9.8
		s.complete()
	}
	if s.call == nil {
		return
	}
	switch outcome := protocol.Broken(cause, s.begun); {
	case s.early != nil:
		s.finish(s.early.Outcome(cause))
	case s.idle.Closed(outcome) && s.conn.Unread(): // so any method is safe to send again
		s.conn.Resend(s.call, outcome)
	case s.idle.Retry(s.conn, s.call, s.request, outcome):
	case s.reused && !s.call.Retried && s.idle.Crossed(s.conn.Now(), outcome):
		outcome.Error += ", perhaps at its keep-alive timeout; only an idempotent request is then sent again"
		s.finish(outcome)
	default:
		s.finish(outcome)
	}
}
