package h2

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"golang.org/x/net/http2"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
	"rpclab/result"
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
			return &protocol.Fault{Status: result.StatusMalformed, Sign: protocol.MaybeTLS,
				Text: "the server answered HTTP/2 in HTTP/1.1, so it does not speak HTTP/2 on this port"}
		}
		return &protocol.Fault{Status: result.StatusMalformed, Sign: protocol.MaybeTLS,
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
	id := binary.BigEndian.Uint32(frame[5:]) & maxStreamID
	payload := frame[frameHeaderSize:]
	if continues := kind == http2.FrameContinuation; continues != (s.fields.id != 0) || continues && id != s.fields.id {
		return s.violation(http2.ErrCodeProtocol, "a %v frame out of order with a header block", kind)
	}
	switch kind {
	case http2.FrameContinuation:
		return s.fragment(flags, payload)
	case http2.FrameHeaders, http2.FrameData:
		s.idle.Heard()
	case http2.FrameGoAway: // it tells exactly which requests were read
		s.idle.Heard()
		return s.controlFrame(frame)
	default:
		return s.controlFrame(frame)
	}

	if err := s.checkOpened(kind, id); err != nil {
		return err
	}
	content, ok := unwrap(kind, flags, payload)
	if !ok {
		return s.violation(http2.ErrCodeProtocol, "a %v frame that is shorter than its padding", kind)
	}
	// The stream is nil once we have reset it. Its frames still count for the window and the table.
	st, ends := s.streams.get(id), flags.Has(http2.FlagDataEndStream)
	if st != nil && st.early != nil { // its response has ended
		st = nil
	}
	if kind == http2.FrameData {
		s.data(st, content, len(payload), ends)
		return nil
	}
	if !s.responded {
		s.responded = true
		s.conn.Note(protocol.ResponseBegan)
	}
	s.fields = fieldBlock{id: id, stream: st, ends: ends}
	return s.fragment(flags, content)
}

// checkOpened refuses a frame on a stream that is idle (RFC 9113, section 5.1). With push off, all even ones are.
func (s *session) checkOpened(kind http2.FrameType, id uint32) error {
	if id%2 == 0 || id >= s.nextID {
		return s.violation(http2.ErrCodeProtocol, "a %v frame on stream %d, which was never opened", kind, id)
	}
	return nil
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

// data takes a DATA frame. size includes the padding, which flow control counts.
func (s *session) data(st *stream, content []byte, size int, ends bool) {
	s.acknowledge(0, &s.unacked, size, s.ConnectionWindow)
	if st == nil {
		return
	}
	if !st.begun {
		s.malformed(st, "the response has a body before its headers")
		return
	}
	if st.bodiless && len(content) > 0 {
		s.malformed(st, "the response has a body, which its status or the method HEAD forbids")
		return
	}
	if st.expected >= 0 {
		st.expected -= int64(len(content))
		if st.expected < 0 {
			s.malformed(st, "the response is longer than its content-length")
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
	*unacked += size
	if *unacked > window/2 {
		_ = s.framer().WriteWindowUpdate(id, uint32(*unacked))
		*unacked = 0
	}
}

func (s *session) complete(st *stream) {
	var outcome *protocol.Outcome
	if st.expected > 0 {
		outcome = &protocol.Outcome{Status: result.StatusTruncated, Error: "the response is shorter than its content-length"}
	} else {
		outcome = st.exchange.End()
	}
	switch {
	case wire.NeedsDelivery(st.request, outcome) && !s.delivered(st):
		delivered := func() bool { return s.delivered(st) }
		settle := func(answer *protocol.Outcome) { s.settle(st, answer) }
		st.early = wire.AwaitDelivery(s.conn, st.call, outcome, delivered, settle)
	case st.sentEnd:
		s.finish(st, outcome)
	default:
		s.abandon(st, http2.ErrCodeNo, outcome) // the server answered early; gRPC asks for this code
	}
}
