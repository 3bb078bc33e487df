package http

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
	"rpclab/internal/wire/h1"
	"rpclab/internal/wire/h2"
	"rpclab/internal/wire/h3"
)

// Binding is a protocol in which a call is one HTTP request and its response. This package does the
// rest: the transport, templates, gzip, HTTP's statuses, checks and the transcript.
type Binding struct {
	// Name is empty for plain HTTP.
	Name string
	// Form says how one of the group's calls is sent.
	Form func(*spec.Call) (Form, error)
}

// Form is how one kind of call goes as HTTP.
type Form struct {
	// Shape needs Method, Path, Body and, if the request has a body, its content type among Defaults.
	driver.Shape
	// NewCodec returns the codec of one worker. With nil, data is the body and HTTP is the judge.
	NewCodec func() Codec
	// InQuery adds what the codec encodes to the URL's query. The request then has no body.
	InQuery bool
	// Reads is true if the codec needs every response's body, and not only one that is Wanted.
	Reads bool
	// Resends is true if the codec may return Again.
	Resends bool
	// Statuses are the values of expect-status that are left to the codec. Any other must be HTTP's.
	Statuses []string
	// NewListener, if set, makes a stream of each successful response whose content type is that of server-sent
	// events or JSON lines. The listener judges it in the codec's place. It serves one call at a time.
	NewListener func() Listener
	// Flow has ServerStreams if every response should be a stream. Response.AsHTTP then fails any other.
	Flow protocol.Flow
	// ClosingServer, if set, is the Server header of one that ends an HTTP/1.1 connection after each stream.
	ClosingServer string
}

// Codec converts and judges one kind of call, on one worker.
type Codec interface {
	// Encode appends the body for a call's data, in its second form if again is true.
	// Constant data is encoded once.
	Encode(out, data []byte, again bool) ([]byte, error)
	// Judge gives a call's outcome, and shows its response. Response's methods do both as HTTP would.
	Judge(*Response) *protocol.Outcome
}

// Again is the outcome with which a codec has a call sent once more, with the same values, in its
// second form. The server must not have run the first. The call counts once, and as resent.
var Again = &protocol.Outcome{Status: "refused", Error: "the server kept asking for the call again"}

// resending is a worker whose connections turn Again into a resend, so that no transport need know of it.
type resending struct{ protocol.Worker }

func (w resending) Open(conn protocol.Conn) protocol.Session {
	if library, ok := conn.(protocol.LibraryConn); ok {
		return w.Worker.Open(resendingLibraryConn{library})
	}
	return w.Worker.Open(resendingConn{conn})
}

type resendingLibraryConn struct{ protocol.LibraryConn }

func (c resendingLibraryConn) Finish(call *protocol.Call, outcome *protocol.Outcome) {
	resendingConn{c.LibraryConn}.Finish(call, outcome)
}

type resendingConn struct{ protocol.Conn }

func (c resendingConn) Finish(call *protocol.Call, outcome *protocol.Outcome) {
	if outcome == Again {
		c.Resend(call, outcome)
	} else {
		c.Conn.Finish(call, outcome)
	}
}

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
	var err error
	c.kinds, err = driver.PrepareEach(setup, func(call spec.Call) (*kind, error) { return c.newKind(b, &call) })
	if err != nil {
		return nil, err
	}
	c.origins, err = NewOrigins(setup)
	return c, err
}

func (c *client) newKind(b Binding, call *spec.Call) (k *kind, err error) {
	k = &kind{}
	if k.form, err = b.Form(call); err != nil {
		return nil, err
	}
	if c.setup.Holds() && !c.setup.OnlyHolds() && (call.Hold > 0 || call.Messages > 0) {
		return nil, errors.New("ending a stream closes its connection, so it cannot go with hold-connections; leave out hold and messages")
	}
	shape := k.form.Shape
	hasContent := slices.ContainsFunc(shape.Defaults, func(f wire.Field) bool { return f.Name == "content-type" })
	k.compresses = call.Gzip && hasContent
	shape.HTTP1 = !c.setup.Can(spec.Multiplexing)
	shape.ChecksLength = true
	shape.Defaults = append([]wire.Field{{Name: "user-agent", Value: driver.UserAgent}}, shape.Defaults...)
	if call.AcceptCompressed {
		shape.Defaults = append(shape.Defaults, wire.Field{Name: "accept-encoding", Value: "gzip, deflate, br, zstd"})
	} else if call.Gzip {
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

func spellStatus(typed string) string {
	code, err := strconv.Atoi(typed)
	if err != nil || code < 200 || code > 999 {
		return ""
	}
	return strconv.Itoa(code)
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
	for i, k := range c.kinds {
		traits.Flows[i] = k.form.Flow
		traits.Flows[i].Announced = true
	}
	if c.name != "" {
		traits.Name = c.name + " on " + traits.Name
	}
	return traits
}

func (c *client) NewWorker() protocol.Worker {
	w := &worker{client: c, builders: driver.NewBuilders(c.kinds), successes: map[int]*protocol.Outcome{}}
	for _, k := range c.kinds {
		w.codecs = append(w.codecs, k.newCodec())
	}
	newExchange := Layers(c.setup, c.origins, w.builders, func() wire.Exchange { return &exchange{worker: w} })
	sessions := NewWorker(c.setup.Group, c.setup.HTTP2(), newExchange)
	if slices.ContainsFunc(c.kinds, func(k *kind) bool { return k.form.Resends }) {
		return resending{sessions}
	}
	return sessions
}

// NewWorker returns a source of sessions on the group's version of HTTP. Only HTTP/2 takes the options.
func NewWorker(group *spec.Group, options h2.Options, newExchange func() wire.Exchange) protocol.Worker {
	switch group.HTTPVersion() {
	case "2":
		return h2.NewWorker(options, newExchange)
	case "3":
		return h3.NewWorker(newExchange)
	}
	return h1.NewWorker(newExchange)
}
