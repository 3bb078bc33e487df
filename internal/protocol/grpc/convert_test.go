package grpc

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"rpclab/internal/protocol"
	"rpclab/internal/spec"
	"rpclab/result"
)

func TestTemplatedAndCheckedCallAllocatesNothing(t *testing.T) {
	data := []byte(`{"text": "{{randomString 5}}", "id": "{{counter}}", "time": "{{now}}"}`)
	e := newExchange(t, native, spec.Call{Data: data, ExpectField: []string{"id=7"}})
	r := &response{0, grpcHead, seven, ok}
	allocations := testing.AllocsPerRun(10, func() {
		if outcome := e.judge(r, 100); outcome.Error != "" {
			t.Error(outcome.Error)
		}
		onTime.Values = nil // as the engine does
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestTemplatedDataIsSentAsConstantDataIs(t *testing.T) {
	body := func(data string) []byte {
		request, err := newExchange(t, native, spec.Call{Data: []byte(data)}).Begin(quietConn{}, &protocol.Call{Remaining: time.Second})
		if err != nil {
			t.Fatal(err)
		}
		return request.Body
	}
	want := body(`{"id": 100, "text": "a0"}`)
	for _, data := range []string{
		`{"text": "a{{counter}}", "id": 10{{counter}}}`,
		`{"text": "a{{counter}}", "id": 1.{{counter}}e2}`,
		`{"text": "a{{counter}}{{raw "\", \"id\": \""}}10{{counter}}"}`,
		`{"text": "{{raw (printf "a%s\", \"id\": \"100" counter)}}"}`,
		` [{"text": "a{{counter}}", "id": 100}, {}]`,
		`{"text": "a{{counter}}"{{if true}}, "id": 100{{end}}}`,
	} {
		if got := body(data); !bytes.Equal(got, want) {
			t.Errorf("%s gave %x, want %x", data, got, want)
		}
	}
}

func TestFailedCheckShowsTheWholeResponse(t *testing.T) {
	e := newExchange(t, native, spec.Call{ExpectField: []string{"id=7"}})
	outcome := e.judge(&response{0, grpcHead, eight, ok}, 100)
	if outcome.Status != result.StatusCheck || !strings.HasPrefix(string(outcome.Response), `{"id":"8","text":""`) {
		t.Errorf("got %s: %s", outcome.Status, outcome.Response)
	}
	// The field is right, and what follows it is not.
	outcome = e.judge(&response{0, grpcHead, appendFrame(nil, []byte("\x08\x07\x12\x01\xff"), nil), ok}, 100)
	if outcome.Status != result.StatusMalformed || !strings.Contains(outcome.Error, "UTF-8") {
		t.Errorf("got %s: %s", outcome.Status, outcome.Error)
	}
}
