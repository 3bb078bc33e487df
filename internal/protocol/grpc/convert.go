package grpc

import (
	"bytes"

	"rpclab/internal/payload/transcode"
	"rpclab/internal/protocol"
)

// conversions are what a kind's messages go through under load. Each is nil unless the kind needs it.
// A message that they decline goes through kind.encode or kind.decode.
type conversions struct {
	requestToWire *transcode.Stencil
	response      *transcode.Selection
	// The JSON codec goes by way of the wire form, to give each message its canonical JSON.
	requestToJSON  *transcode.Selection
	responseToWire *transcode.Stencil
}

// converter is a worker's memory for them.
type converter struct {
	encoder transcode.Encoder
	reader  transcode.Reader
	encoded []byte
}

func (k *kind) compileConversions() {
	if k.format == raw {
		return
	}
	if k.frames == nil && !k.Binary {
		k.requestToWire = transcode.Compile(k.method, k.Body.Texts())
		if k.format == protoJSON {
			k.requestToJSON = transcode.Select(reverse(*k.method), nil)
		}
	}
	if k.format == protobuf && k.NeedsResponse() || k.readsFields() {
		k.response = transcode.Select(k.method, k.Checks.Paths())
		if k.format == protoJSON {
			k.responseToWire = transcode.Compile(reverse(*k.method), nil)
		}
	}
}

func (k *kind) readsFields() bool { return len(k.ExpectField)+len(k.Save) > 0 }

// encodeRendered converts one message of templated data. ends is nil unless the message is all that was rendered.
// The result is valid until the worker next converts.
func (e *exchange) encodeRendered(message []byte, ends []int) ([]byte, error) {
	k := e.kind
	ok := k.requestToWire != nil && (!k.loose || !bytes.Contains(message, []byte("null"))) // which means something else to ghz
	if ok {
		e.encoded, ok = e.encoder.Append(e.encoded[:0], k.requestToWire, message, ends)
	}
	switch {
	case ok && k.format == protobuf:
		return e.encoded, nil
	case ok && e.reader.Open(k.requestToJSON, e.encoded):
		return e.reader.JSON(false)
	}
	return k.encode(message)
}

// openResponse reports whether the worker's reader has taken a response.
func (e *exchange) openResponse(message []byte) bool {
	k := e.kind
	ok := k.response != nil
	if k.responseToWire != nil {
		e.encoded, ok = e.encoder.Append(e.encoded[:0], k.responseToWire, message, nil)
		message = e.encoded
	}
	return ok && e.reader.Open(k.response, message)
}

// inspect checks and shows the latest message. One that passes checks on its fields alone is never made JSON.
func (e *exchange) inspect() *protocol.Outcome {
	message, failure := e.expand(&e.message)
	if failure != nil {
		return failure
	}
	var (
		k        = e.kind
		response []byte
		err      error
	)
	switch {
	case !e.openResponse(message):
		response, err = k.decode(message)
	case !k.Shows() && !k.Checks.ReadsText() && k.Checks.ApplyFound(&e.reader, k.Saver(e.values)) == "":
		return nil
	default:
		response, err = e.reader.JSON(k.readsFields())
	}
	if err != nil {
		return malformed(err.Error())
	}
	k.Show(response)
	return k.Check(response, e.values, e.asWritten())
}
