package h2

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

const frameHeaderSize = 9

func (s *session) Receive(data []byte) error {
	for len(data) > 0 {
		if len(s.partial) == 0 && len(data) >= frameHeaderSize {
			if size := frameSize(data); size <= len(data) {
				if err := s.frame(data[:size]); err != nil {
					return err
				}
				data = data[size:]
				continue
			}
		}
		// Only a frame that straddles two reads is copied.
		want := frameHeaderSize
		if len(s.partial) >= frameHeaderSize {
			want = frameSize(s.partial)
		}
		n := min(want-len(s.partial), len(data))
		s.partial, data = append(s.partial, data[:n]...), data[n:]
		if len(s.partial) < frameHeaderSize {
			break
		}
		if err := s.admit(s.partial); err != nil {
			return err
		}
		if frame := s.partial; len(frame) == frameSize(frame) {
			s.partial = frame[:0]
			if err := s.frame(frame); err != nil {
				return err
			}
		}
	}
	return nil
}

func frameSize(header []byte) int { return frameHeaderSize + int(binary.BigEndian.Uint32(header)>>8) }

// admit checks what a frame's header alone can show.
func (s *session) admit(header []byte) error {
	size := frameSize(header) - frameHeaderSize
	if !s.greeted && (http2.FrameType(header[3]) != http2.FrameSettings || size > initialFrameSize) {
		if bytes.HasPrefix(header, []byte("HTTP/1.")) {
			return &protocol.Fault{Status: protocol.StatusMalformed, Sign: protocol.MaybeTLS,
				Text: "the server answered HTTP/2 in HTTP/1.1, so it does not speak HTTP/2 on this port"}
		}
		return &protocol.Fault{Status: protocol.StatusMalformed, Sign: protocol.MaybeTLS,
			Text: fmt.Sprintf("the server does not speak HTTP/2: it began with %q", header[:frameHeaderSize])}
	}
	if size > initialFrameSize {
		return s.violation(http2.ErrCodeFrameSize, "a frame of %d bytes, past the limit of %d", size, initialFrameSize)
	}
	return nil
}

func (s *session) frame(frame []byte) error {
	if err := s.admit(frame); err != nil {
		return err
	}
	kind, flags := http2.FrameType(frame[3]), http2.Flags(frame[4])
	id, payload := binary.BigEndian.Uint32(frame[5:])&maxStreamID, frame[frameHeaderSize:]
	if continues := kind == http2.FrameContinuation; continues != (s.fields.id != 0) || continues && id != s.fields.id {
		return s.violation(http2.ErrCodeProtocol, "a %v frame out of order with a header block", kind)
	}
	switch kind {
	case http2.FrameContinuation:
		return s.fragment(flags, payload)
	case http2.FrameHeaders, http2.FrameData:
	default:
		return s.controlFrame(frame)
	}

	if id%2 == 0 || id >= s.nextID {
		return s.violation(http2.ErrCodeProtocol, "a %v frame on stream %d, which was never opened", kind, id)
	}
	content, ok := unwrap(kind, flags, payload)
	if !ok {
		return s.violation(http2.ErrCodeProtocol, "a %v frame that is shorter than its padding", kind)
	}
	// The stream is nil once we have reset it. Its frames still count for the window and the table.
	st, ends := s.streams[id], flags.Has(http2.FlagDataEndStream)
	if kind == http2.FrameData {
		s.data(st, content, len(payload), ends)
		return nil
	}
	if !s.replied {
		s.replied = true
		s.conn.Note(protocol.ReplyBegan)
	}
	s.fields = fieldBlock{id: id, stream: st, ends: ends}
	return s.fragment(flags, content)
}

// unwrap strips padding and priority from a HEADERS or DATA frame.
func unwrap(kind http2.FrameType, flags http2.Flags, payload []byte) (content []byte, ok bool) {
	start, end := 0, len(payload)
	if flags.Has(http2.FlagDataPadded) {
		if len(payload) == 0 {
			return nil, false
		}
		start, end = 1, end-int(payload[0])
	}
	if kind == http2.FrameHeaders && flags.Has(http2.FlagHeadersPriority) {
		start += 5
	}
	if start > end {
		return nil, false
	}
	return payload[start:end], true
}

// fieldBlock is the header block being read.
type fieldBlock struct {
	id      uint32 // 0 between blocks
	stream  *stream
	ends    bool // the stream, with this block
	status  int
	encoded int // bytes so far
	decoded int
	fault   string
}

func (s *session) fragment(flags http2.Flags, fragment []byte) error {
	block := &s.fields
	if block.stream != nil && s.streams[block.id] == nil {
		block.stream = nil // cancelled between two fragments
	}
	_, err := s.decoder.Write(fragment)
	last := flags.Has(http2.FlagHeadersEndHeaders)
	if err == nil && last {
		err = s.decoder.Close()
	}
	block.encoded += frameHeaderSize + len(fragment)
	switch {
	case max(block.encoded, block.decoded) > wire.MaxHead, err != nil && errors.Is(err, hpack.ErrStringLength):
		return wire.ErrHeadTooLarge
	case err != nil:
		return s.violation(http2.ErrCodeCompression, "headers that cannot be decoded: %v", err)
	case !last:
		return nil
	}

	block.id = 0
	switch st := block.stream; {
	case st == nil:
	case block.fault != "":
		s.malformed(st, block.fault)
	case !st.begun && block.status == 0:
		s.malformed(st, "the reply has no :status")
	case !st.begun && block.status < 200 && block.ends:
		s.malformed(st, "the reply ended after an interim status")
	case !st.begun && block.status < 200:
	case block.ends:
		s.complete(st)
	case st.begun:
		s.malformed(st, "the reply goes on after its trailers")
	default:
		st.begun = true
	}
	return nil
}

// field hears each field of a block from the decoder.
func (s *session) field(f hpack.HeaderField) {
	block := &s.fields
	st := block.stream
	if block.decoded += int(f.Size()); st == nil || block.fault != "" || block.decoded > wire.MaxHead {
		return
	}
	switch {
	case f.IsPseudo():
		code, _ := strconv.Atoi(f.Value)
		if f.Name != ":status" || st.begun || block.status != 0 || len(f.Value) != 3 || code < 100 {
			block.fault = fmt.Sprintf("the reply has the bad field %.40q", f.Name+": "+f.Value)
		} else if block.status = code; code >= 200 {
			st.bodiless = st.bodiless || code == 204 || code == 304
			st.exchange.Status(code)
		}
	case st.begun:
		st.field(f)
	case block.status == 0:
		block.fault = "the reply does not begin with :status"
	case block.status >= 200:
		if f.Name == "content-length" && !st.bodiless {
			length, err := strconv.ParseUint(f.Value, 10, 63)
			if st.expected = int64(length); err != nil {
				block.fault = fmt.Sprintf("the reply has the bad content-length %.40q", f.Value)
			}
		}
		st.field(f)
	}
}

func (st *stream) field(f hpack.HeaderField) {
	if f.Name == protocol.TimingField {
		protocol.AddTiming(st.call, f.Value)
	}
	st.exchange.Field(f.Name, f.Value)
}

// data takes a DATA frame. size includes the padding, which flow control counts.
func (s *session) data(st *stream, content []byte, size int, ends bool) {
	s.acknowledge(0, &s.unacked, size, s.ConnectionWindow)
	if st == nil {
		return
	}
	if !st.begun {
		s.malformed(st, "the reply has a body before its headers")
		return
	}
	if st.expected >= 0 {
		if st.expected -= int64(len(content)); st.expected < 0 {
			s.malformed(st, "the reply is longer than its content-length")
			return
		}
	}
	if outcome := st.exchange.Data(content); outcome != nil {
		s.abandon(st, http2.ErrCodeCancel, outcome)
	} else if ends {
		s.complete(st)
	} else {
		s.acknowledge(st.id, &st.unacked, size, s.StreamWindow)
	}
}

// acknowledge gives a window back once half of it is used.
func (s *session) acknowledge(id uint32, unacked *int, size, window int) {
	if *unacked += size; *unacked > window/2 {
		_ = s.framer().WriteWindowUpdate(id, uint32(*unacked))
		*unacked = 0
	}
}

func (s *session) complete(st *stream) {
	var outcome *protocol.Outcome
	if st.expected > 0 {
		outcome = &protocol.Outcome{Status: protocol.StatusTruncated, Error: "the reply is shorter than its content-length"}
	} else {
		outcome = st.exchange.End()
	}
	if st.sentEnd {
		s.finish(st, outcome)
	} else {
		s.abandon(st, http2.ErrCodeCancel, outcome) // the server answered early
	}
}
