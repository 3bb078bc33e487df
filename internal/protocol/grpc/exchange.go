package grpc

import (
	"cmp"
	nethttp "net/http"
	"strings"
	"time"

	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/decompress"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/http"
	"rpclab/internal/wire"
)

// worker holds what the exchanges of one engine worker share.
type worker struct {
	*client
	builders []*driver.Builder
	gzip     driver.Gzip
	decoder  decompress.Decoder
	converter
	// A piece of a gRPC-Web response in base64, before and after decoding.
	text64, decoded []byte
	// trial tells one trial from the next, as each has its own.
	trial *protocol.Kept
}

type exchange struct {
	*worker
	conn    protocol.Conn
	call    *protocol.Call
	kind    *kind
	values  *payload.Values
	request wire.Request
	saver   driver.FieldSaver

	// For templated data.
	rendered []byte
	listed   [][]byte // the messages in rendered
	built    []byte   // the latest, framed

	progress
	// message is the latest, if it is kept, or the start of one in plain HTTP. end is the frame with the status.
	message, end content
	// compressedBody is a body of frames that a proxy has compressed as a whole. It is read at its end.
	compressedBody []byte
}

// progress is the part of an exchange that starts afresh with each call.
type progress struct {
	sent int

	httpStatus   int
	contentType  string
	encoding     string // of messages
	bodyEncoding string // HTTP's, of the whole body
	code         int
	text         string
	details      string // of the status, as the dialect encodes them
	location     string

	prefix     [prefixSize]byte
	prefixRead int
	left       int64 // of the message being read
	received   int
	begun      bool // the body has
	whole      bool // the response came to its end
	ended      bool // the frame with the status has come

	quantum     [3]byte // base64 that awaits the rest of its four characters
	quantumRead int
}

func (e *exchange) Begin(conn protocol.Conn, call *protocol.Call) (_ *wire.Request, err error) {
	k := e.kinds[call.Kind]
	if !e.whole { // it may have grown without end
		e.message.data = nil
	}
	e.conn = conn
	e.call = call
	e.kind = k
	e.progress = progress{code: noCode}
	e.message = content{data: e.message.data[:0]}
	e.compressedBody = nil
	if e.values, err = e.builders[call.Kind].Begin(call, &e.request); err != nil {
		return nil, err
	}
	e.saver.Begin(k.Template, e.values)
	if late := k.Timeout - call.Remaining; late >= 0 && late < time.Millisecond {
		e.request.Head = &k.punctual
	} else if e.sendsDeadline() {
		e.request.Fields = append(e.request.Fields, k.dialect.deadline(call.Remaining))
	}
	e.request.Open = k.flow.ClientStreams
	if !e.request.Open {
		e.request.Body, err = e.Next()
	}
	e.request.WantsFields = true
	if k.sized {
		e.request.Fields = append(e.request.Fields, http.ContentLength(e.request.Body))
	}
	return &e.request, err
}

// Next returns the next message. A client stream goes through the list, and other calls take turns at it.
func (e *exchange) Next() (frame []byte, err error) {
	k, number := e.kind, e.sent
	e.sent++
	if len(k.frames) == 1 {
		return k.frames[0], nil
	}
	place := uint64(number)
	if !k.flow.ClientStreams && k.flow.Messages > 1 {
		if e.call.Hop == nil {
			place = k.turn.Add(1) - 1
		} else { // it takes no turn of its own, or some messages would never get past a redirect
			place = k.turn.Load() - 1
		}
	}
	if k.frames != nil {
		return k.frames[place%uint64(len(k.frames))], nil
	}
	var ends []int
	if e.rendersFor(number) {
		builder := e.builders[e.call.Kind]
		if e.rendered, err = builder.AppendBody(e.rendered[:0], e.values, number); err != nil {
			return nil, err
		}
		if e.listed, err = k.split(e.listed[:0], e.rendered); err != nil {
			return nil, err
		}
		if len(e.listed[0]) == len(e.rendered) {
			ends = builder.BodyEnds()
		}
	}
	message, err := e.encodeRendered(e.listed[place%uint64(len(e.listed))], ends)
	e.built = k.appendMessage(e.built[:0], message, &e.gzip)
	return e.built, err
}

// rendersFor reports whether the data is rendered afresh for that message. But for ghz, that is once for each pass through a list.
func (e *exchange) rendersFor(number int) bool {
	switch {
	case number == 0:
		return true
	case e.ghz != nil:
		return e.ghz.DynamicMessages
	}
	return number%len(e.listed) == 0
}

// asWritten returns the request with its data as text, to be searched for credentials.
func (e *exchange) asWritten() *wire.Request {
	return &wire.Request{Call: e.call, Fields: e.request.Fields, Body: e.rendered}
}

func (e *exchange) Status(code int) { e.httpStatus = code }

func (e *exchange) Field(name, value string) {
	if name == "content-encoding" && decompress.Needed(value) {
		e.bodyEncoding = value
	}
	switch d := e.kind.dialect; {
	case name == "content-type" && value == e.kind.contentType:
		e.contentType = e.kind.contentType
	case name == "content-type":
		e.contentType = strings.ToLower(value)
	case name == "location":
		e.location = value
	case name == d.encoding:
		e.encoding = value
	case d == connectUnary && name == "trailer-"+protocol.TimingField: // such a response has its trailers among its headers
		protocol.AddTiming(e.call, value)
	case d.isConnect(), d == web && e.begun: // HTTP's trailers, which a browser cannot read
	case name == "grpc-status":
		e.code = parseCode(value)
	case name == "grpc-message":
		e.text = value
	case name == detailsField:
		e.details = value
	}
	if e.kind.dialect == connectUnary {
		e.saver.Field(strings.TrimPrefix(name, "trailer-"), value)
	}
	e.pass(name, value)
}

// wantsMetadata reports whether the trailers that come in a response's body are to be passed on.
func (e *exchange) wantsMetadata() bool { return e.setup.Transcript != nil || e.kind.Saves() }

// pass saves and shows a header or a trailer.
func (e *exchange) pass(name, value string) {
	e.saver.Field(name, value)
	if name != "grpc-message" || value != "" {
		e.kind.ShowField(name, value)
	}
}

// inDialect reports whether the response's head is that of the protocol which the call is in.
func (e *exchange) inDialect() bool {
	return e.httpStatus == nethttp.StatusOK && e.contentType == e.kind.contentType || e.inDialectByAnotherType()
}

func (e *exchange) inDialectByAnotherType() bool {
	d := e.kind.dialect
	media, _, _ := strings.Cut(e.contentType, ";")
	media = strings.TrimSpace(media)
	base, _, _ := strings.Cut(media, "+")
	switch {
	case e.httpStatus != nethttp.StatusOK:
		return d == connectUnary && media == "application/json"
	case d.isConnect():
		codec, ok := strings.CutPrefix(media, d.media)
		return ok && codec == cmp.Or(e.kind.codec, "proto")
	}
	return base == strings.TrimSuffix(d.media, "+") || d == web && base == webText
}

func (e *exchange) Data(piece []byte) *protocol.Outcome {
	switch d := e.kind.dialect; {
	case !e.inDialect() && d == native:
		return e.plainHTTP()
	case !e.inDialect(): // read to its end, as giving up would cost HTTP/1.1 its connection
		e.keepStart(piece)
		return nil
	case d == connectUnary:
		return e.unaryBody(piece)
	case !e.begun && (d == native || len(piece) > 0):
		e.begun = true
		e.code = noCode // a status counts only in what ends the response
		e.text, e.details = "", ""
	}
	switch {
	case e.bodyEncoding == "":
		return e.body(piece)
	case e.kind.flow.ServerStreams && (e.kind.Hold > 0 || e.kind.Messages > 0):
		return compressedStream
	}
	return driver.Keep(e.call, &e.compressedBody, piece)
}

// compressedStream is for a stream that we would end before its body does, and so see no message of.
var compressedStream = malformed("the stream is compressed as a whole, which rpclab reads only at its end: " +
	"leave out hold and messages, or send Accept-Encoding: identity")

// keepStart keeps enough of a plain HTTP response for a sample.
func (e *exchange) keepStart(piece []byte) {
	size := driver.SampleSize + 1
	if e.bodyEncoding != "" {
		size = decompress.StartInput
	}
	e.message.data = append(e.message.data, piece[:min(len(piece), size-len(e.message.data))]...)
}

// expandBody reads the frames of a compressed body.
func (e *exchange) expandBody() *protocol.Outcome {
	body, failure := e.decoder.Expand(e.bodyEncoding, e.compressedBody)
	if failure != nil {
		return failure
	}
	e.compressedBody = append(e.compressedBody[:0], body...) // a message in it may need the decoder too
	return e.body(e.compressedBody)
}

func (e *exchange) body(piece []byte) *protocol.Outcome {
	if strings.HasPrefix(e.contentType, webText) {
		return e.textFrames(piece)
	}
	return e.frames(piece)
}
