package h3

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/quic-go/quicvarint"

	"rpclab/internal/wire"
	"rpclab/internal/wire/blocking"
)

// The types of one-way streams (RFC 9114, section 6.2, and RFC 9204, section 4.2).
const (
	streamControl = iota
	streamPush
	streamEncoder
	streamDecoder
)

const (
	settingMaxFieldSection = 0x6
	// maxControlFrame bounds a SETTINGS or GOAWAY frame, in bytes.
	maxControlFrame = 8 << 10
)

var errPush = violated(http3.ErrCodeIDError, "the server pushed, which was not allowed")

// control runs the one-way streams of a connection, each on a goroutine.
type control struct {
	link   *blocking.Link
	opened [streamDecoder + 1]atomic.Bool // by the server, for each type
}

// run returns why the connection ended.
func (c *control) run() error {
	conn := c.link.QUIC
	settings := quicvarint.Append([]byte{settingMaxFieldSection}, wire.MaxHead)
	own, err := conn.OpenUniStream()
	if err == nil {
		_, err = own.Write(append(appendFrameHeader([]byte{streamControl}, frameSettings, len(settings)), settings...))
	}
	if err != nil && conn.Context().Err() == nil {
		closeOnViolation(conn, violated(http3.ErrCodeGeneralProtocolError, "the server allows no control stream"))
	}
	for {
		stream, err := conn.AcceptUniStream(context.Background())
		if err != nil {
			return Fault(err)
		}
		go func() { closeOnViolation(conn, c.serve(stream)) }()
	}
}

func (c *control) serve(stream *quic.ReceiveStream) error {
	in := bufio.NewReaderSize(stream, 64)
	kind, err := quicvarint.Read(in)
	switch {
	case err != nil:
		return err
	case kind > streamDecoder:
		stream.CancelRead(quic.StreamErrorCode(http3.ErrCodeStreamCreationError))
		return nil
	case kind == streamPush:
		return errPush
	case c.opened[kind].Swap(true):
		return violated(http3.ErrCodeStreamCreationError, "the server opened a control stream twice")
	case kind == streamControl:
		err = readControl(in, c.link.Ready, func(id quic.StreamID) { c.link.Drain(id, errGoAway) })
	default: // without a dynamic table, QPACK's streams have nothing to tell
		for err == nil {
			_, err = in.ReadByte()
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*quic.StreamError)) {
		return violated(http3.ErrCodeClosedCriticalStream, "the server closed a control stream")
	}
	return err
}

// readControl reads the server's control stream until an error.
func readControl(in *bufio.Reader, ready func(), goAway func(unprocessed quic.StreamID)) error {
	limit := uint64(quicvarint.Max)
	for first := true; ; first = false {
		kind, numbers, err := readControlFrame(in, first)
		switch {
		case err != nil:
			return err
		case kind == frameSettings:
			if err := checkSettings(numbers); err != nil {
				return err
			}
			ready()
		case kind != frameGoAway:
		case len(numbers) != 1:
			return violated(http3.ErrCodeFrameError, "a GOAWAY frame that is not one number")
		case numbers[0]%4 != 0 || numbers[0] > limit:
			return violated(http3.ErrCodeIDError, "a GOAWAY frame that names no request, or a later one than the last did")
		default:
			limit = numbers[0]
			goAway(quic.StreamID(limit))
		}
	}
}

// readControlFrame returns the numbers that a SETTINGS or GOAWAY frame consists of, and skips a frame of an unknown type.
func readControlFrame(in *bufio.Reader, first bool) (kind uint64, numbers []uint64, err error) {
	if kind, err = quicvarint.Read(in); err != nil {
		return 0, nil, err
	}
	size, err := quicvarint.Read(in)
	switch {
	case err != nil:
		return 0, nil, err
	case first && kind != frameSettings:
		return 0, nil, violated(http3.ErrCodeMissingSettings, "the server did not begin with SETTINGS")
	case ignorable(kind):
		_, err = io.CopyN(io.Discard, in, int64(size))
		return kind, nil, err
	case kind == frameCancelPush:
		return 0, nil, errPush
	case !first && kind != frameGoAway:
		return 0, nil, violated(http3.ErrCodeFrameUnexpected, fmt.Sprintf("a frame of type %d on the control stream", kind))
	case size > maxControlFrame:
		return 0, nil, violated(http3.ErrCodeExcessiveLoad, "a control frame past the limit of 8 KiB")
	}
	payload := make([]byte, size)
	if _, err := io.ReadFull(in, payload); err != nil {
		return 0, nil, err
	}
	for len(payload) > 0 {
		number, n, err := quicvarint.Parse(payload)
		if err != nil {
			return 0, nil, violated(http3.ErrCodeFrameError, "a control frame that ends inside a number")
		}
		numbers = append(numbers, number)
		payload = payload[n:]
	}
	return kind, numbers, nil
}

// checkSettings applies RFC 9114, section 7.2.4. No setting changes what we send.
func checkSettings(pairs []uint64) error {
	if len(pairs)%2 != 0 {
		return violated(http3.ErrCodeFrameError, "a setting without a value")
	}
	seen := map[uint64]bool{}
	for i := 0; i < len(pairs); i += 2 {
		id := pairs[i]
		if seen[id] || 0x2 <= id && id <= 0x5 {
			return violated(http3.ErrCodeSettingsError, fmt.Sprintf("the setting %d comes twice, or is HTTP/2's", id))
		}
		seen[id] = true
	}
	return nil
}
