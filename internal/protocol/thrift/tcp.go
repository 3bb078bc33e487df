package thrift

import (
	"encoding/binary"
	"io"
	"math"
	"slices"
	"sync/atomic"

	"rpclab/internal/payload/thriftwire"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/wire"
	"rpclab/internal/wire/pull"
	"rpclab/result"
)

var errUnasked = protocol.NewFault(result.StatusMalformed, "the server sent bytes that no call asked for")

// tcpClient sends messages on the socket itself, each after its size if framed.
type tcpClient struct {
	*client
	framed   bool
	answered atomic.Bool // the server has sent a response that we could read
}

func (c *client) prepareTCP() (protocol.Client, error) {
	t := &tcpClient{client: c, framed: framingKey.In(c.setup.Keys) != "buffered"}
	for _, k := range c.kinds {
		if err := c.compile(k); err != nil {
			return nil, driver.Fault(k.call, err)
		}
	}
	return t, nil
}

// framings returns the framing in use, and the other.
func (c *tcpClient) framings() (used, other string) {
	if c.framed {
		return "framed", "buffered"
	}
	return "buffered", "framed"
}

// advice ends the text of a failure without a response. A server that cannot read a request closes the
// connection, or waits for more of it.
func (c *tcpClient) advice() string {
	if c.answered.Load() {
		return ""
	}
	_, other := c.framings()
	return "; no call has been answered, so the server may want --framing " + other + ", or " + c.otherWays()
}

func (c *tcpClient) Traits() protocol.Traits {
	framing, _ := c.framings()
	traits := c.setup.Traits("Thrift (" + c.codec.name + ", " + framing + ")")
	traits.TimeoutAdvice = c.advice
	return traits
}

func (c *tcpClient) NewWorker() protocol.Worker {
	w := &tcpWorker{tcpClient: c, writer: newWriter(c.codec)}
	for _, k := range c.kinds {
		w.builders = append(w.builders, k.template.NewBuilder())
	}
	return w
}

// tcpWorker holds what the sessions of one engine worker share.
type tcpWorker struct {
	*tcpClient
	builders []*driver.Builder
	writer   *writer
}

// session is one TCP connection. Its responses are read by a coroutine, as a buffered one has no
// length: only parsing it shows where it ends.
type session struct {
	*tcpWorker
	conn   protocol.Conn
	pipe   *pull.Pipe
	reused bool
	prefix [4]byte // scratch for a frame's size
	start  [4]byte // of the response's message

	call      *protocol.Call // nil between calls
	flight    flight
	built     []byte // a templated tail
	unsent    []byte // of the request's tail
	begun     bool   // some of the response has come
	received  int    // bytes of it
	response  response
	responded bool
}

func (w *tcpWorker) Open(conn protocol.Conn) protocol.Session {
	s := &session{tcpWorker: w, conn: conn, flight: flight{statusField: ":status"}}
	s.pipe = pull.Start(s.readResponses)
	conn.Allow(1)
	return s
}

func (s *session) Start(call *protocol.Call) {
	tail, err := s.begin(call)
	if err != nil {
		s.conn.Finish(call, wire.Unbuilt(call, err))
		return
	}
	s.call = call
	s.unsent = tail
	s.begun = false
	s.received = 0
	s.flight.sequence = s.flight.sequence%math.MaxInt32 + 1
	head := s.writer.head(s.flight.kind, s.flight.sequence)
	if s.framed {
		_, _ = s.conn.Write(binary.BigEndian.AppendUint32(s.prefix[:0], uint32(len(head)+len(tail))))
	}
	_, _ = s.conn.Write(head)
	s.Resume()
}

func (s *session) Resume() { s.unsent = protocol.WriteBulk(s.conn, s.unsent) }

// Cancel gives up the connection, as Thrift has no other way to end a call.
func (s *session) Cancel(*protocol.Call) {
	s.conn.Retire()
	s.call, s.unsent = nil, nil
}

func (s *session) Receive(data []byte) error {
	if s.call == nil {
		return errUnasked
	}
	s.begun, s.received = true, s.received+len(data)
	if s.call.Checked {
		if err := s.call.Keep(min(s.received, maxResponse)); err != nil { // the reader holds a response to its own limit
			return err
		}
	}
	err := s.pipe.Receive(data)
	if !s.responded {
		return err
	}
	if !s.answered.Load() {
		s.answered.Store(true)
	}
	// After an early answer, the server would take the next request for the rest of this one.
	if err != nil || len(s.unsent) > 0 {
		s.conn.Retire()
	}
	s.finish(s.flight.judge(s.response))
	return nil
}

func (s *session) finish(outcome *protocol.Outcome) {
	call := s.call
	s.call = nil
	s.unsent = nil
	s.responded = false
	s.reused = true
	s.conn.Finish(call, outcome)
}

func (s *session) readResponses(pipe *pull.Pipe) error {
	r := newReader(s.codec)
	r.source.More = func(maximum int) ([]byte, error) {
		input, err := pipe.Peek()
		input = input[:min(len(input), maximum)]
		pipe.Discard(len(input))
		return input, err
	}
	for {
		err := s.unframe(pipe, &r.source)
		if err == nil {
			s.response, err = r.read(s.start, &s.flight)
		}
		if err != nil {
			return err
		}
		s.responded = true
		if pipe.Buffered()+r.source.Unread() > 0 {
			return errUnasked
		}
	}
}

// unframe waits for a response, and begins its message. No codec's first four bytes make a size within
// the limit, so they tell the two framings apart.
func (s *session) unframe(pipe *pull.Pipe, message *thriftwire.Source) error {
	if _, err := io.ReadFull(pipe, s.start[:]); err != nil {
		return err
	}
	start := s.start
	size := int64(binary.BigEndian.Uint32(start[:]))
	framed := codecOf(start) == nil
	switch {
	case !framed:
		message.BeginUnsized(s.start[:])
	case size > maxResponse && isOtherProtocol(start):
		return notThrift(start)
	case size > maxResponse:
		return errTooLarge
	case size < int64(len(start)):
		return errCutShort
	default:
		if _, err := io.ReadFull(pipe, s.start[:]); err != nil {
			return err
		}
		message.Begin(s.start[:], int(size))
	}
	if framed != s.framed && codecOf(s.start) != nil {
		_, other := s.framings()
		return protocol.Malformed("the server's response is %s: give --framing %[1]s", other)
	}
	return nil
}

// isOtherProtocol reports whether a response begins as text or as a TLS alert, and so not with a frame's size.
func isOtherProtocol(start [4]byte) bool {
	unprintable := func(b byte) bool { return (b < ' ' || b > '~') && b != '\r' && b != '\n' }
	return string(start[:2]) == "\x15\x03" || !slices.ContainsFunc(start[:], unprintable)
}

func (s *session) End(cause error) {
	s.pipe.Stop(cause)
	if s.call == nil {
		return
	}
	outcome := protocol.Broken(cause, s.begun)
	if s.reused && !s.begun && s.conn.Unread() { // the server closed a kept connection as we took it up again
		s.conn.Resend(s.call, outcome)
		return
	}
	if !s.begun && outcome.Sign == protocol.MaybeTLS {
		outcome.Error += s.advice()
	}
	s.finish(outcome)
}
