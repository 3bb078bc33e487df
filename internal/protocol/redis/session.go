package redis

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/socket"
	"rpclab/internal/wire"
	"rpclab/result"
)

// maxPrefixes bounds a worker's statuses, as a script may begin an error with any word.
const maxPrefixes = 32

// worker holds what the sessions of one engine worker share.
type worker struct {
	*client
	shared   socket.Worker
	encoder  *encoder
	prefixes map[string]bool // those that have become statuses
	json     []byte          // the latest response that was converted
}

type session struct {
	*socket.Link
	*worker
	response []byte
	// awaited has, from awaited[next] on, the handles of the commands that the server has yet to answer, in order.
	// A call that has been given up keeps its place, so that its response is not taken for the next one's.
	awaited []uint32
	next    int
}

func (w *worker) Open(conn protocol.Conn) protocol.Session {
	s := &session{Link: w.shared.Link(conn), worker: w}
	s.Run(s.converse)
	return s
}

func (s *session) Start(call *protocol.Call) {
	f := s.Begin(call)
	if f == nil {
		return
	}
	if command := s.kinds[call.Kind].command; command != nil {
		s.await(f.Handle)
		s.Put(command, true)
		return
	}
	joined, _, err := f.Body(0)
	if err == nil {
		s.Scratch, err = s.encoder.append(s.Scratch[:0], joined)
	}
	if err != nil {
		s.Finish(f, wire.Unbuilt(f.Call, err))
		return
	}
	s.await(f.Handle)
	s.Put(s.Scratch, false)
}

// await notes that a command is being sent. Its handle is 0 if it is no call's.
func (s *session) await(handle uint32) {
	if 2*s.next >= len(s.awaited) {
		s.awaited = append(s.awaited[:0], s.awaited[s.next:]...)
		s.next = 0
	}
	s.awaited = append(s.awaited, handle)
}

// Cancel gives up the connection, as any later call would wait behind this one. Those that are on it may still end well.
func (s *session) Cancel(call *protocol.Call) {
	s.Link.Cancel(call)
	s.Conn.Retire()
}

func (s *session) converse() error {
	for _, command := range s.preamble {
		s.await(0)
		s.Put(appendCommand(nil, command), true)
		if _, err := s.read(); err != nil {
			return err
		}
		if string(s.response) != "+OK\r\n" {
			return s.unwanted(fmt.Sprintf("the server refused %s", command[0]))
		}
	}
	s.Conn.Allow(s.depth)
	for {
		f, err := s.read()
		if err != nil {
			return err
		}
		if f != nil {
			s.Finish(f, s.judge(f))
		}
	}
}

// read reads a response into s.response, and returns the call that it answers, if that is still in flight.
func (s *session) read() (*socket.Pending, error) {
	s.Between()
	marker, err := s.ReadByte()
	if err != nil {
		return nil, err
	}
	s.response = s.response[:0]
	if s.next == len(s.awaited) {
		if err := s.scan(marker, 0, false); err != nil {
			return nil, err
		}
		return nil, s.unwanted("the server spoke out of turn")
	}
	handle := s.awaited[s.next]
	s.next++
	s.Charge(handle)
	f := s.Find(handle)
	err = s.scan(marker, 0, f != nil && f.Keeps())
	return s.Find(handle), err
}

// failure returns the text of the latest response, if that is an error.
func (s *session) failure() (text []byte, ok bool) {
	return bytes.CutPrefix(bytes.TrimSuffix(s.response, []byte("\r\n")), []byte("-"))
}

// unwanted returns the fault of a response that ends the connection.
func (s *session) unwanted(what string) error {
	text, failed := s.failure()
	if !failed {
		return protocol.Malformed("%s", what)
	}
	quoted := s.kinds[0].Quote(text, &wire.Request{})
	return protocol.NewFault(s.status(quoted), what+": "+quoted)
}

func (s *session) judge(f *socket.Pending) *protocol.Outcome {
	text, failed := s.failure()
	switch {
	case !failed && f.Keeps():
		return f.AcceptShowing(s.convert(s.response))
	case !failed:
		return f.Accept(nil)
	}
	return f.Repeated(text, func() *protocol.Outcome { return s.describe(f, text) })
}

func (s *session) describe(f *socket.Pending, text []byte) *protocol.Outcome {
	status := s.status(f.Quote(text))
	outcome := f.Judge(status, bytes.TrimPrefix(text, []byte(status+" ")))
	if outcome.Error != "" && (bytes.HasPrefix(text, []byte("ERR unknown command")) ||
		bytes.HasPrefix(text, []byte("ERR unknown subcommand")) || bytes.HasPrefix(text, []byte("ERR wrong number of arguments"))) {
		outcome.Sign = protocol.WrongCall
	}
	return outcome
}

func (w *worker) status(text string) string {
	prefix, _, _ := strings.Cut(text, " ")
	if !w.prefixes[prefix] && (len(w.prefixes) == maxPrefixes || prefix == socket.OK || !errorPrefix.MatchString(prefix)) {
		return "ERR"
	}
	w.prefixes[prefix] = true
	return prefix
}

// Limits, far above what Redis sends.
const (
	maxDepth = 64
	maxLine  = 64 << 10
)

var (
	errTooDeep  = protocol.NewFault(result.StatusTooLarge, "the response's arrays pass the limit of 64 levels")
	errLongLine = protocol.NewFault(result.StatusTooLarge, "a line of the response passes the limit of 64 KiB")
	errNotRESP  = protocol.Malformed("the response is not in Redis's protocol")
)

// scan reads the rest of a value whose first byte was marker. Its first line goes into s.response, and
// all of it if it is to be kept. No library does this, as each of them recurses
// without a bound, and most allocate what a length says.
func (s *session) scan(marker byte, depth int, keep bool) (err error) {
	if strings.IndexByte("+-:$*", marker) < 0 {
		return errNotRESP
	}
	start := len(s.response)
	line, err := s.line(marker)
	if err != nil || marker == '+' || marker == '-' {
		return err
	}
	n, err := strconv.ParseInt(string(line), 10, 64)
	switch {
	case err != nil, line[0] == '+', marker != ':' && n < -1:
		return errNotRESP
	case marker == ':', n == -1:
		return nil
	case n > socket.MaxLength:
		return socket.ErrTooLong
	case marker == '$':
		return s.bulk(n, keep)
	case depth == maxDepth:
		return errTooDeep
	}
	for ; n > 0 && err == nil; n-- {
		if !keep {
			s.response = s.response[:start+1]
		}
		if marker, err = s.ReadByte(); err == nil {
			err = s.scan(marker, depth+1, keep)
		}
	}
	return err
}

// line appends a line to s.response, and returns it without its marker and its end.
func (s *session) line(marker byte) ([]byte, error) {
	start := len(s.response)
	s.response = append(s.response, marker)
	for s.response[len(s.response)-1] != '\n' {
		input, err := s.Peek()
		if err != nil {
			return nil, err
		}
		if end := bytes.IndexByte(input, '\n'); end >= 0 {
			input = input[:end+1]
		}
		if len(s.response)-start+len(input) > maxLine+1 {
			return nil, errLongLine
		}
		if s.response, err = s.Take(s.response, uint64(len(input)), true); err != nil {
			return nil, err
		}
	}
	line, ok := bytes.CutSuffix(s.response[start+1:], []byte("\r\n"))
	if !ok {
		return nil, errNotRESP
	}
	return line, nil
}

func (s *session) bulk(length int64, keep bool) (err error) {
	if s.response, err = s.Take(s.response, uint64(length), keep); err != nil {
		return err
	}
	s.response, err = s.Take(s.response, 2, true)
	if err == nil && !bytes.HasSuffix(s.response, []byte("\r\n")) {
		return errNotRESP
	}
	return err
}
