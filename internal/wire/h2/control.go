package h2

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/net/http2"

	"rpclab/internal/protocol"
	"rpclab/result"
)

// controlFrames is one Framer for all of a worker's connections. It holds no state between the
// frames that it is given. Its writes cannot fail, as they go to a protocol.Conn.
type controlFrames struct {
	framer *http2.Framer
	in     bytes.Reader
	out    struct{ io.Writer }
}

func (c *controlFrames) init() { c.framer = http2.NewFramer(&c.out, &c.in) }

func (s *session) framer() *http2.Framer {
	s.control.out.Writer = s.conn
	return s.control.framer
}

func (s *session) controlFrame(raw []byte) error {
	s.control.in.Reset(raw)
	frame, err := s.framer().ReadFrame()
	if err != nil {
		return s.badControlFrame(http2.FrameType(raw[3]), err)
	}
	switch frame := frame.(type) {
	case *http2.SettingsFrame:
		return s.settings(frame)
	case *http2.WindowUpdateFrame:
		return s.windowUpdate(frame)
	case *http2.PingFrame:
		if !frame.IsAck() {
			return s.framer().WritePing(true, frame.Data)
		}
		s.pingSince = 0
	case *http2.RSTStreamFrame:
		s.conn.Note(protocol.StreamReset)
		s.reset(frame)
		return s.checkOpened(frame.Type, frame.StreamID)
	case *http2.GoAwayFrame:
		s.conn.Note(protocol.GoAway)
		s.leave(frame)
	case *http2.PushPromiseFrame:
		return s.violation(http2.ErrCodeProtocol, "a push, which we had turned off")
	}
	return nil // PRIORITY and unknown frames are ignored
}

func (s *session) badControlFrame(kind http2.FrameType, err error) error {
	var onStream http2.StreamError
	if errors.As(err, &onStream) {
		if st := s.streams.get(onStream.StreamID); st != nil {
			s.malformed(st, fmt.Sprintf("HTTP/2: the server sent a bad %v frame", kind))
		}
		return nil
	}
	code := http2.ConnectionError(http2.ErrCodeProtocol)
	errors.As(err, &code)
	return s.violation(http2.ErrCode(code), "a bad %v frame", kind)
}

func (s *session) settings(frame *http2.SettingsFrame) error {
	if frame.IsAck() {
		return nil
	}
	s.conn.Note(protocol.Settings)
	limit := -1
	if !s.greeted {
		limit = protocol.NoLimit
	}
	err := frame.ForeachSetting(func(setting http2.Setting) error {
		if setting.Valid() != nil || setting.ID == http2.SettingEnablePush && setting.Val == 1 { // only a client may
			return s.violation(http2.ErrCodeProtocol, "the bad setting %v", setting)
		}
		switch setting.ID {
		case http2.SettingMaxConcurrentStreams:
			limit = int(min(setting.Val, protocol.NoLimit))
		case http2.SettingMaxFrameSize:
			s.frameSize = int(setting.Val)
		case http2.SettingHeaderTableSize:
			s.encoder.resize(setting.Val)
		case http2.SettingInitialWindowSize:
			// Open streams move by the difference, and may go below zero.
			for _, st := range s.streams.newestFirst() {
				st.sendWindow += int64(setting.Val) - s.streamCredit
				if st.sendWindow > maxWindow {
					return s.violation(http2.ErrCodeFlowControl, "a window past 2^31")
				}
			}
			s.streamCredit = int64(setting.Val)
		}
		return nil
	})
	if err != nil {
		return err
	}
	_ = s.framer().WriteSettingsAck()
	// No call starts before the first SETTINGS, so none can pass a limit that we have yet to hear.
	s.greeted = true
	if limit >= 0 {
		s.conn.Allow(limit)
	}
	s.Resume()
	return nil
}

// Ping sends empty SETTINGS, which a server must acknowledge at once (RFC 9113, section 6.5.3).
// gRPC servers end a connection on which a few PINGs come within minutes, and count no SETTINGS.
func (s *session) Ping() { _ = s.framer().WriteSettings() }

func (s *session) windowUpdate(frame *http2.WindowUpdateFrame) error {
	if frame.StreamID == 0 {
		s.sendWindow += int64(frame.Increment)
		if s.sendWindow > maxWindow {
			return s.violation(http2.ErrCodeFlowControl, "a window past 2^31")
		}
	} else if st := s.streams.get(frame.StreamID); st != nil {
		st.sendWindow += int64(frame.Increment)
		if st.sendWindow > maxWindow {
			s.malformed(st, "HTTP/2: the server sent a window past 2^31")
		}
	} else if err := s.checkOpened(frame.Type, frame.StreamID); err != nil {
		return err
	}
	s.Resume()
	return nil
}

func (s *session) reset(frame *http2.RSTStreamFrame) {
	st := s.streams.get(frame.StreamID)
	if st == nil {
		return
	}
	outcome := &protocol.Outcome{Status: result.StatusStreamReset, Error: "the server reset the stream: " + frame.ErrCode.String()}
	if s.ResetStatus != nil {
		outcome.Status = s.ResetStatus(frame.ErrCode)
	}
	if frame.ErrCode == http2.ErrCodeRefusedStream {
		s.resend(st, outcome)
	} else {
		s.finish(st, outcome)
	}
}

// leave handles GOAWAY. Streams past its last one were not processed (RFC 9113, section 8.7).
func (s *session) leave(frame *http2.GoAwayFrame) {
	s.conn.Retire()
	text := "the server sent GOAWAY: " + frame.ErrCode.String()
	if debug := frame.DebugData(); len(debug) > 0 {
		text += fmt.Sprintf(" (%.100s)", debug)
	}
	if frame.ErrCode != http2.ErrCodeNo {
		s.goAway = protocol.NewFault(result.StatusClosed, text)
	}
	for _, st := range s.streams.newestFirst() {
		if st.id > frame.LastStreamID {
			s.resend(st, &protocol.Outcome{Status: result.StatusClosed, Error: text})
		}
	}
}

func (s *session) resend(st *stream, outcome *protocol.Outcome) {
	if st.begun { // so it was processed, whatever the server says now
		s.finish(st, outcome)
		return
	}
	s.forget(st)
	s.conn.Resend(st.call, outcome)
}
