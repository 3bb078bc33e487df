package blocking

import (
	"time"

	"github.com/quic-go/quic-go"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

// flight is one call in flight. It is used again once the call is settled and its goroutines have ended.
type flight struct {
	exchange wire.Exchange
	framing  Framing
	start    []byte // of the stream: all before the body, and then a small body too
	message  []byte // an open request's latest, framed
	buffer   []byte // for the response
	reader   func() // read, bound once

	progress
}

// progress is the part of a flight that each call begins anew.
type progress struct {
	*session
	call       *protocol.Call
	request    *wire.Request
	startedAt  time.Duration
	stream     *quic.Stream // nil while the server allows none
	goroutines int
	settled    bool

	upload   upload
	outgoing chan []byte // an open request's messages; nil after the last

	begun     bool // some of the response has come
	responded bool // all of it has
	parsed    int  // bytes of buffer
}

func (w *worker) newFlight() *flight {
	f := &flight{exchange: w.newExchange(), framing: w.spoken.NewFraming(), buffer: make([]byte, minBuffer)}
	f.reader = f.read
	return f
}

func (f *flight) begin(s *session, call *protocol.Call, request *wire.Request) {
	f.progress = progress{session: s, call: call, request: request, startedAt: s.conn.Now()}
	f.start = f.framing.Begin(f.start[:0], call, request, f.exchange)
	if request.Open {
		f.outgoing = make(chan []byte, 1)
		f.upload.messages = f.outgoing
	}
}

// settle forgets the call, and resets its stream unless both directions have ended. The engine is still to be told.
func (f *flight) settle(cause error) {
	f.settled = true
	delete(f.flights, f.call.Handle)
	if f.stream != nil && (!f.responded || !f.upload.ended) {
		code := f.spoken.ResetCode(cause)
		f.stream.CancelWrite(code)
		f.stream.CancelRead(code)
	}
	f.endMessages()
	f.recycle()
}

// goroutineEnded comes after all else that the worker does with a goroutine's last news.
func (f *flight) goroutineEnded() {
	f.goroutines--
	f.recycle()
}

func (f *flight) recycle() {
	if f.settled && f.goroutines == 0 {
		f.stream = nil
		f.spare = append(f.spare, f)
	}
}

func (f *flight) finish(outcome *protocol.Outcome) {
	f.settle(nil)
	f.conn.Finish(f.call, outcome)
}

func (f *flight) fail(err error) {
	outcome, refused := f.spoken.Explain(f.conn, err, f.begun)
	unsent := f.stream == nil
	f.settle(err)
	if !f.begun && (refused || unsent) {
		f.conn.Resend(f.call, outcome)
	} else if !f.idle.Retry(f.conn, f.call, f.request, outcome) {
		f.conn.Finish(f.call, outcome)
	}
}
