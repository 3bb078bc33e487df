package h1

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

type state int

const (
	inHead state = iota
	inSizedBody
	inChunkedBody
	inBodyUntilClose
	complete
)

// reply is the progress of the reply being read.
type reply struct {
	state   state
	begun   bool
	partial []byte // a head whose end has not come
	left    int    // bytes of a sized body
	chunks  *chunkReader
}

var errUnasked = errors.New("the server sent bytes that answer no request")

func (s *session) Receive(data []byte) (err error) {
	for len(data) > 0 {
		if s.call == nil && !s.reused && !bytes.HasPrefix(data, []byte("HTTP/")) { // a server that speaks first
			return notHTTP(data)
		} else if s.call == nil {
			return errUnasked
		}
		s.begun = true
		var outcome *protocol.Outcome
		switch s.state {
		case inHead:
			data, err = s.head(data)
		case inSizedBody:
			n := min(len(data), s.left)
			outcome, data = s.exchange.Data(data[:n]), data[n:]
			if s.left -= n; s.left == 0 {
				s.state = complete
			}
		case inChunkedBody:
			data, outcome, err = s.chunked(data)
		default:
			outcome, data = s.exchange.Data(data), nil
		}
		switch {
		case err != nil:
			return err
		case outcome != nil:
			s.conn.Retire()
			s.finish(outcome)
			return nil
		case s.state == complete:
			s.finish(s.exchange.End())
		}
	}
	return nil
}

// head gathers a reply's head, and returns what follows it.
func (s *session) head(data []byte) (rest []byte, err error) {
	// A busy server repeats its head to the byte until the date changes.
	if len(s.partial) == 0 && len(s.parsed) > 0 && bytes.HasPrefix(data, s.parsed) {
		return data[len(s.parsed):], s.begin()
	}
	searched := len(s.partial)
	if searched > 0 {
		s.partial = append(s.partial, data...)
		data = s.partial
	} else if data = bytes.TrimLeft(data, "\r\n"); len(data) == 0 {
		return nil, nil
	}
	if n := min(len(data), len("HTTP/")); string(data[:n]) != "HTTP/"[:n] {
		return nil, notHTTP(data)
	}
	end := headEnd(data, max(searched-2, 0))
	if end > wire.MaxHead || end < 0 && len(data) > wire.MaxHead {
		return nil, wire.ErrHeadTooLarge
	}
	if end < 0 {
		if searched == 0 {
			s.partial = bytes.Clone(data)
		}
		return nil, nil
	}
	s.partial = nil
	if err := s.parse(data[:end]); err != nil {
		return nil, err
	}
	return data[end:], s.begin()
}

// headStop goes after each head: the parser takes lines that end in a bare LF only if it sees this too.
const headStop = "\r\n\r\n"

// The parser's content lengths for a head that gives none.
const (
	chunked    = -1
	undeclared = -2
)

var saysClose = regexp.MustCompile(`(?im)^connection:.*\bclose\b`)

func (w *worker) parse(head []byte) error {
	w.parsed = append(append(w.parsed[:0], head...), headStop...)
	w.source.Reset(w.parsed)
	w.reader.Reset(&w.source)
	if err := w.header.Read(w.reader); err != nil {
		w.parsed = w.parsed[:0]
		return malformed("the reply's head is malformed", cmp.Or(errors.Unwrap(err), err))
	}
	w.parsed, w.closes = w.parsed[:len(head)], w.header.ConnectionClose()
	w.timing = append(w.timing[:0], w.header.PeekAll(protocol.TimingField)...)
	// The parser takes a missing length for a close, but a reply to HEAD needs none.
	if w.closes && w.header.ContentLength() == undeclared && w.header.IsHTTP11() {
		w.closes = saysClose.Match(head)
	}
	return nil
}

// malformed gives a parser's reason without the input that it quotes, which may hold cookies.
func malformed(what string, err error) error {
	reason, _, _ := strings.Cut(err.Error(), `"`)
	return &protocol.Fault{Status: protocol.StatusMalformed, Text: what + ": " + strings.TrimRight(reason, ": ")}
}

// headEnd returns the offset past the first empty line at or after from, or -1.
func headEnd(data []byte, from int) int {
	for {
		i := bytes.IndexByte(data[from:], '\n')
		if i < 0 {
			return -1
		}
		from += i + 1
		if bytes.HasPrefix(data[from:], []byte("\r\n")) {
			return from + 2
		} else if bytes.HasPrefix(data[from:], []byte("\n")) {
			return from + 1
		}
	}
}

func notHTTP(data []byte) error {
	fault := &protocol.Fault{Status: protocol.StatusMalformed, Sign: protocol.WrongProtocol,
		Text: fmt.Sprintf("the server does not speak HTTP/1.1: it began with %q", data[:min(len(data), 16)])}
	if len(data) > 3 && data[0] == 0 && data[3] == 4 { // a SETTINGS frame
		fault.Text = "the server answered HTTP/1.1 in HTTP/2: use --http 2, or grpc:// for gRPC"
	}
	return fault
}

// begin acts on the parsed head. RFC 9112, section 6.3, says where the body ends.
func (s *session) begin() error {
	code, length := s.header.StatusCode(), s.header.ContentLength()
	switch {
	case code == http.StatusSwitchingProtocols, code < 100:
		return &protocol.Fault{Status: protocol.StatusMalformed, Text: fmt.Sprintf("the server answered with status %d, which ends no call", code)}
	case code < 200:
		return nil
	}
	s.exchange.Status(code)
	for _, value := range s.timing {
		protocol.AddTiming(s.call, value)
	}
	if s.request.WantsFields {
		for name, value := range s.header.All() {
			s.exchange.Field(strings.ToLower(string(name)), string(value))
		}
	}
	if s.closes {
		s.conn.Retire()
	}
	switch {
	case length == 0, code == http.StatusNoContent, code == http.StatusNotModified, s.request.Head.Method == http.MethodHead:
		s.state = complete
	case length > 0:
		s.state, s.left = inSizedBody, length
	case length == chunked:
		s.state = inChunkedBody
	default:
		s.state = inBodyUntilClose
	}
	return nil
}
