package servers

import (
	"cmp"
	"encoding/binary"
	"io"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"rpclab/internal/servers/pb"
)

func prefixed(message string) string {
	return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message)))) + message
}

func rawEcho(address string) Request {
	return Request{URL: "http://" + address + "/rpclab.Stack/Echo",
		Header: []string{"Content-Type: application/grpc", "TE: trailers"}, Keys: map[string]string{"http": "2"}}
}

// Go's Protocol Buffers say which messages are valid, and what each is when it is encoded again.
func TestDotnetDecodesAndEncodesAsGoDoes(t *testing.T) {
	_, address := start(t, "dotnet-kestrel-grpc")
	text := func(s string) string { return string(must(proto.Marshal(&pb.EchoMessage{Message: s}))) }
	r := rawEcho(address)
	client := httpClient(t, r)
	for _, message := range []string{
		"", "\x0a\x00", text("Zoë 李 🙂"), text(strings.Repeat("x", 127)), text(strings.Repeat("x", 128)), text(strings.Repeat("李", 2<<20)),
		text("first") + text("last"), "\x8a\x00\x82\x00hi",
		"\x10\xff\x01\x1912345678\x22\x01x\x2d1234\x33\x3b\x0a\x01x\x3c\x34\x08\x01" + text("after unknown fields"),
		"\xff", "\x0a\x05x", "\x0a\x01\xff", "\x00\x00", "\x0c", "\x0e", "\x33\x3c", "\x0a\xff\xff\xff\xff\x0f",
		strings.Repeat("\x33", 100_000),
	} {
		wantStatus, wantBody := "13", ""
		if decoded := new(pb.EchoMessage); proto.Unmarshal([]byte(message), decoded) == nil {
			wantStatus, wantBody = "0", prefixed(text(decoded.Message))
		}
		if status, body := callRaw(t, client, r, prefixed(message)); status != wantStatus || body != wantBody {
			t.Errorf("%.40q: got status %s and %.40q, want %s and %.40q", message, status, body, wantStatus, wantBody)
		}
	}
}

// callRaw returns gRPC's status, or HTTP's if that is not 200.
func callRaw(t *testing.T, client *http.Client, r Request, body string) (status, reply string) {
	request := must(http.NewRequestWithContext(t.Context(), cmp.Or(r.Method, http.MethodPost), r.URL, strings.NewReader(body)))
	for _, line := range r.Header {
		key, value, _ := strings.Cut(line, ": ")
		request.Header.Set(key, value)
	}
	response := must(client.Do(request))
	defer response.Body.Close()
	reply = string(must(io.ReadAll(response.Body)))
	if response.StatusCode != http.StatusOK {
		return response.Status[:3], reply
	}
	if reply == "" { // trailers only
		return response.Header.Get("Grpc-Status"), reply
	}
	return response.Trailer.Get("Grpc-Status"), reply
}

func TestDotnetKeepsToGRPCsProtocol(t *testing.T) {
	address := startStack(t, stack("dotnet-kestrel-grpc"), "delay=200ms")
	sendNoise(address, false)
	hello := prefixed("\x0a\x02hi")
	client := httpClient(t, rawEcho(address))
	for _, c := range []struct{ name, method, path, header, body, want string }{
		{name: "another method", path: "s", body: hello, want: "12"},
		{name: "GET", method: http.MethodGet, want: "405"},
		{name: "not gRPC", header: "Content-Type: application/grpc-web", body: hello, want: "415"},
		{name: "a subtype", header: "Content-Type: application/grpc+proto", body: hello, want: "0"},
		{name: "no message", want: "12"},
		{name: "two messages", body: hello + hello, want: "12"},
		{name: "half a prefix", body: hello[:3], want: "13"},
		{name: "half a message", body: hello[:7], want: "13"},
		{name: "past the limit", body: "\x00\x02\x00\x00\x01", want: "8"},
		{name: "compressed", header: "Grpc-Encoding: gzip", body: "\x01" + hello[1:], want: "12"},
		{name: "compressed without an encoding", body: "\x01" + hello[1:], want: "13"},
		{name: "a deadline that passes", header: "Grpc-Timeout: 1000u", body: hello, want: "4"},
		{name: "the furthest deadline", header: "Grpc-Timeout: 99999999H", body: hello, want: "0"},
		{name: "a bad deadline", header: "Grpc-Timeout: 1s", body: hello, want: "13"},
	} {
		r := rawEcho(address)
		r.Method, r.URL = c.method, r.URL+c.path
		if c.header != "" {
			r.Header = append(r.Header, c.header)
		}
		if status, _ := callRaw(t, client, r, c.body); status != c.want {
			t.Errorf("%s: got status %q, want %s", c.name, status, c.want)
		}
	}
}
