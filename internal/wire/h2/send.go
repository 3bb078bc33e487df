package h2

import (
	"encoding/binary"
	"slices"

	"golang.org/x/net/http2"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

func (s *session) writeFrame(kind http2.FrameType, flags http2.Flags, id uint32, payload []byte) {
	header := s.frameHeader[:]
	binary.BigEndian.PutUint32(header, uint32(len(payload))<<8|uint32(kind))
	header[4] = byte(flags)
	binary.BigEndian.PutUint32(header[5:], id)
	_, _ = s.conn.Write(header)
	_, _ = s.conn.Write(payload)
}

func (s *session) writeHeaders(st *stream, request *wire.Request) {
	s.block = s.encoder.encode(s.block[:0], request)
	kind := http2.FrameHeaders
	flags := http2.Flags(0)
	block := s.block
	if st.sentEnd {
		flags = http2.FlagHeadersEndStream
	}
	for len(block) > s.frameSize {
		s.writeFrame(kind, flags, st.id, block[:s.frameSize])
		kind = http2.FrameContinuation
		flags = 0
		block = block[s.frameSize:]
	}
	s.writeFrame(kind, flags|http2.FlagHeadersEndHeaders, st.id, block)
}

// push sends as much of the stream's body as the windows and the socket allow. It reports whether
// that was all of it. If not, the stream has joined the queued ones.
func (s *session) push(st *stream) bool {
	for !st.sentEnd && (len(st.body) > 0 || !st.open) {
		size := int(min(int64(min(len(st.body), s.frameSize)), max(min(st.sendWindow, s.sendWindow), 0)))
		if size == 0 && len(st.body) > 0 {
			if st.blockedSince == 0 {
				st.blockedSince = s.conn.Now()
			}
			return s.hold(st)
		}
		s.unblock(st)
		if s.conn.Congested() {
			return s.hold(st)
		}
		var flags http2.Flags
		if size == len(st.body) && !st.open {
			flags, st.sentEnd = http2.FlagDataEndStream, true
		}
		s.writeFrame(http2.FrameData, flags, st.id, st.body[:size])
		if st.sentEnd && len(st.request.Body) > wire.SmallBody {
			st.written = s.conn.Written()
		}
		st.body = st.body[size:]
		st.sendWindow -= int64(size)
		s.sendWindow -= int64(size)
	}
	return true
}

func (s *session) delivered(st *stream) bool {
	return st.sentEnd && (st.written == 0 || s.conn.Transmitted() >= st.written)
}

func (s *session) hold(st *stream) bool {
	if !st.queued {
		// Under a window that never opens, calls come and go with no Resume to clear them out.
		if len(s.queued) > 2*len(s.streams) {
			s.queued = slices.DeleteFunc(s.queued, func(id uint32) bool { return s.streams[id] == nil })
		}
		st.queued = true
		s.queued = append(s.queued, st.id)
	}
	return false
}

func (s *session) unblock(st *stream) {
	if st.blockedSince != 0 {
		st.call.Blocked += s.conn.Now() - st.blockedSince
		st.blockedSince = 0
	}
}

// Resume lets the queued streams send, oldest first.
func (s *session) Resume() {
	kept := s.queued[:0]
	for _, id := range s.queued {
		switch st := s.streams[id]; {
		case st == nil:
		case !s.push(st):
			kept = append(kept, id)
		default:
			st.queued = false
			if st.open {
				s.conn.Writable(st.call)
			}
		}
	}
	s.queued = kept
}

func (s *session) Send(call *protocol.Call) bool {
	st := s.streams[call.Handle]
	var err error
	if st.body, err = st.exchange.(wire.StreamExchange).Next(); err != nil {
		outcome := wire.Unbuilt(err)
		outcome.Sign = protocol.NoSign // the call itself was sent
		s.abandon(st, http2.ErrCodeCancel, outcome)
		return false
	}
	return s.push(st)
}

func (s *session) CloseSend(call *protocol.Call) {
	st := s.streams[call.Handle]
	st.open = false
	s.push(st)
}
