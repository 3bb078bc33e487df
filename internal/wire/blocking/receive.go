package blocking

import (
	"errors"
	"io"
	"runtime"
	"sync"

	"rpclab/internal/protocol"
)

// A flight's buffer grows between these sizes, in bytes, when a response fills it.
const (
	minBuffer = 2 << 10
	maxBuffer = 32 << 10
)

// arrival is the news of one read.
type arrival struct {
	flight *flight
	filled int // bytes of its buffer
	err    error
}

// arrivals carries the readers' news to the worker, in batches.
type arrivals struct {
	task  func() error // takeArrivals, bound once
	taken []arrival    // the worker's

	mu      sync.Mutex
	pending []arrival
}

// read is the goroutine that fills the buffer. The worker parses behind it, and starts another once the buffer is full.
func (f *flight) read() {
	s, stream, buffer := f.session, f.stream, f.buffer // the flight may have another call by the time that this returns
	var err error
	for filled := 0; err == nil && filled < len(buffer); {
		var n int
		n, err = stream.Read(buffer[filled:])
		filled += n
		s.arrive(arrival{f, filled, err})
	}
}

func (s *session) arrive(news arrival) {
	a := &s.arrivals
	a.mu.Lock()
	a.pending = append(a.pending, news)
	first := len(a.pending) == 1
	a.mu.Unlock()
	if first {
		// The readers that the same packets woke run first. The worker then wakes once for all, and their successors share packets.
		runtime.Gosched()
		s.conn.Post(a.task)
	}
}

func (s *session) takeArrivals() error {
	a := &s.arrivals
	a.mu.Lock()
	a.taken, a.pending = a.pending, a.taken[:0]
	a.mu.Unlock()
	for _, news := range a.taken {
		f := news.flight
		if !f.settled {
			f.receive(f.buffer[f.parsed:news.filled], news.err)
		}
		f.parsed = news.filled
		switch full := news.filled == len(f.buffer); {
		case news.err != nil, full && f.settled:
			f.goroutineEnded()
		case full:
			f.readOn()
		}
	}
	clear(a.taken)
	return s.over()
}

func (f *flight) readOn() {
	if len(f.buffer) < maxBuffer {
		f.buffer = make([]byte, 4*len(f.buffer))
	}
	f.parsed = 0
	go f.reader()
}

// receive takes the result of one read.
func (f *flight) receive(data []byte, readError error) {
	if len(data) > 0 && !f.begun {
		f.begun = true
		f.idle.Heard()
		f.conn.Note(protocol.ResponseBegan)
	}
	outcome, err := f.framing.Receive(data)
	switch {
	case outcome != nil:
		f.finish(outcome)
	case err != nil:
		f.fail(err)
	case readError == nil:
	case errors.Is(readError, io.EOF):
		f.endResponse()
	default:
		f.fail(readError)
	}
}

func (f *flight) endResponse() {
	f.responded = true
	f.idle.Heard()
	if err := f.framing.End(); err != nil {
		f.fail(err)
	} else {
		f.answered(f.exchange.End())
	}
}
