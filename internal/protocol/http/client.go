package http

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
)

type client struct {
	name    string
	setup   *driver.Setup
	kinds   []*kind
	origins *Origins // nil unless a call follows redirects
}

// kind is one of the group's calls, prepared.
type kind struct {
	*driver.Template
	form Form
	// If constant, the data is encoded once: whole is the head to go with it, and content the body.
	constant bool
	whole    wire.Head
	content  []byte
	// pathless is the head of a request whose query is encoded anew.
	pathless wire.Head
	// compresses is true if the request's body is gzipped.
	compresses bool
	expected   []statusRange // nil for 2xx and 304
}

type statusRange struct{ low, high int }

// Prepare is the binding's Driver.Prepare.
func (b Binding) Prepare(_ context.Context, setup *driver.Setup) (protocol.Client, error) {
	c := &client{name: b.Name, setup: setup}
	for i := range setup.Calls {
		k, err := c.newKind(b, &setup.Calls[i])
		if err != nil {
			return nil, driver.Fault(&setup.Calls[i], err)
		}
		c.kinds = append(c.kinds, k)
	}
	var err error
	c.origins, err = NewOrigins(setup)
	return c, err
}

func (c *client) newKind(b Binding, call *spec.Call) (k *kind, err error) {
	k = &kind{}
	if k.form, err = b.Form(call); err != nil {
		return nil, err
	}
	shape := k.form.Shape
	hasContent := slices.ContainsFunc(shape.Defaults, func(f wire.Field) bool { return f.Name == "content-type" })
	k.compresses = call.Gzip && hasContent
	shape.HTTP1 = !c.setup.Can(spec.Multiplexing)
	shape.ChecksLength = true
	shape.Defaults = append([]wire.Field{{Name: "user-agent", Value: driver.UserAgent}}, shape.Defaults...)
	if call.Gzip {
		shape.Defaults = append(shape.Defaults, wire.Field{Name: "accept-encoding", Value: "gzip"})
	}
	if k.compresses {
		shape.Defaults = append(shape.Defaults, wire.Field{Name: "content-encoding", Value: "gzip"})
	}
	if k.Template, err = c.setup.Compile(call, shape); err != nil {
		return nil, err
	}
	if err := k.encodeData(); err != nil {
		return nil, err
	}
	return k, k.expect(call.ExpectStatus)
}

func (k *kind) expect(statuses []string) error {
	for _, text := range statuses {
		if slices.Contains(k.form.Statuses, text) {
			continue
		}
		class, isClass := strings.CutSuffix(strings.ToLower(text), "xx")
		code, err := strconv.Atoi(class)
		span := statusRange{code, code}
		if isClass {
			span = statusRange{code * 100, code*100 + 99}
		}
		if err != nil || span.low < 200 || span.high > 999 {
			return fmt.Errorf("expect-status: %q is not %s", text,
				strings.Join(append([]string{"an HTTP status such as 404 or 2xx"}, k.form.Statuses...), ", or "))
		}
		k.expected = append(k.expected, span)
	}
	return nil
}

func (k *kind) accepts(code int) bool {
	if k.expected == nil {
		return code < 400 && !IsRedirect(code)
	}
	return slices.ContainsFunc(k.expected, func(r statusRange) bool { return r.low <= code && code <= r.high })
}

func (c *client) Traits() protocol.Traits {
	traits := c.setup.Traits("HTTP/" + c.setup.HTTPVersion())
	traits.OpensUnanswered = !traits.Shared
	if c.name != "" {
		traits.Name = c.name + " on " + traits.Name
	}
	return traits
}

func (c *client) NewWorker() protocol.Worker {
	w := &worker{client: c, successes: map[int]*protocol.Outcome{}}
	var templates []*driver.Template
	for _, k := range c.kinds {
		templates = append(templates, k.Template)
		w.builders = append(w.builders, k.NewBuilder())
		w.codecs = append(w.codecs, k.newCodec())
	}
	newExchange := c.origins.Following(templates, func() wire.Exchange { return &exchange{worker: w} })
	sessions := NewWorker(c.setup.Group, c.setup.HTTP2(), newExchange)
	if slices.ContainsFunc(c.kinds, func(k *kind) bool { return k.form.Resends }) {
		return resending{sessions}
	}
	return sessions
}
