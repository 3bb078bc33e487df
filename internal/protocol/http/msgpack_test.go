package http

import (
	"net/http"
	"testing"

	stock "github.com/vmihailenco/msgpack/v5"

	"rpclab/internal/protocol/protocoltest"
	"rpclab/internal/testserver"
)

func TestMessagePackReachesAStockDecoder(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	for _, version := range []string{"http: 1.1", "http: 2"} {
		server := testserver.HTTP{}.Start(t)
		b.Run(protocoltest.Statuses{"200": 50}, server.URL, version, "codec: msgpack", `data: '{"id": {{counter}}}'`, "requests: 50")
		ids := map[int]bool{}
		for _, call := range server.Seen() {
			var got map[string]int
			if err := stock.Unmarshal([]byte(call.Messages[0]), &got); err != nil || call.Header.Get("Content-Type") != msgpackType {
				t.Fatalf("%v in %+v", err, call)
			}
			ids[got["id"]] = true
		}
		if len(ids) != 50 || server.Calls() != 50 {
			t.Errorf("the server saw %d ids in %d calls", len(ids), server.Calls())
		}
		b.Call(`{"id":9007199254740993,"key":"AP8="}`, server.URL, version, "codec: msgpack",
			`data: '{"id": 9007199254740993, "key": {"$binary": "AP8="}}'`, "expect-field: [id=9007199254740993]")
		b.Call(`{"a":1}`, server.URL, version, "codec: msgpack", "binary-file: "+protocoltest.File(t, "ready", "\x81\xa1a\x01"))
	}
}

func TestHTTPJudgesAMessagePackCall(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	url := testserver.HTTP{Handle: func(w http.ResponseWriter, r *http.Request, _ testserver.Call) {
		if r.URL.Path == "/busy" {
			w.WriteHeader(http.StatusServiceUnavailable)
			_ = stock.NewEncoder(w).Encode(map[string]string{"error": "busy"})
		} else {
			_, _ = w.Write([]byte(r.URL.Path[1:]))
		}
	}}.Start(t).URL
	b.Call("hello", url+"/hello", "codec: msgpack")
	b.Call("7", url+"/7", "codec: msgpack")
	b.Run(protocoltest.Statuses{"check-failed": 2}, url+"/hello", "codec: msgpack", "expect-field: [id]", "requests: 2")
	trial := b.Run(protocoltest.Statuses{"503": 2}, url+"/busy", "codec: msgpack", "requests: 2")
	if trial.Errors[`503 Service Unavailable: {"error":"busy"}`] != 2 {
		t.Error(trial.Errors)
	}
	b.Refused("HTTP has msgpack", url, "codec: cbor")
	b.Refused("not valid JSON", url, "codec: msgpack", "data: hello")
	b.Refused(`field "at": $time`, url, "codec: msgpack", `data: '{"at": {"$time": "{{counter}}"}}'`)
}
