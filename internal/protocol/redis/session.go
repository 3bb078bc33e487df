package redis

import (
	"bytes"
	"fmt"
	"strings"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/socket"
	"rpclab/internal/wire"
)

// maxPrefixes bounds a worker's statuses, as a script may begin an error with any word.
const maxPrefixes = 32

// worker holds what the sessions of one engine worker share.
type worker struct {
	*client
	shared   socket.Worker
	encoder  encoder
	prefixes map[string]bool // those that have become statuses
}

type session struct {
	*socket.Link
	*worker
	response []byte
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
		s.Put(command, true)
		return
	}
	joined, _, err := f.Body(0)
	if err == nil {
		s.Scratch, err = s.encoder.append(s.Scratch[:0], joined)
	}
	if err != nil {
		s.Finish(f, wire.Unbuilt(err))
		return
	}
	s.Put(s.Scratch, false)
}

// Cancel gives up the connection, as only its place says whose a response is.
func (s *session) Cancel(call *protocol.Call) {
	s.Link.Cancel(call)
	s.Conn.Retire()
}

func (s *session) converse() error {
	for _, command := range s.preamble {
		s.Put(appendCommand(nil, command), true)
		if _, err := s.read(); err != nil {
			return err
		}
		if string(s.response) != "+OK\r\n" {
			return s.unwanted(fmt.Sprintf("the server refused %s", command[0]))
		}
	}
	s.Conn.Allow(1)
	for {
		f, err := s.read()
		if err != nil {
			return err
		}
		if f == nil {
			return s.unwanted("the server spoke out of turn")
		}
		s.Finish(f, s.judge(f))
	}
}

// read reads a response into s.response, and returns the call that it answers, if any.
func (s *session) read() (*socket.Pending, error) {
	s.Between()
	marker, err := s.ReadByte()
	if err != nil {
		return nil, err
	}
	handle := s.Latest()
	f := s.Find(handle)
	s.response = s.response[:0]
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
		return f.AcceptShowing(convert(s.response))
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
