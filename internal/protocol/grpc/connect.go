package grpc

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/decompress"
	"rpclab/internal/protocol/driver"
)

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
	if e.setup.Transcript != nil {
		for _, name := range slices.Sorted(maps.Keys(end.Metadata)) {
			e.show(strings.ToLower(name), strings.Join(end.Metadata[name], ", "))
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
