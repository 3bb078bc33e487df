// Package h2 is the client side of HTTP/2 (RFC 9113), made to cost little for each call.
//
// A header block is encoded once for a connection and then copied, and one that the server repeats is decoded once.
// HEADERS and DATA frames are read and written in place. The rarer frames go through x/net's Framer, which checks them.
package h2

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
	"rpclab/result"
)

// The protocol's initial values and bounds.
const (
	initialWindow    = 65535
	initialFrameSize = 16384
	initialTableSize = 4096
	maxWindow        = math.MaxInt32
	maxStreamID      = math.MaxInt32
)

// defaultWindow is so large that our side never slows a server. Responses are not buffered, so it costs nothing.
const defaultWindow = 1 << 30

// pingTimeout is how long a keepalive ping may go unanswered, as in gRPC.
const pingTimeout = 20 * time.Second

// Options are a connection's settings. Zero means the default.
type Options struct {
	// StreamWindow and ConnectionWindow are how many bytes the server may send ahead.
	StreamWindow, ConnectionWindow int
	// Keepalive is the time between pings. By default none are sent.
	Keepalive time.Duration
	// ResetStatus names a call that the server reset with that code.
	ResetStatus func(http2.ErrCode) string

	firstStreamID uint32 // lets a test reach the last
}

// worker holds what the sessions of one engine worker share.
type worker struct {
	Options
	newExchange func() wire.Exchange
	spare       []*stream
	control     controlFrames
	block       []byte // scratch for a header block
	frameHeader [frameHeaderSize]byte
}

// NewWorker returns a source of sessions whose calls newExchange's exchanges describe.
func NewWorker(options Options, newExchange func() wire.Exchange) protocol.Worker {
	options.StreamWindow = min(cmp.Or(options.StreamWindow, defaultWindow), maxWindow)
	options.ConnectionWindow = min(max(cmp.Or(options.ConnectionWindow, defaultWindow), initialWindow), maxWindow)
	w := &worker{Options: options, newExchange: newExchange}
	w.control.init()
	return w
}

type session struct {
	*worker
	conn      protocol.Conn
	streams   streamTable
	nextID    uint32
	greeted   bool  // the server's first SETTINGS have come
	responded bool  // and its first HEADERS
	leaving   bool  // we have sent GOAWAY
	goAway    error // why the server is leaving, if for an error
	idle      wire.Idle

	// Sending.
	encoder      encoder
	sendWindow   int64
	streamCredit int64 // a new stream's send window
	frameSize    int
	queued       []uint32 // streams with something to send, in turn

	// Receiving.
	decoder   *hpack.Decoder
	partial   []byte // the start of a frame whose end has not come
	fields    fieldBlock
	repeated  [2]repeatedBlock // the latest that did not end a stream, and that did
	unacked   int              // bytes of DATA since the connection's last WINDOW_UPDATE
	pingSince time.Duration
}

func (w *worker) Open(conn protocol.Conn) protocol.Session {
	s := &session{
		worker: w, conn: conn, nextID: cmp.Or(w.firstStreamID, 1),
		sendWindow: initialWindow, streamCredit: initialWindow, frameSize: initialFrameSize, idle: wire.NewIdle(conn.Now()),
	}
	s.encoder.init()
	s.decoder = hpack.NewDecoder(initialTableSize, s.decoded)
	s.decoder.SetMaxStringLength(wire.MaxHead)

	_, _ = io.WriteString(conn, http2.ClientPreface)
	_ = s.framer().WriteSettings(
		http2.Setting{ID: http2.SettingEnablePush, Val: 0},
		http2.Setting{ID: http2.SettingInitialWindowSize, Val: uint32(w.StreamWindow)},
		http2.Setting{ID: http2.SettingMaxHeaderListSize, Val: wire.MaxHead})
	if more := w.ConnectionWindow - initialWindow; more > 0 {
		_ = s.framer().WriteWindowUpdate(0, uint32(more))
	}
	if w.Keepalive > 0 {
		conn.Every(w.Keepalive, s.ping)
	}
	return s
}

func (s *session) ping() error {
	switch now := s.conn.Now(); {
	case s.pingSince == 0:
		s.pingSince = now
		return s.framer().WritePing(false, [8]byte{})
	case now-s.pingSince >= pingTimeout:
		return errors.New("the server did not answer a keepalive ping")
	}
	return nil
}

// stream is one call in flight.
type stream struct {
	id       uint32
	call     *protocol.Call
	exchange wire.Exchange
	request  *wire.Request

	// Sending.
	body         []byte // what is left of the current piece
	sendWindow   int64
	open         bool // more pieces may follow body
	sentEnd      bool
	queued       bool
	blockedSince time.Duration // when a window ran out, or 0
	written      int64         // the connection's mark at the end of a large body
	early        *wire.Early   // nil unless the response is complete, and the body still on its way

	// Receiving.
	begun    bool  // the final response's headers have come
	bodiless bool  // it has no content, whatever length it declares
	expected int64 // bytes of content still to come, or -1 if not declared
	unacked  int
}

func (s *session) Start(call *protocol.Call) {
	var st *stream
	if last := len(s.spare) - 1; last >= 0 {
		st, s.spare = s.spare[last], s.spare[:last]
	} else {
		st = &stream{exchange: s.newExchange()}
	}
	request, err := st.exchange.Begin(s.conn, call)
	if err != nil {
		s.spare = append(s.spare, st)
		s.conn.Finish(call, wire.Unbuilt(call, err))
		return
	}
	*st = stream{
		id: s.nextID, call: call, exchange: st.exchange, request: request, expected: -1, bodiless: request.Head.Method == "HEAD",
		body: request.Body, open: request.Open, sendWindow: s.streamCredit,
	}
	if s.streams.count == 0 {
		s.idle.Wake(s.conn.Now())
	}
	call.Handle = st.id
	s.streams.add(st)
	call.Request = request
	s.nextID += 2
	if s.nextID > maxStreamID {
		s.conn.Retire()
	}
	st.sentEnd = len(st.body) == 0 && !st.open
	s.writeHeaders(st, request)
	s.push(st)
}

func (s *session) Cancel(call *protocol.Call) {
	st := s.streams.get(call.Handle)
	_ = s.framer().WriteRSTStream(st.id, http2.ErrCodeCancel)
	s.forget(st)
}

func (s *session) forget(st *stream) {
	st.early.Stop()
	s.unblock(st)
	s.streams.remove(st)
	s.spare = append(s.spare, st)
}

func (s *session) finish(st *stream, outcome *protocol.Outcome) {
	// A reset, even with NO_ERROR, leaves the response standing (RFC 9113, section 8.1), and the body untaken.
	if st.early != nil {
		outcome = st.early.Outcome(nil)
	}
	s.settle(st, outcome)
}

func (s *session) settle(st *stream, outcome *protocol.Outcome) {
	s.forget(st)
	s.conn.Finish(st.call, outcome)
}

// abandon resets a stream that the server may still be using.
func (s *session) abandon(st *stream, code http2.ErrCode, outcome *protocol.Outcome) {
	_ = s.framer().WriteRSTStream(st.id, code)
	s.finish(st, outcome)
}

func (s *session) malformed(st *stream, text string) {
	s.abandon(st, http2.ErrCodeProtocol, &protocol.Outcome{Status: result.StatusMalformed, Error: text})
}

func (s *session) End(cause error) {
	s.sayGoAway(http2.ErrCodeNo)
	for _, st := range s.streams.newestFirst() {
		switch outcome := protocol.Broken(cmp.Or(s.goAway, cause), st.begun); {
		case st.early != nil:
			s.settle(st, st.early.Outcome(cause))
		case s.idle.Retry(s.conn, st.call, st.request, outcome):
			s.forget(st)
		default:
			s.settle(st, outcome)
		}
	}
}

func (s *session) Shed() {
	if len(s.partial) == 0 {
		s.partial = nil
	}
	if s.fields.id == 0 {
		s.repeated = [2]repeatedBlock{}
	}
}

// sayGoAway comes before we close a connection, as RFC 9113, section 6.8, advises.
func (s *session) sayGoAway(code http2.ErrCode) {
	if !s.leaving {
		s.leaving = true
		_ = s.framer().WriteGoAway(0, code, nil)
	}
}

// violation tells the server why we are closing the connection, and returns that as an error.
func (s *session) violation(code http2.ErrCode, format string, args ...any) error {
	s.sayGoAway(code)
	return protocol.NewFault(result.StatusMalformed, "HTTP/2: the server sent "+fmt.Sprintf(format, args...))
}
