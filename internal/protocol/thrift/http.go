package thrift

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	carrier "rpclab/internal/protocol/http"
	"rpclab/internal/scenario"
	"rpclab/internal/wire"
)

// mediaType is what Thrift's own clients send, whatever the codec.
const mediaType = "application/x-thrift"

var httpFields = []wire.Field{{Name: "content-type", Value: mediaType}, {Name: "accept", Value: mediaType}, {Name: "user-agent", Value: driver.UserAgent}}

func contentLength(body []byte) wire.Field {
	return wire.Field{Name: "content-length", Value: strconv.Itoa(len(body))}
}

func alpn(group *scenario.Group) string {
	if !overHTTP(group) {
		return ""
	}
	return carrier.ALPN(group)
}

// httpClient posts each message as a body. HTTP pairs a reply with its request, so the sequence id
// can stay the same, and a constant request whole.
type httpClient struct{ *client }

func (c httpClient) Traits() protocol.Traits {
	transport := carrier.FindTransport(c.setup.HTTP)
	return protocol.Traits{
		Name: "Thrift (" + c.codec.name + ") on " + transport.Name, Shared: transport.Shared,
		TimeoutStatus: protocol.StatusTimeout, Flows: make([]protocol.Flow, len(c.kinds)),
	}
}

func (c httpClient) NewWorker() protocol.Worker {
	w := &httpWorker{worker: c.newWorker()}
	w.reader = newReader(c.codec, &w.body, w.window)
	newExchange := func() wire.Exchange { return &exchange{httpWorker: w, flight: flight{sequence: firstSequence}} }
	return carrier.FindTransport(c.setup.HTTP).NewWorker(c.setup.HTTP2(), newExchange)
}

// httpWorker reads each reply once it is whole, so its exchanges share a reader.
type httpWorker struct {
	*worker
	body   bytes.Reader
	reader *reader
}

type exchange struct {
	*httpWorker
	flight  flight
	request wire.Request
	code    int
	reply   []byte
}

func (e *exchange) Begin(_ protocol.Conn, call *protocol.Call) (*wire.Request, error) {
	message, _, err := e.flight.begin(e.worker, call)
	e.request, e.reply = e.flight.written, e.reply[:0]
	if e.request.Body, e.request.WantsFields = message, e.setup.Transcript != nil; e.flight.message == nil {
		e.flight.written.Fields = append(e.flight.written.Fields, contentLength(message))
		e.request.Fields = e.flight.written.Fields
	}
	return &e.request, err
}

func (e *exchange) Status(code int) { e.code = code }

func (e *exchange) Field(name, value string) {
	if e.setup.Transcript != nil {
		e.setup.Transcript.Field(name, value)
	}
}

func (e *exchange) Data(piece []byte) *protocol.Outcome {
	if len(e.reply)+len(piece) > maxReply {
		return protocol.Broken(errTooLarge, true)
	}
	e.reply = append(e.reply, piece...)
	return nil
}

func (e *exchange) End() *protocol.Outcome {
	if e.code != http.StatusOK {
		// The sign keeps these apart from the places of Thrift's own statuses.
		return e.flight.builder.LastFailure.Outcome(-e.code, e.reply, e.refusal)
	}
	got, err := e.read()
	if err != nil {
		e.reader = newReader(e.codec, &e.body, e.window)
		return protocol.Broken(err, true)
	}
	return e.flight.judge(got, e.setup.Transcript)
}

func (e *exchange) read() (reply, error) {
	body := e.reply
	if e.codec.name == "json" {
		body = bytes.TrimSpace(body)
	}
	if len(body) == 0 {
		return reply{}, wrongProtocol("the reply is empty, as from a server that could not read the request: it may want %s", e.otherWays())
	}
	e.body.Reset(body)
	if _, err := e.reader.source.peek(); err != nil {
		return reply{}, errCutShort
	}
	e.reader.source.begin(len(body), true)
	return e.reader.read(&e.flight)
}

// refusal describes a reply with another status than 200, which holds no Thrift.
func (e *exchange) refusal() *protocol.Outcome {
	f, status := &e.flight, strconv.Itoa(e.code)
	outcome := &protocol.Outcome{Status: status, Error: strings.TrimSpace(status + " " + http.StatusText(e.code)), Reply: f.Sample(e.reply, &f.written)}
	if text := bytes.TrimSpace(e.reply); len(text) > 0 && text[0] != '<' { // a page says no more than its status
		outcome.Error += ": " + f.Quote(text, &f.written)
	}
	switch e.code {
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		outcome.Error += "; the HTTP path goes before /Service/method"
		outcome.Sign = protocol.WrongCall
	case http.StatusBadRequest:
		outcome.Sign = protocol.MaybeTLS
	}
	return outcome
}
