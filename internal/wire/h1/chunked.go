package h1

import (
	"bufio"
	"bytes"
	"net/textproto"
	"strconv"
	"strings"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
	"rpclab/result"
)

// chunked reads a step of a chunked body (RFC 9112, section 7.1), and returns what follows it.
// net/http's decoder blocks, and refuses legal chunks: a space before an extension, or many extensions.
func (s *session) chunked(data []byte) (rest []byte, _ error) {
	end := bytes.IndexByte(data, '\n') + 1
	if end == 0 {
		end = len(data)
	}
	line, rest := data[:end], data[end:]
	if len(s.partial) > 0 || line[end-1] != '\n' {
		s.partial = append(s.partial, line...)
		line = s.partial
	}
	switch {
	case len(line) > wire.MaxHead:
		return nil, wire.ErrHeadTooLarge
	case s.state == afterChunk && !strings.HasPrefix("\r\n", string(line)): //nolint:gocritic // the line may be unfinished
		return nil, badChunks("one is longer than its size")
	case line[len(line)-1] != '\n':
		return rest, nil
	case s.state == inTrailers:
		return rest, s.trailers(line)
	}
	s.partial = nil
	if s.state == afterChunk {
		s.state = inChunkSize
		return rest, nil
	}
	line, ended := bytes.CutSuffix(line, []byte("\r\n"))
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, err := strconv.ParseUint(string(bytes.TrimRight(digits, " \t")), 16, strconv.IntSize-1)
	if err != nil || !ended {
		return nil, badChunks("one does not begin with its size")
	}
	s.state, s.left = inChunk, int(size)
	if size == 0 {
		s.state = inTrailers
	}
	return rest, nil
}

// trailers takes the whole lines that have followed the last chunk so far.
func (s *session) trailers(lines []byte) error {
	if string(lines) == "\r\n" || string(lines) == "\n" {
		s.state, s.partial = complete, nil
		return nil
	}
	if headEnd(lines, max(len(lines)-len("\n\r\n"), 0)) < 0 {
		if s.partial == nil {
			s.partial = bytes.Clone(lines)
		}
		return nil
	}
	fields, err := textproto.NewReader(bufio.NewReaderSize(bytes.NewReader(lines), len(lines))).ReadMIMEHeader()
	if err != nil {
		return malformed("the response's chunks are malformed", err)
	}
	for name, values := range fields {
		name = strings.ToLower(name)
		for _, value := range values {
			if name == protocol.TimingField {
				protocol.AddTiming(s.call, value)
			}
			s.exchange.Field(name, value)
		}
	}
	s.state, s.partial = complete, nil
	return nil
}

func badChunks(why string) error {
	return protocol.NewFault(result.StatusMalformed, "the response's chunks are malformed: "+why)
}
