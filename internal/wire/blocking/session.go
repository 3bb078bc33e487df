// Package blocking is the adapter for protocols on quic-go, which blocks and owns its socket. A call is one of its streams.
//
// The worker opens streams, writes what they take at once, and parses responses. Goroutines only wait: one for each
// response's bytes, and one for a request that is large, open or held back. They never touch a call or its exchange,
// so protocols stay as they are on the other transports.
package blocking

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/quic-go/quic-go"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

// Protocol is what is spoken on the streams. Its methods are called on the worker.
type Protocol interface {
	// Connect returns what runs the connection, on a goroutine. That calls Link.Ready once calls may start, and
	// returns why the connection ended. No stream may block after that.
	Connect(*Link) (run func() error)
	NewFraming() Framing
	// Explain returns the outcome for an error from QUIC or a Framing. begun says whether any of the
	// response had come. refused is true if the server has said that it did not process the call.
	Explain(link *Link, err error, begun bool) (outcome *protocol.Outcome, refused bool)
	// ResetCode returns what a stream is reset with after that error, which is nil if we gave the call up.
	ResetCode(error) quic.StreamErrorCode
}

// Framing turns one call into its stream's bytes, and back. It is reused for call after call.
type Framing interface {
	// Begin appends what the stream starts with.
	Begin(out []byte, call *protocol.Call, request *wire.Request, exchange wire.Exchange) []byte
	// Announce appends what comes before that many bytes of the request's body.
	Announce(out []byte, size int) []byte
	// Receive passes the response's next bytes to the exchange. An outcome or an error abandons the call.
	Receive([]byte) (*protocol.Outcome, error)
	// End returns an error if the stream has ended before the response.
	End() error
}

// Link is a Protocol's hold on one connection.
type Link struct {
	protocol.LibraryConn
	QUIC    *quic.Conn
	session *session
}

// Ready lets calls start. It may be called from any goroutine.
func (l *Link) Ready() {
	l.Post(func() error {
		l.session.idle = wire.NewIdle(l.Now())
		l.Allow(protocol.NoLimit)
		return nil
	})
}

// Drain starts no more calls, and has those on streams from unprocessed on sent again. The connection ends with cause
// after the others. It may be called from any goroutine.
func (l *Link) Drain(unprocessed quic.StreamID, cause *protocol.Fault) {
	s := l.session
	l.Post(func() error {
		for _, f := range s.newestFirst() {
			if f.stream == nil || f.stream.StreamID() >= unprocessed && !f.begun {
				l.Retire()
				f.settle(nil)
				l.Resend(f.call, cause.Outcome())
			}
		}
		return s.drain(cause)
	})
}

// NewWorker returns a source of sessions whose calls newExchange's exchanges describe.
// It needs connections that are each a protocol.LibraryConn of QUIC.
func NewWorker(spoken Protocol, newExchange func() wire.Exchange) protocol.Worker {
	return &worker{spoken: spoken, newExchange: newExchange}
}

type worker struct {
	spoken      Protocol
	newExchange func() wire.Exchange
	spare       []*flight
}

type session struct {
	*worker
	conn     *Link
	ended    error // nil until the connection has, or drains
	flights  map[uint32]*flight
	latest   uint32
	idle     wire.Idle
	arrivals arrivals

	// At the server's limit on streams.
	waiting []uint32     // the calls that have none, oldest first; some may have been cancelled
	asking  bool         // a goroutine waits for the next
	granted *quic.Stream // the one that it got, until a call takes it
}

func (w *worker) Open(conn protocol.Conn) protocol.Session {
	library := conn.(protocol.LibraryConn)
	s := &session{worker: w, flights: map[uint32]*flight{}}
	s.conn = &Link{LibraryConn: library, QUIC: library.Library().(*quic.Conn), session: s}
	s.arrivals.task = s.takeArrivals
	run := w.spoken.Connect(s.conn)
	go func() {
		err := run()
		s.conn.Post(func() error { return s.drain(err) })
	}()
	return s
}

func (s *session) drain(cause error) error {
	if s.ended == nil {
		s.ended = cause
	}
	if len(s.flights) > 0 {
		s.conn.Retire()
	}
	return s.over()
}

// over returns why the connection ended, once every call has told its own end. The news of the connection can
// overtake that of a call which was answered in full, or refused, just before.
func (s *session) over() error {
	if len(s.flights) > 0 {
		return nil
	}
	return s.ended
}

func (s *session) Start(call *protocol.Call) {
	var f *flight
	if last := len(s.spare) - 1; last >= 0 {
		f, s.spare = s.spare[last], s.spare[:last]
	} else {
		f = s.newFlight()
	}
	request, err := f.exchange.Begin(s.conn.LibraryConn, call)
	if err != nil {
		s.spare = append(s.spare, f)
		s.conn.Finish(call, wire.Unbuilt(call, err))
		return
	}
	if len(s.flights) == 0 {
		s.idle.Wake(s.conn.Now())
	}
	s.latest++
	call.Handle = s.latest
	call.Request = request
	s.flights[s.latest] = f
	f.begin(s, call, request)
	// Under a limit that never rises, calls come and go with nothing to clear them out.
	if len(s.waiting) > 2*len(s.flights) {
		s.waiting = slices.DeleteFunc(s.waiting, func(handle uint32) bool { return s.flights[handle] == nil })
	}
	s.waiting = append(s.waiting, s.latest)
	s.openStreams()
}

// openStreams gives streams to the calls that wait, as far as the server allows.
func (s *session) openStreams() {
	served := 0
	for ; served < len(s.waiting) && !s.asking; served++ {
		f := s.flights[s.waiting[served]]
		if f == nil {
			continue
		}
		stream, err := s.nextStream()
		if err == nil {
			f.send(stream)
			continue
		}
		if _, limited := errors.AsType[*quic.StreamLimitReachedError](err); limited {
			s.askForStream()
			break
		}
		s.conn.Retire()
		f.fail(err)
	}
	s.waiting = slices.Delete(s.waiting, 0, served)
}

func (s *session) nextStream() (*quic.Stream, error) {
	stream := s.granted
	if stream == nil {
		return s.conn.QUIC.OpenStream()
	}
	s.granted = nil
	return stream, nil
}

func (s *session) askForStream() {
	s.asking = true
	go func() {
		stream, _ := s.conn.QUIC.OpenStreamSync(context.Background()) // nextStream meets an error again
		s.conn.Post(func() error {
			s.asking = false
			s.granted = stream
			s.openStreams()
			return s.over()
		})
	}()
}

func (s *session) Cancel(call *protocol.Call) {
	f := s.flights[call.Handle]
	call.Unopened = f.stream == nil
	f.settle(nil)
}

func (s *session) Send(call *protocol.Call) bool {
	s.flights[call.Handle].sendMessage()
	return false
}

func (s *session) CloseSend(call *protocol.Call) { s.flights[call.Handle].endMessages() }

func (s *session) End(cause error) {
	for _, f := range s.newestFirst() {
		f.fail(cause)
	}
}

// newestFirst is the order in which to resend calls, as each goes to the head of the engine's queue.
func (s *session) newestFirst() (flights []*flight) {
	for _, handle := range slices.Backward(slices.Sorted(maps.Keys(s.flights))) {
		flights = append(flights, s.flights[handle])
	}
	return flights
}

func (s *session) Receive([]byte) error { return nil }
func (s *session) Resume()              {}
