package grpc

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/decompress"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/wire"
	"rpclab/result"
)

// content is what a frame holds.
type content struct {
	data       []byte
	compressed bool
}

// expand returns a frame's data, decompressed. It is valid until the worker next decompresses.
func (e *exchange) expand(c *content) ([]byte, *protocol.Outcome) {
	if c.compressed {
		return e.decoder.Expand(e.encoding, c.data)
	}
	return c.data, nil
}

// frames reads a piece of a body that is made of frames.
func (e *exchange) frames(piece []byte) *protocol.Outcome {
	for len(piece) > 0 {
		if e.ended {
			return malformed("the response goes on after its status")
		}
		if e.prefixRead < prefixSize {
			n := copy(e.prefix[e.prefixRead:], piece)
			e.prefixRead, piece = e.prefixRead+n, piece[n:]
			if e.prefixRead < prefixSize {
				break
			}
			if failure := e.beginMessage(); failure != nil {
				return failure
			}
		}
		n := min(int64(len(piece)), e.left)
		if e.kind.NeedsResponse() || e.inEndFrame() {
			if failure := e.keep(piece[:n]); failure != nil {
				return failure
			}
		}
		e.left, piece = e.left-n, piece[n:]
		if e.left == 0 {
			if failure := e.endMessage(); failure != nil {
				return failure
			}
		}
	}
	return nil
}

// keep holds a piece of the frame being read. Once enough has come to believe its length, room is made for all of it at once.
func (e *exchange) keep(piece []byte) *protocol.Outcome {
	data := &e.current().data
	if come := len(*data) + len(piece); come > cap(*data) && int64(come) >= e.left/16 {
		*data = slices.Grow(*data, int(e.left))
	}
	return driver.Keep(e.call, data, piece)
}

func malformed(text string) *protocol.Outcome {
	return &protocol.Outcome{Status: result.StatusMalformed, Error: text}
}

// inEndFrame reports whether the frame being read holds the status, and not a message.
func (e *exchange) inEndFrame() bool { return e.prefix[0]&e.kind.dialect.endFlag != 0 }

func (e *exchange) current() *content {
	if e.inEndFrame() {
		return &e.end
	}
	return &e.message
}

func (e *exchange) beginMessage() *protocol.Outcome {
	d, f := e.kind.dialect, e.current()
	e.left = int64(binary.BigEndian.Uint32(e.prefix[1:]))
	f.data = f.data[:0]
	f.compressed = e.prefix[0]&1 != 0
	switch {
	case e.prefix[0]&^d.endFlag > 1:
		return malformed("the response is not a " + d.name + " message")
	case f.compressed && !decompress.Needed(e.encoding):
		return malformed("the response is compressed, but names no " + d.encoding)
	case e.inEndFrame() && e.left > wire.MaxHead:
		return wire.ErrHeadTooLarge.Outcome()
	case e.inEndFrame():
	case e.received > 0 && !e.kind.flow.ServerStreams:
		return malformed("the server sent a second message, on a method that has one")
	case e.left > protocol.MaxKept && e.kind.NeedsResponse():
		return protocol.ErrTooLarge.Outcome()
	}
	return nil
}

func (e *exchange) endMessage() *protocol.Outcome {
	e.prefixRead = 0
	if e.inEndFrame() {
		return e.endFrame()
	}
	e.received++
	if e.kind.flow.ServerStreams || e.kind.flow.ClientStreams {
		e.conn.Message(e.call)
	}
	// A lone message is judged with its status, which may say more. Messages past those that were
	// asked for can come before the engine has ended the stream.
	surplus := !e.kind.flow.ClientStreams && e.kind.Messages > 0 && e.received > e.kind.Messages
	if e.kind.NeedsResponse() && e.kind.flow.ServerStreams && !surplus {
		return e.inspect()
	}
	return nil
}

func (e *exchange) endFrame() *protocol.Outcome {
	data, failure := e.expand(&e.end)
	e.ended = true
	switch {
	case failure != nil:
		return failure
	case e.kind.dialect == connectStream:
		return e.connectEnd(data)
	}
	e.webTrailers(data)
	return nil
}

// textFrames reads a piece of a gRPC-Web response in base64. The server pads wherever it flushes, and
// the network cuts anywhere.
func (e *exchange) textFrames(piece []byte) *protocol.Outcome {
	e.text64 = append(append(e.text64[:0], e.quantum[:e.quantumRead]...), piece...)
	whole := len(e.text64) &^ 3
	e.quantumRead = copy(e.quantum[:], e.text64[whole:])
	e.decoded = e.decoded[:0]
	for text := e.text64[:whole]; len(text) > 0; {
		end := len(text)
		if i := bytes.IndexByte(text, '='); i >= 0 {
			end = i&^3 + 4
		}
		var err error
		if e.decoded, err = base64.StdEncoding.AppendDecode(e.decoded, text[:end]); err != nil {
			return malformed("the response is not base64, as its content type says")
		}
		text = text[end:]
	}
	return e.frames(e.decoded)
}

// webTrailers reads the frame that ends a gRPC-Web response, which holds header lines as HTTP/1.1 has them.
func (e *exchange) webTrailers(block []byte) {
	for line := range bytes.Lines(block) {
		name, value, found := bytes.Cut(line, []byte(":"))
		value = bytes.TrimSpace(value)
		switch {
		case !found:
			continue
		case bytes.EqualFold(name, []byte("grpc-status")):
			e.code = parseCode(string(value))
		case bytes.EqualFold(name, []byte("grpc-message")):
			e.text = string(value)
		case bytes.EqualFold(name, []byte(detailsField)):
			e.details = string(value)
		case bytes.EqualFold(name, []byte(protocol.TimingField)):
			protocol.AddTiming(e.call, value)
		}
		if e.wantsMetadata() {
			e.pass(strings.ToLower(string(name)), string(value))
		}
	}
}

// connectError is a failure, as the body of a unary response or in the message that ends a stream.
type connectError struct {
	Code, Message string
	Details       json.RawMessage
}

// connectCodes has gRPC's number for each of Connect's names. Success has none.
var connectCodes = func() map[string]int {
	codes := map[string]int{}
	for i, name := range codeNames[1:] {
		codes[strings.Replace(strings.ToLower(name), "cancelled", "canceled", 1)] = i + 1
	}
	return codes
}()

// connectEnd reads the message that ends a Connect stream.
func (e *exchange) connectEnd(message []byte) *protocol.Outcome {
	if string(message) == "{}" {
		e.code = codeOK
		return nil
	}
	var end *struct {
		Error    *connectError
		Metadata map[string][]string
	}
	if json.Unmarshal(message, &end) != nil || end == nil {
		return malformed("the message that ends the stream is not Connect's JSON")
	}
	e.code = codeOK
	if end.Error != nil {
		e.takeConnectError(end.Error)
	}
	if e.wantsMetadata() {
		for _, name := range slices.Sorted(maps.Keys(end.Metadata)) {
			e.pass(strings.ToLower(name), strings.Join(end.Metadata[name], ", "))
		}
	}
	return nil
}

// unaryBody takes a piece of a unary Connect response.
func (e *exchange) unaryBody(piece []byte) *protocol.Outcome {
	if !e.kind.NeedsResponse() && e.httpStatus == http.StatusOK {
		return nil
	}
	return driver.Keep(e.call, &e.message.data, piece)
}

// unaryEnd gives a unary Connect response the message or the status that frames would have.
// An error without one of Connect's codes is a proxy's, and leaves the response plain HTTP.
func (e *exchange) unaryEnd() *protocol.Outcome {
	e.message.compressed = decompress.Needed(e.encoding) && len(e.message.data) > 0
	if e.httpStatus == http.StatusOK {
		e.code, e.received = codeOK, 1
		return nil
	}
	body, failure := e.expand(&e.message)
	var reported connectError
	if json.Unmarshal(body, &reported) != nil || connectCodes[reported.Code] == codeOK {
		if failure != nil {
			return failure
		}
		return e.plainHTTP()
	}
	e.takeConnectError(&reported)
	return nil
}

func (e *exchange) takeConnectError(reported *connectError) {
	e.code = cmp.Or(connectCodes[reported.Code], codeUnknown)
	e.text = reported.Message
	e.details = string(reported.Details)
}
