package http

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/wire"
)

func (k *kind) newCodec() Codec {
	if k.form.NewCodec == nil {
		return nil
	}
	return k.form.NewCodec()
}

// encoder turns data into the content of a request. What it returns is valid until its next call.
type encoder struct{ converted, compressed []byte }

func (e *encoder) encode(k *kind, codec Codec, gzip *driver.Gzip, data []byte, again bool) (_ []byte, err error) {
	if codec != nil {
		if e.converted, err = codec.Encode(e.converted[:0], data, again); err != nil {
			return nil, fmt.Errorf("data: %w", err)
		}
		data = e.converted
	}
	if k.compresses {
		e.compressed = gzip.Append(e.compressed[:0], data)
		data = e.compressed
	}
	return data, nil
}

// encodeData encodes the data once, to keep if it is constant, and otherwise to find its faults early.
func (k *kind) encodeData() error {
	fields, data, err := k.Preview()
	if err != nil {
		return err
	}
	typedLength := slices.IndexFunc(fields, func(f wire.Field) bool { return f.Name == "content-length" })
	if _, constant := k.Body.Constant(); typedLength >= 0 && (!constant || k.form.InQuery || k.form.Resends) {
		return errors.New("leave out the header Content-Length: the body's length may vary, and rpclab sends the true one")
	}
	k.pathless = k.Head
	k.pathless.Path = ""
	k.content, err = new(encoder).encode(k, k.newCodec(), new(driver.Gzip), data, false)
	if k.Body.UsesSaved() { // the preview's stand-in may not fit
		return nil
	}
	_, constant := k.Body.Constant()
	k.constant = constant && (!k.form.InQuery || k.Head.Path != "")
	if !k.constant {
		return err
	}
	k.whole = k.Head
	switch {
	case typedLength >= 0:
		if length := strconv.Itoa(len(k.content)); err == nil && fields[typedLength].Value != length {
			return fmt.Errorf("leave out the header Content-Length: the body has %s bytes, and rpclab sends the true length", length)
		}
	case k.form.InQuery:
		k.whole.Path, k.content = withQuery(k.Head.Path, k.content), nil
	// RFC 9110, section 8.6: a length of 0 is sent only where the method expects content.
	case len(k.content) > 0 || slices.Contains([]string{"POST", "PUT", "PATCH"}, k.Head.Method):
		k.whole.Fields = append(slices.Clip(k.Head.Fields), ContentLength(k.content))
	}
	return err
}

// ContentLength returns the field that declares a body.
func ContentLength(body []byte) wire.Field {
	return wire.Field{Name: "content-length", Value: strconv.Itoa(len(body))}
}

func withQuery(path string, query []byte) string {
	if strings.Contains(path, "?") {
		return path + "&" + string(query)
	}
	return path + "?" + string(query)
}

// draft is a call as it was drawn, before its data is encoded. It stands in Call.Values while a
// call is in its second form, which may go on other connections.
type draft struct {
	wire.Request
	values *payload.Values
}

func (d *draft) Drawn() *payload.Values { return d.values }

// build sets the request of a call.
func (e *exchange) build(call *protocol.Call) (err error) {
	k := e.kind
	if first, again := call.Values.(*draft); again {
		e.response.Values, e.response.Resent = first.values, true
		e.request, e.written = first.Request, first.Request
		return e.encodeWritten()
	}
	if e.response.Values, err = e.builder.Begin(call, &e.request); err != nil {
		return err
	}
	e.written = e.request
	if k.constant {
		e.written.Body, _ = k.Body.Constant()
		e.request.Head, e.request.Body = &k.whole, k.content
		return nil
	}
	if e.rendered, err = e.builder.AppendBody(e.rendered[:0], e.response.Values, 0); err != nil {
		return err
	}
	e.written.Body = e.rendered
	return e.encodeWritten()
}

func (e *exchange) encodeWritten() error {
	k := e.kind
	content, err := e.encoder.encode(k, e.codec, &e.gzip, e.written.Body, e.response.Resent)
	if k.form.InQuery {
		e.request.Head = &k.pathless
		e.request.Path = withQuery(cmp.Or(k.Head.Path, e.request.Path), content)
		e.request.Body = nil
	} else {
		e.request.Body, e.request.Fields = content, append(e.request.Fields, ContentLength(content))
	}
	return err
}

// draft returns a copy of what the call was built from.
func (e *exchange) draft() *draft {
	d := &draft{e.written, driver.NeedValues(e.call)}
	d.Fields, d.Body = slices.Clone(d.Fields), bytes.Clone(d.Body)
	return d
}
