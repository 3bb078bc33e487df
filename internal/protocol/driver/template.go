package driver

import (
	"errors"
	"slices"
	"strings"

	"rpclab/internal/base/action"
	"rpclab/internal/base/secret"
	"rpclab/internal/payload"
	"rpclab/internal/payload/check"
	"rpclab/internal/protocol"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
)

// Shape is what a protocol adds to a call to make it a request.
type Shape struct {
	Method, Path string
	Body         payload.BodyKind
	// Defaults are sent unless the user gives a header of the same name.
	Defaults []wire.Field
	// Value, if set, checks and converts the value of each of the user's headers.
	Value func(name, value string) (string, error)
	// HTTP1 keeps the headers that only HTTP/1.1 has.
	HTTP1 bool
	// ChecksLength keeps a Content-Length of the user's, which the protocol must hold against the body.
	ChecksLength bool
	Ghz          payload.GhzCall
}

// Template is a call, compiled. All workers share it.
type Template struct {
	*spec.Call
	// Head holds all that is the same in every request. A protocol may add to it while it prepares.
	Head wire.Head
	Body payload.Part
	// Checks is nil if there are none.
	Checks *check.Checks
	// KeepsCookies is true if its requests have those of a jar, and its responses set them.
	KeepsCookies bool

	setup       *Setup
	savedFields []savedField
	inChain     bool // so its values may outlive it, even if it has no Then of its own
	isLink      bool // its path begins with a raw value
	request     *payload.Request
	varying     []varyingField
	value       func(name, value string) (string, error)
	hide        func(secret.Set)
	transcript  Transcript
	walk        Walk
}

// varyingField is a header whose value is rendered for each request.
type varyingField struct {
	field wire.Field
	value payload.Part
}

// Compile compiles one of the group's calls.
func (s *Setup) Compile(call *spec.Call, shape Shape) (*Template, error) {
	t := &Template{Call: call, value: shape.Value, hide: s.Hide, transcript: s.Transcript, walk: s.Walk, setup: s}
	t.KeepsCookies = s.keepsCookies(call)
	t.inChain = s.inChain(call)
	t.savedFields = savedFields(call)
	t.Head = wire.Head{Method: shape.Method, Scheme: "http", Authority: s.Authority}
	if s.Secure() {
		t.Head.Scheme = "https"
	}
	parts := payload.Spec{
		Path: shape.Path, Body: call.Data, BodyKind: shape.Body,
		Dir: call.Dir, Saved: call.Saved, Literal: call.Templates == "off",
		Users: s.Flow != nil, Cookies: t.KeepsCookies,
	}
	if call.Templates == "ghz" {
		parts.Ghz = &shape.Ghz
	}
	typed, err := shape.headers(call, &t.Head)
	if err != nil {
		return nil, err
	}
	for _, f := range typed {
		parts.Header = append(parts.Header, payload.Field{Name: f.Name, Value: f.Value})
	}
	for _, f := range shape.Defaults {
		if !call.HasHeader(f.Name) {
			t.Head.Fields = append(t.Head.Fields, f)
		}
	}
	if t.request, err = s.Source.Compile(parts); err != nil {
		return nil, err
	}
	if err := t.settlePath(shape.Path); err != nil {
		return nil, err
	}
	for i, h := range t.request.Header {
		text, ok := h.Constant()
		// The values of one name keep their order.
		if !ok || slices.ContainsFunc(t.varying, func(v varyingField) bool { return v.field.Name == h.Name }) {
			t.varying = append(t.varying, varyingField{typed[i], h.Part})
			continue
		}
		field, err := t.field(typed[i], text)
		if err != nil {
			return nil, err
		}
		t.Head.Fields = append(t.Head.Fields, field)
	}
	t.Body = t.request.Body
	t.Checks, err = check.Compile(call.ExpectText, call.ExpectField, call.Save, call.SaveMatch)
	return t, err
}

func (t *Template) settlePath(written string) (err error) {
	afterSlash, rooted := strings.CutPrefix(written, "/")
	t.isLink = rooted && action.BeginsRaw(afterSlash) && t.Templates != "off" && t.setup.Transport() != spec.TCP
	if path, ok := t.request.Path.Constant(); ok {
		t.Head.Path, err = t.path(path)
	}
	return err
}

func (t *Template) path(rendered []byte) (string, error) {
	if t.isLink {
		return t.followLink(string(rendered))
	}
	return string(rendered), nil
}

func (t *Template) field(f wire.Field, text []byte) (_ wire.Field, err error) {
	f.Value = string(text)
	if t.value != nil {
		f.Value, err = t.value(f.Name, f.Value)
	}
	return f, err
}

// Builder builds the requests of one template on one worker.
type Builder struct {
	*Template
	LastFailure LastFailure

	renderer *payload.Renderer // nil if every request is the same
	scratch  []byte
	bySlot   *[]*payload.Values // those of the worker's calls that are in no chain
}

// NewBuilder returns a builder for one worker.
func (t *Template) NewBuilder() *Builder {
	b := &Builder{Template: t, bySlot: new([]*payload.Values)}
	if t.request.Varies() || t.Saves() {
		b.renderer = t.request.NewRenderer()
	}
	return b
}

// NewBuilders returns one worker's builders, by kind of call.
func NewBuilders[K interface{ NewBuilder() *Builder }](kinds []K) (builders []*Builder) {
	bySlot := new([]*payload.Values)
	for _, k := range kinds {
		b := k.NewBuilder()
		b.bySlot = bySlot
		builders = append(builders, b)
	}
	return builders
}

// Begin draws the call's values, which are nil if it needs none, and sets request's head, path and
// fields. It reuses the memory of request's fields.
func (b *Builder) Begin(call *protocol.Call, request *wire.Request) (*payload.Values, error) {
	values, err := b.Draw(call, request)
	if b.walk != nil && err == nil && !b.setup.MakesRequests() { // a request is shown once it has its cookies
		b.ShowRequest(request)
	}
	return values, err
}

// Draw is Begin, but leaves the showing of the request to its caller.
func (b *Builder) Draw(call *protocol.Call, request *wire.Request) (*payload.Values, error) {
	*request = wire.Request{Call: call, Head: &b.Head, Fields: request.Fields[:0]}
	call.Checked = b.Checks != nil
	if b.renderer == nil {
		return nil, nil
	}
	values, _ := call.Values.(*payload.Values)
	var err error
	switch {
	case values == nil && !b.inChain:
		values, err = b.renderer.Draw(b.valuesOfSlot(call.Slot))
	case values == nil || !call.Resent:
		values, err = b.renderer.Draw(values)
	}
	if err != nil && errors.Is(err, payload.ErrExhausted) {
		return nil, outOfData{err}
	}
	if err != nil {
		return nil, err
	}
	call.Values, values.Slot = values, call.Slot
	err = b.fill(request, values)
	if b.hide != nil {
		b.hide(b.secretsOf(request))
	}
	return values, err
}

// valuesOfSlot returns empty values for a call that they do not outlive, in the memory of the slot's last such call.
func (b *Builder) valuesOfSlot(slot int32) *payload.Values {
	for len(*b.bySlot) <= int(slot) {
		*b.bySlot = append(*b.bySlot, new(payload.Values))
	}
	values := (*b.bySlot)[slot]
	*values = payload.Values{}
	return values
}

func (b *Builder) fill(request *wire.Request, values *payload.Values) (err error) {
	if b.Head.Path == "" {
		if b.scratch, err = b.renderer.Append(b.scratch[:0], b.request.Path, values, 0); err != nil {
			return err
		}
		if request.Path, err = b.path(b.scratch); err != nil {
			return err
		}
	}
	for _, h := range b.varying {
		if b.scratch, err = b.renderer.Append(b.scratch[:0], h.value, values, 0); err != nil {
			return err
		}
		field, err := b.field(h.field, b.scratch)
		if err != nil {
			return err
		}
		request.Fields = append(request.Fields, field)
	}
	return nil
}

// AppendBody renders the body for that message of a call.
func (b *Builder) AppendBody(out []byte, values *payload.Values, message int) ([]byte, error) {
	if text, ok := b.Body.Constant(); ok {
		return append(out, text...), nil
	}
	start := len(out)
	out, err := b.renderer.Append(out, b.Body, values, message)
	if b.hide != nil {
		b.hide(b.secretsOf(&wire.Request{Body: out[start:]}))
	}
	return out, err
}

// BodyEnds returns the offset at which each value ends in the body that was just appended, if the body has Texts.
func (b *Builder) BodyEnds() []int { return b.renderer.Ends() }

// Preview renders a request like the first, without using up a number or a row, so that a fault
// shows before any load. It returns all its fields and its body.
func (t *Template) Preview() (fields []wire.Field, body []byte, err error) {
	b := &Builder{Template: t, renderer: t.request.NewRenderer()}
	values := b.renderer.Preview()
	var request wire.Request
	if err := b.fill(&request, values); err != nil {
		return nil, nil, err
	}
	body, err = b.AppendBody(nil, values, 0)
	return slices.Concat(t.Head.Fields, request.Fields), body, err
}

type outOfData struct{ error }

func (outOfData) Is(target error) bool { return target == wire.ErrOutOfData }
