package grpc

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
	"rpclab/internal/testserver"
)

type quietConn struct{ protocol.Conn }

func (quietConn) Message(*protocol.Call) {}

func newExchange(t *testing.T, d *dialect, call spec.Call) *exchange {
	t.Helper()
	proto := filepath.Join(t.TempDir(), "echo.proto")
	if err := os.WriteFile(proto, []byte(testserver.Proto), 0o600); err != nil {
		t.Fatal(err)
	}
	call.Path = cmp.Or(call.Path, testserver.Unary)
	call.Timeout = time.Second
	group := &spec.Group{Keys: Proto.Set(nil, []string{proto}), Calls: []spec.Call{call}}
	group.Protocol = map[*dialect]driver.Driver{native: Driver, web: WebDriver, connectStream: ConnectDriver}[d].Protocol
	group.Scheme = group.Protocol.Schemes[0].Name
	prepared, err := d.prepare(t.Context(), &driver.Setup{Group: group, Source: payload.NewSource(1, nil)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	c := prepared.(*client)
	return &exchange{worker: &worker{client: c, builders: []*driver.Builder{c.kinds[0].NewBuilder()}}}
}

// response is what follows the HTTP status. Fields are names and values in turn.
type response struct {
	status   int
	headers  []string
	body     []byte
	trailers []string
}

var onTime = &protocol.Call{Remaining: time.Second}

// judge plays a response to the exchange, with its body in pieces of that size.
func (e *exchange) judge(r *response, piece int) *protocol.Outcome {
	fields := func(list []string) {
		for i := 0; i < len(list); i += 2 {
			e.Field(list[i], list[i+1])
		}
	}
	if _, err := e.Begin(quietConn{}, onTime); err != nil {
		panic(err)
	}
	e.Status(cmp.Or(r.status, 200))
	fields(r.headers)
	for rest, more := r.body, r.body != nil; more; more = len(rest) > 0 {
		n := min(piece, len(rest))
		if outcome := e.Data(rest[:n]); outcome != nil {
			return outcome
		}
		rest = rest[n:]
	}
	fields(r.trailers)
	return e.End()
}

var (
	grpcHead = []string{"content-type", "application/grpc"}
	ok       = []string{"grpc-status", "0"}
	seven    = appendFrame(nil, []byte{0x08, 7}, nil) // its id
	eight    = appendFrame(nil, []byte{0x08, 8}, nil)
)

func TestJudgement(t *testing.T) {
	head := func(more ...string) []string { return slices.Concat(grpcHead, more) }
	failing := func(code, text string) []string { return []string{"grpc-status", code, "grpc-message", text} }
	packed := appendFrame(nil, []byte{0x08, 7}, new(driver.Gzip))
	stream := spec.Call{Path: testserver.Download}
	checked := spec.Call{ExpectField: []string{"id=7"}}
	checkedStream := spec.Call{Path: testserver.Download, ExpectField: checked.ExpectField}
	firstOnly := spec.Call{Path: testserver.Download, ExpectField: checked.ExpectField, Messages: 1}

	for _, c := range []struct {
		name         string
		call         spec.Call
		response     response
		status, text string // the text is part of the error, and empty for a success
	}{
		{name: "success", response: response{0, grpcHead, seven, ok}, status: "OK"},
		{name: "empty message", response: response{0, grpcHead, make([]byte, 5), ok}, status: "OK"},
		{name: "content subtype", response: response{0, []string{"content-type", "application/grpc+proto"}, seven, ok}, status: "OK"},
		{name: "no status", response: response{0, grpcHead, seven, nil}, status: "malformed", text: "without a grpc-status"},
		{name: "status only before the message", response: response{0, head(ok...), seven, nil}, status: "malformed", text: "without a grpc-status"},
		{name: "status only before an empty body", call: stream, response: response{0, head(ok...), []byte{}, nil}, status: "malformed", text: "without a grpc-status"},
		{name: "OK without a message", response: response{0, head(ok...), nil, nil}, status: "malformed", text: "without a message"},
		{name: "stream without a message", call: stream, response: response{0, head(ok...), nil, nil}, status: "OK"},
		{name: "two messages", response: response{0, grpcHead, slices.Concat(seven, seven), ok}, status: "malformed", text: "second message"},
		{name: "cut in the message", response: response{0, grpcHead, seven[:6], ok}, status: "truncated", text: "middle of a message"},
		{name: "cut in the prefix", call: stream, response: response{0, grpcHead, slices.Concat(seven, seven[:2]), ok}, status: "truncated", text: "middle of a message"},
		{name: "text for a message", response: response{0, grpcHead, []byte("hello"), ok}, status: "malformed", text: "not a gRPC message"},

		{name: "failure alone", response: response{0, head(failing("5", "caf%C3%A9")...), nil, nil}, status: "NOT_FOUND", text: "NOT_FOUND: café"},
		{name: "failure after a message", response: response{0, grpcHead, seven, failing("13", "100%")}, status: "INTERNAL", text: "INTERNAL: 100%"},
		{name: "failure in the middle of a message", response: response{0, grpcHead, seven[:6], failing("14", "")}, status: "UNAVAILABLE", text: "UNAVAILABLE"},
		{name: "status past the list", response: response{0, grpcHead, seven, failing("99", "")}, status: "UNKNOWN", text: "UNKNOWN"},
		{name: "status with a sign", response: response{0, grpcHead, seven, failing("-0", "")}, status: "UNKNOWN", text: "UNKNOWN"},
		{name: "content type in capitals", response: response{0, []string{"content-type", "Application/GRPC"}, seven, ok}, status: "OK"},
		{name: "empty status", response: response{0, grpcHead, seven, failing("", "")}, status: "UNKNOWN", text: "UNKNOWN"},

		{name: "web page", response: response{0, []string{"content-type", "text/html"}, []byte("<p>"), nil}, status: "UNKNOWN", text: `"text/html"`},
		{name: "gRPC-Web", response: response{0, []string{"content-type", "application/grpc-web"}, seven, ok}, status: "UNKNOWN", text: "not gRPC"},
		{name: "proxy's refusal", response: response{503, nil, nil, nil}, status: "UNAVAILABLE", text: "HTTP status 503"},
		{name: "proxy's refusal with a status", response: response{429, failing("8", "quota"), []byte("no"), nil}, status: "RESOURCE_EXHAUSTED", text: "quota"},
		{name: "OK under an HTTP error", response: response{500, grpcHead, seven, ok}, status: "UNKNOWN", text: "HTTP status 500"},

		{name: "compressed", call: checked, response: response{0, head("grpc-encoding", "gzip"), packed, ok}, status: "OK"},
		{name: "compressed without saying how", response: response{0, grpcHead, packed, ok}, status: "malformed", text: "grpc-encoding"},
		{name: "another type", call: checked, response: response{0, grpcHead, appendFrame(nil, []byte{0xff}, nil), ok}, status: "malformed", text: "test.Message"},
		{name: "too large to check", call: checked, response: response{0, grpcHead, []byte{0, 0xff, 0, 0, 0}, nil}, status: "too-large", text: "64 MiB"},
		{name: "later message fails its check", call: checkedStream, response: response{0, grpcHead, slices.Concat(seven, eight), ok}, status: "check-failed", text: "id"},
		{name: "surplus message is not checked", call: firstOnly, response: response{0, grpcHead, slices.Concat(seven, eight), ok}, status: "OK"},
		{name: "nothing to check", call: checkedStream, response: response{0, grpcHead, nil, ok}, status: "check-failed", text: "no message"},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := newExchange(t, native, c.call) // reused, as a transport does
			for _, piece := range []int{1, 3, 1 << 10} {
				got := e.judge(&c.response, piece)
				if got.Status != c.status || (got.Error == "") != (c.text == "") || !strings.Contains(got.Error, c.text) {
					t.Errorf("in pieces of %d: got %s %q, want %s %q", piece, got.Status, got.Error, c.status, c.text)
				}
			}
		})
	}
}

func TestConstantCallsDoNotAllocate(t *testing.T) {
	e := newExchange(t, native, spec.Call{Data: []byte(`{"id": 7}`)})
	for _, r := range []response{{0, grpcHead, seven, ok}, {0, grpcHead, nil, []string{"grpc-status", "8", "grpc-message", "slow down"}}} {
		if n := testing.AllocsPerRun(100, func() { e.judge(&r, 100) }); n > 0 {
			t.Errorf("%v allocations for a response with %q", n, r.trailers)
		}
	}
}

func TestTimeoutIsRoundedUpAndFitsEightDigits(t *testing.T) {
	for left, want := range map[time.Duration]string{
		1: "1m", time.Second: "1000m", time.Second + 1: "1001m", 24*time.Hour - 1: "86400000m", 365 * 24 * time.Hour: "525600M",
	} {
		if got := timeoutField(left).Value; got != want {
			t.Errorf("%v: got %s, want %s", left, got, want)
		}
	}
}
