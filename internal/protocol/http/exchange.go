package http

import (
	"bytes"
	"fmt"
	nethttp "net/http"
	"strconv"
	"strings"

	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/wire"
)

// worker holds what the exchanges of one engine worker share.
type worker struct {
	*client
	builders  []*driver.Builder
	successes map[int]*protocol.Outcome // by status
	gzip      driver.Gzip
}

type exchange struct {
	*worker
	kind    *kind
	builder *driver.Builder
	values  *payload.Values
	request wire.Request
	// A templated body, before and after compression.
	rendered, compressed []byte

	code     int
	accepted bool
	whole    bool // the reply is kept
	gzipped  bool
	reply    []byte
}

func (e *exchange) Begin(_ protocol.Conn, call *protocol.Call) (_ *wire.Request, err error) {
	e.kind, e.builder, e.reply, e.gzipped = e.kinds[call.Kind], e.builders[call.Kind], e.reply[:0], false
	if e.values, err = e.builder.Begin(call, &e.request); err != nil {
		return nil, err
	}
	e.whole = e.kind.Checks != nil || e.setup.Transcript != nil
	e.request.Body, e.request.WantsFields = e.kind.body, e.whole
	if e.kind.constant {
		return &e.request, nil
	}
	e.rendered, err = e.builder.AppendBody(e.rendered[:0], e.values, 0)
	if e.request.Body = e.rendered; e.kind.Gzip {
		e.compressed = e.gzip.Append(e.compressed[:0], e.rendered)
		e.request.Body = e.compressed
	}
	e.request.Fields = append(e.request.Fields, contentLength(e.request.Body))
	return &e.request, err
}

// asWritten returns the request with its body as text, to be searched for credentials.
func (e *exchange) asWritten() *wire.Request {
	return &wire.Request{Path: e.request.Path, Fields: e.request.Fields, Body: e.rendered}
}

func (e *exchange) Status(code int) {
	if e.code, e.accepted = code, e.kind.accepts(code); e.setup.Transcript != nil {
		e.setup.Transcript.Field(":status", e.statusLine())
	}
}

func (e *exchange) statusLine() string {
	return strings.TrimSpace(strconv.Itoa(e.code) + " " + nethttp.StatusText(e.code))
}

func (e *exchange) Field(name, value string) {
	if name == "content-encoding" {
		e.gzipped = strings.EqualFold(value, "gzip")
	}
	if e.setup.Transcript != nil {
		e.setup.Transcript.Field(name, value)
	}
}

func (e *exchange) Data(piece []byte) *protocol.Outcome {
	switch {
	case e.whole && len(e.reply)+len(piece) > driver.MaxKept:
		return driver.TooLarge
	case e.whole:
		e.reply = append(e.reply, piece...)
	case !e.accepted: // one byte more than a sample shows that it was cut
		e.reply = append(e.reply, piece[:min(len(piece), driver.SampleSize+1-len(e.reply))]...)
	}
	return nil
}

func (e *exchange) End() *protocol.Outcome {
	reply := e.reply
	if e.whole && e.gzipped && len(reply) > 0 {
		var failure *protocol.Outcome
		if reply, failure = e.gzip.Expand(reply); failure != nil {
			return failure
		}
	}
	if e.setup.Transcript != nil {
		e.setup.Transcript.Message(reply)
	}
	if !e.accepted {
		return e.builder.LastFailure.Outcome(e.code, reply, func() *protocol.Outcome { return e.failure(reply) })
	}
	if failure := e.kind.Check(reply, e.values, e.asWritten()); failure != nil {
		return failure
	}
	success := e.successes[e.code]
	if success == nil {
		success = &protocol.Outcome{Status: strconv.Itoa(e.code)}
		e.successes[e.code] = success
	}
	return success
}

func (e *exchange) failure(reply []byte) *protocol.Outcome {
	outcome := &protocol.Outcome{Status: strconv.Itoa(e.code), Error: e.statusLine(), Reply: e.kind.Sample(reply, e.asWritten())}
	if e.kind.expected != nil {
		outcome.Error += fmt.Sprintf(" (expected %s)", strings.Join(e.kind.ExpectStatus, " or "))
	}
	// An error page says no more than its status, at great length.
	if text := bytes.TrimSpace(reply); len(text) > 0 && text[0] != '<' && e.code >= 400 {
		outcome.Error += ": " + e.kind.Quote(text, e.asWritten())
	}
	// Go, nginx and Apache all answer clear text on a TLS port with a 400 that names TLS.
	if e.code == nethttp.StatusBadRequest && (bytes.Contains(reply, []byte("HTTPS")) || bytes.Contains(reply, []byte("SSL"))) {
		outcome.Sign = protocol.MaybeTLS
	}
	return outcome
}
