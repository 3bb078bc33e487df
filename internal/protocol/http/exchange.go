package http

import (
	"strings"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/wire"
)

// worker holds what the exchanges of one engine worker share.
type worker struct {
	*client
	builders  []*driver.Builder
	codecs    []Codec                   // nil for a kind that has none
	successes map[int]*protocol.Outcome // by status
	gzip      driver.Gzip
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

	reply   Reply
	whole   bool // the reply's body is kept
	gzipped bool
	body    []byte
}

func (e *exchange) Begin(_ protocol.Conn, call *protocol.Call) (*wire.Request, error) {
	k := e.kinds[call.Kind]
	e.call, e.kind, e.builder, e.codec = call, k, e.builders[call.Kind], e.codecs[call.Kind]
	if e.reply.Body == nil { // the last reply did not come to its end, and may have grown without one
		e.body = nil
	}
	e.reply = Reply{Template: k.Template, Request: &e.written, Wanted: k.Checks != nil || e.setup.Transcript != nil, exchange: e}
	e.body, e.whole, e.gzipped = e.body[:0], e.reply.Wanted || k.form.Reads, false
	err := e.build(call)
	e.request.WantsFields = e.reply.Wanted || e.whole && k.mayExpand
	return &e.request, err
}

func (e *exchange) Status(code int) {
	if e.reply.Status, e.reply.Accepted = code, e.kind.accepts(code); e.setup.Transcript != nil {
		e.setup.Transcript.Field(":status", e.reply.statusLine())
	}
}

func (e *exchange) Field(name, value string) {
	switch name {
	case "content-encoding":
		e.gzipped = strings.EqualFold(value, "gzip") || strings.EqualFold(value, "x-gzip")
	case "content-type":
		e.reply.ContentType = value
	}
	if e.setup.Transcript != nil {
		e.setup.Transcript.Field(name, value)
	}
}

func (e *exchange) Data(piece []byte) *protocol.Outcome {
	switch {
	case e.whole:
		return driver.Keep(e.call, &e.body, piece)
	case !e.reply.Accepted: // one byte more than a sample shows that it was cut
		e.body = append(e.body, piece[:min(len(piece), driver.SampleSize+1-len(e.body))]...)
	}
	return nil
}

func (e *exchange) End() (outcome *protocol.Outcome) {
	if e.reply.Body = e.body; e.whole && e.gzipped && len(e.body) > 0 {
		if e.reply.Body, outcome = e.gzip.Expand(e.body); outcome != nil {
			return outcome
		}
	}
	if e.codec == nil {
		return e.reply.AsHTTP(e.reply.Body)
	}
	if outcome = e.codec.Judge(&e.reply); outcome == Again {
		e.call.Values = e.draft()
	}
	return outcome
}
