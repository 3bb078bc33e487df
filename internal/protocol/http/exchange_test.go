package http

import (
	"testing"

	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
)

func newExchange(t *testing.T) *exchange {
	group := &spec.Group{Connection: spec.Connection{Protocol: Driver.Protocol, Scheme: "http"}, Calls: []spec.Call{{Path: "/", Data: []byte(`{"id": 7}`)}}}
	prepared, err := plain.Prepare(t.Context(), &driver.Setup{Group: group, Source: payload.NewSource(1, nil)})
	if err != nil {
		t.Fatal(err)
	}
	c := prepared.(*client)
	return &exchange{worker: &worker{client: c, builders: []*driver.Builder{c.kinds[0].NewBuilder()}, codecs: []Codec{nil}, successes: map[int]*protocol.Outcome{}}}
}

var call = &protocol.Call{}

func (e *exchange) judge(code int, body []byte) *protocol.Outcome {
	_, _ = e.Begin(nil, call) // a constant request cannot fail
	e.Status(code)
	e.Data(body)
	return e.End()
}

func TestJudgement(t *testing.T) {
	e := newExchange(t)
	for _, c := range []struct {
		code       int
		body, want string
	}{
		{200, "error", ""},
		{304, "", ""},
		{302, "", "302 Found without a Location"},
		{400, "", "400 Bad Request"},
		{500, "one\n  reason\n", "500 Internal Server Error: one reason"},
		{500, "another", "500 Internal Server Error: another"},
		{502, "another", "502 Bad Gateway: another"},
		{503, "<html>a long page", "503 Service Unavailable"},
		{599, "\x00\xff", "599: (not text)"},
	} {
		if got := e.judge(c.code, []byte(c.body)).Error; got != c.want {
			t.Errorf("%d %q: got %q, want %q", c.code, c.body, got, c.want)
		}
	}
}

func TestConstantCallsDoNotAllocate(t *testing.T) {
	e, body := newExchange(t), []byte("the same each time")
	for _, code := range []int{200, 429} {
		if n := testing.AllocsPerRun(100, func() { e.judge(code, body) }); n > 0 {
			t.Errorf("%v allocations for a %d", n, code)
		}
	}
}
