package grpc

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
	"rpclab/internal/testserver"
)

func flagged(flag byte, text string, gzip *driver.Gzip) []byte {
	frame := appendFrame(nil, []byte(text), gzip)
	frame[0] |= flag
	return frame
}

func typed(media string, more ...string) []string {
	return append([]string{"content-type", media}, more...)
}

func inText(chunks ...[]byte) (text []byte) {
	for _, chunk := range chunks {
		text = base64.StdEncoding.AppendEncode(text, chunk)
	}
	return text
}

var (
	webHead, textHead     = typed("application/grpc-web+proto"), typed(webText)
	unaryHead, streamHead = typed("application/proto"), typed("application/connect+proto")
	webOK, streamOK       = flagged(0x80, "Grpc-Status: 0\r\n", nil), flagged(2, "{}", nil)
	download              = spec.Call{Path: testserver.Download}
)

func TestDialectsJudge(t *testing.T) {
	join, gzip := slices.Concat[[]byte], new(driver.Gzip)
	checked := spec.Call{ExpectField: []string{"id=7", "count=0"}}
	jsonHead := typed("application/json; charset=utf-8")
	checkedJSON := checked
	checkedJSON.Keys = spec.Codec.Set(nil, "json")
	for _, c := range []struct {
		d            *dialect
		call         spec.Call
		response     response
		status, text string
	}{
		{web, checked, response{0, webHead, join(seven, webOK), nil}, "OK", ""},
		{web, checked, response{0, textHead, inText(seven[:1], seven[1:3], seven[3:], webOK), nil}, "OK", ""},
		{web, checked, response{0, typed("application/grpc-web", "grpc-encoding", "gzip"), join(seven, flagged(0x80, "grpc-status:0", gzip)), nil}, "OK", ""},
		{web, download, response{0, typed(webText, ok...), []byte{}, nil}, "OK", ""},
		{web, checked, response{0, typed(webText, "grpc-status", "5", "grpc-message", "a%20b"), nil, nil}, "NOT_FOUND", "a b"},
		{web, checked, response{0, webHead, join(seven, flagged(0x80, "grpc-message: a:b\r\ngrpc-status: 8\r\n", nil)), nil}, "RESOURCE_EXHAUSTED", "a:b"},
		{web, checked, response{0, typed(webHead[1], ok...), seven, ok}, "malformed", "without a grpc-status"},
		{web, checked, response{0, webHead, join(seven, flagged(0x80, "x-grpc-status: 0\r\n", nil)), nil}, "malformed", "without a grpc-status"},
		{web, checked, response{0, webHead, webOK, nil}, "malformed", "without a message"},
		{web, download, response{0, webHead, join(webOK, seven), nil}, "malformed", "after its status"},
		{web, download, response{0, webHead, []byte{0x80, 0xff, 0, 0, 0}, nil}, "too-large", "256 KiB"},
		{web, download, response{0, webHead, streamOK, nil}, "malformed", "not a gRPC-Web message"},
		{web, download, response{0, textHead, seven, nil}, "malformed", "base64"},
		{web, download, response{0, grpcHead, seven, ok}, "UNKNOWN", "not gRPC-Web"},
		{web, download, response{503, typed("text/html"), []byte("<p>"), nil}, "UNAVAILABLE", "HTTP status 503"},

		{connectStream, checked, response{0, unaryHead, seven[prefixSize:], nil}, "OK", ""},
		{connectStream, spec.Call{}, response{0, unaryHead, nil, nil}, "OK", ""},
		{connectStream, checkedJSON, response{0, jsonHead, []byte(`{"id": "7"}`), nil}, "OK", ""},
		{connectStream, checkedJSON, response{0, jsonHead, []byte(`{"id": "7", "count": 0, "newer": 1}`), nil}, "OK", ""},
		{connectStream, checkedJSON, response{0, jsonHead, []byte(`{"id": `), nil}, "malformed", "not JSON"},
		{connectStream, checked, response{0, jsonHead, []byte(`{}`), nil}, "UNKNOWN", "not Connect"},
		{connectStream, checked, response{429, jsonHead, []byte(`{"code":"resource_exhausted","message":"a%20b"}`), nil}, "RESOURCE_EXHAUSTED", "a%20b"},
		{connectStream, checked, response{401, jsonHead, []byte(`{"code":"ok"}`), nil}, "UNAUTHENTICATED", "HTTP status 401"},
		{connectStream, checked, response{503, jsonHead, []byte(`{"code":`), nil}, "UNAVAILABLE", "HTTP status 503"},
		{connectStream, download, response{0, streamHead, join(seven, flagged(2, `{"metadata":{"error":["x"]}}`, nil)), nil}, "OK", ""},
		{connectStream, download, response{0, streamHead, flagged(2, `{"error":{"code":"data_loss"}}`, nil), nil}, "DATA_LOSS", "DATA_LOSS"},
		{connectStream, download, response{0, streamHead, flagged(2, `{"error":{}}`, nil), nil}, "UNKNOWN", "UNKNOWN"},
		{connectStream, download, response{0, streamHead, flagged(2, `null`, nil), nil}, "malformed", "not Connect's JSON"},
		{connectStream, download, response{0, streamHead, seven, ok}, "malformed", "end-of-stream"},
		{connectStream, download, response{0, streamHead, flagged(2, "{}", gzip), nil}, "malformed", "connect-content-encoding"},
	} {
		e := newExchange(t, c.d, c.call)
		for _, piece := range []int{1, 3, 5, 1 << 10} {
			if got := e.judge(&c.response, piece); got.Status != c.status || (got.Error == "") != (c.text == "") || !strings.Contains(got.Error, c.text) {
				t.Errorf("%q %q in pieces of %d: got %s %q, want %s %q", c.response.headers, c.response.body, piece, got.Status, got.Error, c.status, c.text)
			}
		}
	}
}

func TestWholeResponsesAreFreeAndCutOnesFail(t *testing.T) {
	for _, c := range []struct {
		d     *dialect
		whole response
	}{
		{web, response{0, webHead, slices.Concat(seven, webOK), nil}},
		{web, response{0, textHead, inText(seven, webOK), nil}},
		{connectStream, response{0, streamHead, slices.Concat(seven, streamOK), nil}},
	} {
		e := newExchange(t, c.d, download)
		for n := range len(c.whole.body) + 1 {
			cut := response{0, c.whole.headers, c.whole.body[:n], nil}
			if got := e.judge(&cut, 100); (got.Error == "") != (n == len(c.whole.body)) {
				t.Errorf("%q: %+v", cut.body, got)
			}
		}
		if n := testing.AllocsPerRun(100, func() { e.judge(&c.whole, 100) }); n > 0 {
			t.Errorf("%v allocations for %q", n, c.whole.headers)
		}
	}
}

// FuzzBody requires that a response is judged alike however it is cut, in each dialect.
func FuzzBody(f *testing.F) {
	gzip := new(driver.Gzip)
	forms := []struct {
		d    *dialect
		good response
	}{
		{native, response{0, typed("application/grpc", "grpc-encoding", "gzip"), slices.Concat(seven, flagged(0, "\x08\x07", gzip)), ok}},
		{web, response{0, webHead, slices.Concat(seven, webOK), nil}},
		{web, response{0, textHead, inText(seven, webOK), nil}},
		{connectStream, response{0, streamHead, slices.Concat(seven, flagged(2, `{"error":{"code":"data_loss"}}`, nil)), nil}},
	}
	for i, form := range forms {
		f.Add(uint8(i), form.good.body, uint8(i), i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, which uint8, body []byte, step uint8, checked bool) {
		form, call := forms[int(which)%len(forms)], download
		form.good.body = body
		if checked {
			call.ExpectField = []string{"id=7"}
		}
		e := newExchange(t, form.d, call)
		whole := *e.judge(&form.good, len(body)+1)
		cut := *e.judge(&form.good, int(step)+1)
		if whole.Status == "" || (whole.Error == "") != (cut.Error == "") {
			t.Errorf("%+v when whole, and %+v when cut", whole, cut)
		}
	})
}
