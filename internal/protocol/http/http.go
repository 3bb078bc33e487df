// Package http load-tests plain HTTP, over HTTP/1.1 or HTTP/2. A status below 400 is a success.
// Redirects are not followed, and the version is the one asked for or an error.
package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/scenario"
	"rpclab/internal/wire"
	"rpclab/internal/wire/h1"
	"rpclab/internal/wire/h2"
)

// Driver is the protocol.
var Driver = driver.Driver{
	Name: "http", Description: "HTTP/1.1, or HTTP/2 with --http 2", Schemes: []string{"http", "https"},
	ALPN: func(group *scenario.Group) string {
		if group.HTTP == "2" {
			return "h2"
		}
		return "http/1.1"
	},
	Shared:  shared,
	Prepare: prepare,
	Check: func(ctx context.Context, setup *driver.Setup) error {
		_, err := prepare(ctx, setup)
		return err
	},
}

func shared(group *scenario.Group) bool { return group.HTTP == "2" }

type client struct {
	setup *driver.Setup
	kinds []*kind
}

// kind is one of the group's calls, prepared.
type kind struct {
	*driver.Template
	body     []byte // as sent, if constant
	constant bool
	expected []statusRange // nil for any below 400
}

type statusRange struct{ low, high int }

func prepare(_ context.Context, setup *driver.Setup) (protocol.Client, error) {
	if setup.HTTP == "3" {
		return nil, scenario.Errorf("this build cannot speak HTTP/3")
	}
	c := &client{setup: setup}
	for i := range setup.Calls {
		k, err := newKind(setup, &setup.Calls[i])
		if err != nil {
			return nil, driver.Fault(&setup.Calls[i], err)
		}
		c.kinds = append(c.kinds, k)
	}
	return c, nil
}

func newKind(setup *driver.Setup, call *scenario.Call) (k *kind, err error) {
	if err := driver.NoStream(call, "HTTP has none"); err != nil {
		return nil, err
	}
	shape := driver.Shape{
		Method: cmp.Or(call.Method, "GET"), Path: call.Path, HTTP1: setup.HTTP != "2",
		Defaults: []wire.Field{{Name: "user-agent", Value: driver.UserAgent}},
	}
	if call.Data != nil {
		var contentType string
		contentType, shape.Body = bodyType(call)
		shape.Method, shape.Defaults = cmp.Or(call.Method, "POST"), append(shape.Defaults, wire.Field{Name: "content-type", Value: contentType})
	}
	if call.Gzip {
		shape.Defaults = append(shape.Defaults, wire.Field{Name: "accept-encoding", Value: "gzip"})
	}
	if call.Gzip && call.Data != nil {
		shape.Defaults = append(shape.Defaults, wire.Field{Name: "content-encoding", Value: "gzip"})
	}
	k = &kind{}
	if k.Template, err = setup.Compile(call, shape); err != nil {
		return nil, err
	}
	if k.body, k.constant = k.Body.Constant(); k.constant {
		if call.Gzip && call.Data != nil {
			k.body = new(driver.Gzip).Append(nil, k.body)
		}
		// RFC 9110, section 8.6: a length of 0 is sent only where the method expects content.
		if len(k.body) > 0 || slices.Contains([]string{"POST", "PUT", "PATCH"}, shape.Method) {
			k.Head.Fields = append(k.Head.Fields, contentLength(k.body))
		}
	}
	_, _, err = k.Preview()
	return k, errors.Join(err, k.expect(call.ExpectStatus))
}

func contentLength(body []byte) wire.Field {
	return wire.Field{Name: "content-length", Value: strconv.Itoa(len(body))}
}

// bodyType returns the content type to send by default, and how templates are escaped in the body.
func bodyType(call *scenario.Call) (string, payload.BodyKind) {
	media := "text/plain"
	if call.Binary {
		media = "application/octet-stream"
	} else if scenario.LooksLikeJSON(call.Data) {
		media = "application/json"
	}
	sent := media
	if i := slices.IndexFunc(call.Header, func(h scenario.Header) bool { return h.Name == "content-type" }); i >= 0 {
		sent, _, _ = mime.ParseMediaType(call.Header[i].Value)
	}
	switch {
	case call.Binary, sent == "application/octet-stream", strings.Contains(sent, "protobuf"), strings.HasPrefix(sent, "image/"):
		return media, payload.Binary
	case strings.HasSuffix(sent, "json"):
		return media, payload.JSON
	case sent == "application/x-www-form-urlencoded":
		return media, payload.Form
	}
	return media, payload.Text
}

func (k *kind) expect(statuses []string) error {
	for _, text := range statuses {
		class, isClass := strings.CutSuffix(strings.ToLower(text), "xx")
		code, err := strconv.Atoi(class)
		span := statusRange{code, code}
		if isClass {
			span = statusRange{code * 100, code*100 + 99}
		}
		if err != nil || span.low < 200 || span.high > 999 {
			return fmt.Errorf("expect-status: %q is not an HTTP status such as 404 or 2xx", text)
		}
		k.expected = append(k.expected, span)
	}
	return nil
}

func (k *kind) accepts(code int) bool {
	if k.expected == nil {
		return code < 400
	}
	return slices.ContainsFunc(k.expected, func(r statusRange) bool { return r.low <= code && code <= r.high })
}

func (c *client) Traits() protocol.Traits {
	return protocol.Traits{
		Name: "HTTP/" + cmp.Or(c.setup.HTTP, "1.1"), Shared: shared(c.setup.Group),
		TimeoutStatus: protocol.StatusTimeout, Flows: make([]protocol.Flow, len(c.kinds)),
	}
}

func (c *client) NewWorker() protocol.Worker {
	w := &worker{client: c, successes: map[int]*protocol.Outcome{}}
	for _, k := range c.kinds {
		w.builders = append(w.builders, k.NewBuilder())
	}
	newExchange := func() wire.Exchange { return &exchange{worker: w} }
	if c.setup.HTTP == "2" {
		return h2.NewWorker(c.setup.HTTP2(), newExchange)
	}
	return h1.NewWorker(newExchange)
}
