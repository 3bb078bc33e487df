package grpc

import (
	"bytes"
	"encoding/base64"
	"strings"

	"rpclab/internal/protocol"
)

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
		if e.setup.Transcript != nil {
			e.show(strings.ToLower(string(name)), string(value))
		}
	}
}
