package thrift

import (
	"bytes"
	"context"
	nethttp "net/http"
	"slices"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/http"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
)

// mediaType is what Thrift's own clients send, whatever the codec.
const mediaType = "application/x-thrift"

var httpFields = []wire.Field{{Name: "content-type", Value: mediaType}, {Name: "accept", Value: mediaType}}

func (c *client) prepareHTTP(ctx context.Context) (protocol.Client, error) {
	return http.Binding{Name: "Thrift (" + c.codec.name + ")", Form: c.form}.Prepare(ctx, c.setup)
}

func (c *client) form(call *spec.Call) (http.Form, error) {
	k := c.kinds[slices.IndexFunc(c.kinds, func(k *kind) bool { return k.call.Name == call.Name })]
	shape := k.shape
	shape.Method, shape.Defaults = "POST", httpFields
	return http.Form{Shape: shape, Reads: true, Statuses: k.statuses, NewCodec: func() http.Codec {
		p := &poster{client: c, writer: newWriter(c.codec), reader: newReader(c.codec)}
		p.flight = flight{kind: k, sequence: firstSequence, statusField: "thrift-status", lastFailure: new(driver.LastFailure)}
		return p
	}}, nil
}

// poster makes each message a body. HTTP pairs a response with its request, so the sequence id stays the same.
type poster struct {
	*client
	flight flight // the call that is being judged
	writer *writer
	reader *reader
}

func (p *poster) Encode(out, data []byte, _ bool) ([]byte, error) {
	message, _, err := p.writer.message(p.flight.kind, data)
	return append(out, message...), err
}

func (p *poster) Judge(r *http.Response) *protocol.Outcome {
	if r.Status != nethttp.StatusOK {
		r.Show(r.Body)
		return r.Failure(r.Body, func() *protocol.Outcome { return refusal(r) })
	}
	p.flight.Template = r.Template
	p.flight.values = r.Values
	p.flight.written = *r.Request
	got, err := p.read(r.Body)
	if err != nil {
		return protocol.Broken(err, true)
	}
	return p.flight.judge(got)
}

func (p *poster) read(body []byte) (response, error) {
	if p.codec.name == "json" {
		body = bytes.TrimSpace(body)
	}
	if len(body) == 0 {
		return response{}, protocol.Malformed("the response is empty, as from a server that could not read the request: it may want %s",
			p.otherWays())
	}
	if len(body) < 4 {
		return response{}, errCutShort
	}
	p.reader.source.Begin(body, len(body))
	return p.reader.read([4]byte(body), &p.flight)
}

// refusal describes a response with another status than 200, which holds no Thrift.
func refusal(r *http.Response) *protocol.Outcome {
	outcome := r.Refusal(r.Body)
	if r.Status == nethttp.StatusNotFound || r.Status == nethttp.StatusMethodNotAllowed {
		outcome.Error += "; the HTTP path goes before /Service/method"
		outcome.Sign = protocol.WrongCall
	}
	return outcome
}
