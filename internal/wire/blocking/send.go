package blocking

import (
	"time"

	"github.com/quic-go/quic-go"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

// minBlocked is the shortest wait in a write that is taken for flow control, and not for the library's own work.
const minBlocked = time.Millisecond

// upload is how far a request has come. It or its response may end first, and a success needs both.
type upload struct {
	messages         <-chan []byte // nil unless it is open
	ended, delivered bool
	answer           *protocol.Outcome // a success that awaits the end
}

// send puts the request on its stream, and awaits the response.
func (f *flight) send(stream *quic.Stream) {
	f.stream = stream
	f.call.Blocked += f.conn.Now() - f.startedAt
	f.goroutines++
	go f.reader()

	body := f.request.Body
	if len(body) > 0 {
		f.start = f.framing.Announce(f.start, len(body))
	}
	if len(body) <= wire.SmallBody {
		f.start = append(f.start, body...)
		body = nil
	}
	if body == nil && !f.request.Open && stream.TryWriteAll(f.start) == nil {
		stream.SetReliableBoundary()
		stream.Close()
		f.upload.ended = true
		f.upload.delivered = true
		return
	}
	f.goroutines++
	go f.write(body)
}

// write is the goroutine that sends f.start, the rest of the body and any messages. It leaves a failure for the reader
// to report, as a response may have come first.
func (f *flight) write(rest []byte) {
	var blocked time.Duration
	put := func(piece []byte) bool {
		began := time.Now()
		_, err := f.stream.Write(piece)
		if wait := time.Since(began); wait >= minBlocked {
			blocked += wait
		}
		return err == nil
	}
	delivered := put(f.start)
	// After a reset too, WebTransport's server must learn whose stream it was. HTTP/3 does not turn that extension on.
	f.stream.SetReliableBoundary()
	delivered = delivered && put(rest)
	for more := delivered && f.upload.messages != nil; more; {
		message, open := <-f.upload.messages
		more = open && put(message)
		if more {
			f.report(blocked, func() { f.conn.Writable(f.call) }, false)
			blocked = 0
		}
	}
	f.stream.Close()
	f.report(blocked, func() { f.wrote(delivered) }, true)
}

// report has the worker run a task of the writer's, unless the call is settled by then.
func (f *flight) report(blocked time.Duration, task func(), last bool) {
	s := f.session
	s.conn.Post(func() error {
		if !f.settled {
			f.call.Blocked += blocked
			task()
		}
		if last {
			f.goroutineEnded()
		}
		return s.over()
	})
}

func (f *flight) sendMessage() {
	piece, err := f.exchange.(wire.StreamExchange).Next()
	if err != nil {
		outcome := wire.Unbuilt(f.call, err)
		outcome.Sign = protocol.NoSign // the call itself was sent
		f.finish(outcome)
		return
	}
	f.message = append(f.framing.Announce(f.message[:0], len(piece)), piece...)
	f.outgoing <- f.message // never blocks, as no other comes before Writable
}

func (f *flight) endMessages() {
	if f.outgoing != nil {
		close(f.outgoing)
		f.outgoing = nil
	}
}

// answered takes the outcome of the whole response.
func (f *flight) answered(outcome *protocol.Outcome) {
	switch {
	case f.upload.delivered, !wire.NeedsDelivery(f.request, outcome):
		f.finish(outcome)
	case f.upload.ended:
		f.finish(protocol.Undelivered(outcome))
	default:
		f.upload.answer = outcome
		f.call.AtDeadline = protocol.Undelivered(outcome)
	}
}

// wrote takes the end of the request's writing.
func (f *flight) wrote(delivered bool) {
	f.upload.ended = true
	f.upload.delivered = delivered
	if f.upload.answer != nil {
		f.answered(f.upload.answer)
	}
}
