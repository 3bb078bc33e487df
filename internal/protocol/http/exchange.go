package http

import (
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/decompress"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/wire"
)

// sampleInput is one byte more than a sample, which shows that it was cut.
const sampleInput = driver.SampleSize + 1

// worker holds what the exchanges of one engine worker share.
type worker struct {
	*client
	builders  []*driver.Builder
	codecs    []Codec                   // nil for a kind that has none
	successes map[int]*protocol.Outcome // by status
	gzip      driver.Gzip
	decoder   decompress.Decoder
	scratch   []byte
}

type exchange struct {
	*worker
	call    *protocol.Call
	kind    *kind
	builder *driver.Builder
	codec   Codec

	// request is as it is sent, and written as the user's templates gave it.
	request, written wire.Request
	rendered         []byte
	encoder          encoder

	response Response
	whole    bool   // the response's body is kept
	encoding string // its Content-Encoding
	body     []byte
}

func (e *exchange) Begin(_ protocol.Conn, call *protocol.Call) (*wire.Request, error) {
	k := e.kinds[call.Kind]
	e.call = call
	e.kind = k
	e.builder = e.builders[call.Kind]
	e.codec = e.codecs[call.Kind]
	if e.response.Body == nil { // the last response did not come to its end, and may have grown without one
		e.body = nil
	}
	e.response = Response{Template: k.Template, Request: &e.written, Wanted: k.NeedsResponse(), exchange: e}
	e.body, e.encoding = e.body[:0], ""
	e.whole = e.response.Wanted || k.form.Reads
	err := e.build(call)
	e.request.WantsFields = e.response.Wanted
	return &e.request, err
}

func (e *exchange) Status(code int) {
	e.response.Status, e.response.Accepted = code, e.kind.accepts(code)
	if e.setup.Transcript != nil {
		e.setup.Transcript.Field(":status", statusLine(code))
	}
}

func (e *exchange) Field(name, value string) {
	switch name {
	case "content-encoding":
		if e.encoding != "" {
			e.encoding += ", "
		}
		e.encoding += value
	case "location":
		e.response.location = value
	case "content-type":
		e.response.ContentType = value
	}
	if e.setup.Transcript != nil {
		e.setup.Transcript.Field(name, value)
	}
}

func (e *exchange) Data(piece []byte) *protocol.Outcome {
	switch {
	case e.whole:
		return driver.Keep(e.call, &e.body, piece)
	case !e.response.Accepted:
		size := sampleInput
		if e.encoding != "" {
			size = decompress.StartInput
		}
		e.body = append(e.body, piece[:min(len(piece), size-len(e.body))]...)
	}
	return nil
}

// decode returns as much of the body as was kept, decompressed. As browsers do, it takes a body whose
// encoding it does not know as it is, since servers put such things as a charset there.
func (e *exchange) decode() ([]byte, *protocol.Outcome) {
	if len(e.body) == 0 || e.encoding == "" || !decompress.Known(e.encoding) {
		return e.body, nil
	}
	if e.whole {
		body, failure := e.decoder.Expand(e.encoding, e.body)
		if failure == nil || e.response.Accepted { // otherwise the status says more
			return body, failure
		}
	}
	return e.decoder.Start(e.encoding, e.body, sampleInput), nil
}

func (e *exchange) End() (outcome *protocol.Outcome) {
	if e.response.Body, outcome = e.decode(); outcome != nil {
		return outcome
	}
	if e.codec == nil {
		return e.response.AsHTTP(e.response.Body)
	}
	outcome = e.codec.Judge(&e.response)
	if outcome == Again {
		e.call.Values = e.draft()
	} else if e.response.Resent {
		e.call.Values = e.response.Values // for the call that follows
	}
	return outcome
}
