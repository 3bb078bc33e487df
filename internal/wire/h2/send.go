package h2

import (
	"encoding/binary"
	"slices"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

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
	if st.call.Trace.Started() {
		s.block = appendTrace(s.block, st.call.Trace)
	}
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

// appendTrace adds a literal field that stays out of the dynamic table (RFC 7541, section 6.2.2).
func appendTrace(block []byte, trace protocol.Trace) []byte {
	block = append(block, 0, byte(len(protocol.TraceField)))
	block = append(block, protocol.TraceField...)
	return trace.Append(append(block, protocol.TraceSize))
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
		if len(s.queued) > 2*s.streams.count {
			s.queued = slices.DeleteFunc(s.queued, func(id uint32) bool { return s.streams.get(id) == nil })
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
		switch st := s.streams.get(id); {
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
	st := s.streams.get(call.Handle)
	var err error
	if st.body, err = st.exchange.(wire.StreamExchange).Next(); err != nil {
		outcome := wire.Unbuilt(call, err)
		outcome.Sign = protocol.NoSign // the call itself was sent
		s.abandon(st, http2.ErrCodeCancel, outcome)
		return false
	}
	return s.push(st)
}

func (s *session) CloseSend(call *protocol.Call) {
	st := s.streams.get(call.Handle)
	st.open = false
	s.push(st)
}

// encoder writes a connection's header blocks.
//
// Shared fields enter the dynamic table, as a real client's do, so the server's work is the usual.
// Once encoding a head leaves the table as it was, the same bytes stay right until the table
// changes. Fields that vary by call are never indexed, so they do not change it.
type encoder struct {
	hpack   *hpack.Encoder
	out     []byte
	changed bool // the table, during the current block
	heads   map[*wire.Head]encodedHead
}

// encodedHead is in two parts, as a call's own path must come before any regular field.
type encodedHead struct{ pseudo, regular []byte }

func (e *encoder) init() {
	e.hpack, e.heads = hpack.NewEncoder(e), map[*wire.Head]encodedHead{}
}

// Write takes one encoded field from hpack.
func (e *encoder) Write(field []byte) (int, error) {
	// RFC 7541, section 6: 01 starts a field that enters the table, and 001 a change of its size.
	e.changed = e.changed || field[0]>>6 == 0b01 || field[0]>>5 == 0b001
	e.out = append(e.out, field...)
	return len(field), nil
}

func (e *encoder) resize(tableSize uint32) {
	e.hpack.SetMaxDynamicTableSize(tableSize)
	clear(e.heads)
}

func (e *encoder) shared(name, value string) {
	_ = e.hpack.WriteField(hpack.HeaderField{Name: name, Value: value})
}

func (e *encoder) varying(name, value string) {
	_ = e.hpack.WriteField(hpack.HeaderField{Name: name, Value: value, Sensitive: true})
}

// encode appends the request's header block to the empty buffer.
func (e *encoder) encode(buffer []byte, request *wire.Request) []byte {
	head := request.Head
	known, ok := e.heads[head]
	e.out, e.changed = buffer, false
	e.out = append(e.out, known.pseudo...)
	if !ok {
		e.shared(":method", head.Method)
		e.shared(":scheme", head.Scheme)
		e.shared(":authority", head.Authority)
		if head.Path != "" {
			e.shared(":path", head.Path)
		}
	}
	pseudoEnd := len(e.out)
	if head.Path == "" {
		e.varying(":path", request.Path)
	}
	regularStart := len(e.out)
	e.out = append(e.out, known.regular...)
	if !ok {
		for _, f := range head.Fields {
			e.shared(f.Name, f.Value)
		}
		if e.changed {
			clear(e.heads)
		} else if !head.Transient {
			block := string(e.out)
			e.heads[head] = encodedHead{[]byte(block[:pseudoEnd]), []byte(block[regularStart:])}
		}
	}
	for _, f := range request.Fields {
		e.varying(f.Name, f.Value)
	}
	return e.out
}
