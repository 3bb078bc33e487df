package h3

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/quic-go/qpack"
	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/quicvarint"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

func frame(kind uint64, payload string) string {
	return string(appendFrameHeader(nil, kind, len(payload))) + payload
}

func data(payload string) string { return frame(frameData, payload) }

// headers takes names and values in turn.
func headers(fields ...string) string {
	var section bytes.Buffer
	encoder := qpack.NewEncoder(&section)
	for field := range slices.Chunk(fields, 2) {
		_ = encoder.WriteField(qpack.HeaderField{Name: field[0], Value: field[1]})
	}
	return frame(frameHeaders, section.String())
}

var ok = headers(":status", "200")

// transcript is an exchange that writes down what it is told.
type transcript struct {
	wire.Exchange
	strings.Builder
}

func (t *transcript) Status(code int)          { fmt.Fprintf(t, "<%d>", code) }
func (t *transcript) Field(name, value string) { fmt.Fprintf(t, "<%s=%s>", name, value) }
func (t *transcript) Data(piece []byte) *protocol.Outcome {
	t.Write(piece)
	return nil
}

// verdict gives the code with which an error closes the connection, or else its status.
func verdict(err error) string {
	if v, closes := errors.AsType[*violation](err); closes {
		return v.code.String()
	}
	return Fault(err).Status
}

// parse passes a response in pieces of that size, and returns what the exchange heard or the verdict.
func parse(c *client, method, response string, size int) string {
	f, heard := c.NewFraming(), new(transcript)
	f.Begin(nil, new(protocol.Call), &wire.Request{Head: &wire.Head{Method: method, Transient: true}}, heard)
	for piece := range slices.Chunk([]byte(response), size) {
		if _, err := f.Receive(piece); err != nil {
			return verdict(err)
		}
	}
	if err := f.End(); err != nil {
		return verdict(err)
	}
	return heard.String()
}

func sized(length string) string { return headers(":status", "200", "content-length", length) }

var responses = map[string]struct{ method, bytes, want string }{
	"a body in frames":      {"GET", sized("5") + data("he") + data("") + data("llo"), "<200><content-length=5>hello"},
	"interim responses":     {"GET", headers(":status", "103", "link", "x") + headers(":status", "100") + ok, "<200>"},
	"trailers":              {"GET", ok + data("a") + headers("sum", "1"), "<200>a<sum=1>"},
	"unknown frames":        {"GET", frame(0x21, "x") + ok + frame(1<<40, "") + data("a") + frame(0x40, "yy"), "<200>a"},
	"a length for HEAD":     {"HEAD", sized("5"), "<200><content-length=5>"},
	"a length with 304":     {"GET", headers(":status", "304", "content-length", "5"), "<304><content-length=5>"},
	"nothing":               {"GET", "", "truncated"},
	"only an interim":       {"GET", headers(":status", "103"), "truncated"},
	"a short body":          {"GET", sized("5") + data("hell"), "truncated"},
	"a long body":           {"GET", sized("5") + data("hello") + data("!"), "malformed"},
	"a body for HEAD":       {"HEAD", ok + data("a"), "malformed"},
	"a body with 204":       {"GET", headers(":status", "204") + data("a"), "malformed"},
	"two lengths":           {"GET", headers(":status", "200", "content-length", "1", "content-length", "2"), "malformed"},
	"a negative length":     {"GET", sized("-1"), "malformed"},
	"no status":             {"GET", headers("a", "b"), "malformed"},
	"a late status":         {"GET", headers("a", "b", ":status", "200"), "malformed"},
	"an upgrade":            {"GET", headers(":status", "101"), "malformed"},
	"a request's field":     {"GET", headers(":path", "200"), "malformed"},
	"a status in trailers":  {"GET", ok + ok, "malformed"},
	"a capital":             {"GET", headers(":status", "200", "Date", "x"), "malformed"},
	"a connection's field":  {"GET", headers(":status", "200", "connection", "close"), "malformed"},
	"a large frame":         {"GET", string(appendFrameHeader(nil, frameHeaders, wire.MaxHead+1)), "too-large"},
	"a large section":       {"GET", frame(frameHeaders, ok[2:]+strings.Repeat("\xdf", 8<<10)), "too-large"},
	"a cut frame":           {"GET", ok + data("hello")[:4], "H3_FRAME_ERROR"},
	"a cut frame header":    {"GET", ok + "\x00\x40", "H3_FRAME_ERROR"},
	"a body first":          {"GET", data("a") + ok, "H3_FRAME_UNEXPECTED"},
	"a body after trailers": {"GET", ok + headers("a", "b") + data("a"), "H3_FRAME_UNEXPECTED"},
	"trailers twice":        {"GET", ok + headers("a", "b") + headers("a", "b"), "H3_FRAME_UNEXPECTED"},
	"a control frame":       {"GET", ok + frame(frameGoAway, "\x00"), "H3_FRAME_UNEXPECTED"},
	"a frame of HTTP/2":     {"GET", ok + frame(0x8, ""), "H3_FRAME_UNEXPECTED"},
	"a push":                {"GET", frame(framePushPromise, "\x00"), "H3_ID_ERROR"},
	"the dynamic table":     {"GET", frame(frameHeaders, "\x02\x00\x80"), "QPACK_DECOMPRESSION_FAILED"},
	"an empty section":      {"GET", ok + frame(frameHeaders, ""), "QPACK_DECOMPRESSION_FAILED"},
	"a cut field":           {"GET", frame(frameHeaders, ok[2:]+"\x54\x05a"), "QPACK_DECOMPRESSION_FAILED"},
	"a cut index":           {"GET", frame(frameHeaders, ok[2:]+"\xff"), "QPACK_DECOMPRESSION_FAILED"},
}

func TestResponsesAreJudgedHoweverTheyAreCut(t *testing.T) {
	c := newClient()
	for name, response := range responses {
		for _, size := range []int{1 << 20, 1, 3} {
			if got := parse(c, response.method, response.bytes, size); got != response.want {
				t.Errorf("%s, in pieces of %d: got %q, want %q", name, size, got, response.want)
			}
		}
	}
}

func FuzzResponse(f *testing.F) {
	for _, response := range responses {
		f.Add(response.bytes, uint8(0))
	}
	seasoned := newClient()
	f.Fuzz(func(t *testing.T, response string, size uint8) {
		whole, cut := parse(newClient(), "GET", response, len(response)+1), parse(seasoned, "GET", response, int(size)+1)
		if whole != cut {
			t.Errorf("whole it is %q, and in pieces %q", whole, cut)
		}
	})
}

func TestFewSectionsAreRemembered(t *testing.T) {
	c := newClient()
	for i := range 3 * maxSections {
		id := fmt.Sprint(i)
		if got := parse(c, "GET", headers(":status", "200", "id", id), 100); got != "<200><id="+id+">" || len(c.sections) > maxSections {
			t.Fatalf("response %d is %q, with %d remembered", i, got, len(c.sections))
		}
	}
}

func TestRequestsAreEncodedAsTheLibraryDoesIt(t *testing.T) {
	shared := []wire.Field{{Name: "accept", Value: "*/*"}, {Name: "x-tenant", Value: "7"}}
	pathless := &wire.Head{Method: "POST", Scheme: "https", Authority: "shop.test", Fields: shared}
	e := newEncoder()
	for _, path := range []string{"/a", "/b%2F?c"} {
		request := &wire.Request{Head: pathless, Path: path, Fields: []wire.Field{{Name: "x-own", Value: path}}}
		want := headers(":method", "POST", ":authority", "shop.test", ":scheme", "https", ":path", path,
			"accept", "*/*", "x-tenant", "7", "x-own", path)
		if got := string(e.appendHeaders(nil, request, protocol.Trace{})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	tunnel := &wire.Request{Head: &wire.Head{Method: "CONNECT", Scheme: "https", Authority: "shop.test:443", Path: "/", Transient: true}}
	got := string(e.appendHeaders(nil, tunnel, protocol.Trace{}))
	if got != headers(":method", "CONNECT", ":authority", "shop.test:443") || len(e.heads) != 1 {
		t.Errorf("got %q, with %d heads remembered", got, len(e.heads))
	}
}

var settings = frame(frameSettings, "")

func goAway(id uint64) string { return frame(frameGoAway, string(quicvarint.Append(nil, id))) }

var controlStreams = map[string]string{
	frame(frameSettings, "\x01\x00\x21\x07") + frame(0x21, "x"): "ready",
	settings + goAway(400) + goAway(400) + goAway(8):            "ready 400 400 8",
	settings + goAway(8) + goAway(12):                           "ready 8 H3_ID_ERROR",
	settings + goAway(3):                                        "ready H3_ID_ERROR",
	settings + frame(frameCancelPush, "\x00"):                   "ready H3_ID_ERROR",
	settings + frame(frameGoAway, "\x00\x00"):                   "ready H3_FRAME_ERROR",
	settings + settings:                                         "ready H3_FRAME_UNEXPECTED",
	settings + data(""):                                         "ready H3_FRAME_UNEXPECTED",
	settings + frame(frameMaxPushID, "\x00"):                    "ready H3_FRAME_UNEXPECTED",
	frame(0x21, "") + settings:                                  "H3_MISSING_SETTINGS",
	frame(frameSettings, "\x01"):                                "H3_FRAME_ERROR",
	frame(frameSettings, "\x01\x40"):                            "H3_FRAME_ERROR",
	frame(frameSettings, "\x01\x00\x01\x00"):                    "H3_SETTINGS_ERROR",
	frame(frameSettings, "\x02\x00"):                            "H3_SETTINGS_ERROR",
	string(appendFrameHeader(nil, frameSettings, 1<<30)):        "H3_EXCESSIVE_LOAD",
}

func controlEvents(stream string) (events []string) {
	err := readControl(bufio.NewReader(strings.NewReader(stream)),
		func() { events = append(events, "ready") },
		func(id quic.StreamID) { events = append(events, fmt.Sprint(id)) })
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return events
	}
	return append(events, verdict(err))
}

func TestTheControlStreamIsChecked(t *testing.T) {
	for stream, want := range controlStreams {
		if got := strings.Join(controlEvents(stream), " "); got != want {
			t.Errorf("%q: got %q, want %q", stream, got, want)
		}
	}
}

func FuzzControl(f *testing.F) {
	for stream := range controlStreams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		if events := controlEvents(stream); len(events) > 1 && (events[0] != "ready" || slices.Contains(events[1:], "ready")) {
			t.Errorf("the connection was not made ready first, and once: %q", events)
		}
	})
}
