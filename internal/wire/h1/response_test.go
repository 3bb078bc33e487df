package h1

import (
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"

	"rpclab/internal/wire"
)

var responses = []struct {
	name, method, text string
	want               string // with no help from a close, unless closed
	retired, closed    bool
}{
	{name: "sized", text: sized, want: "200 hello"},
	{name: "empty", text: ok + "Content-Length: 0\r\n\r\n", want: "200"},
	{name: "no reason", text: "HTTP/1.1 503\r\ncontent-length: 2\r\n\r\nno", want: "503 no"},
	{name: "an empty line first", text: "\r\n" + sized, want: "200 hello"},
	{name: "bare LF", text: "HTTP/1.1 200 OK\nContent-Length: 5\n\nhello", want: "200 hello"},
	{name: "bare LF, no fields", text: "HTTP/1.1 204 No Content\n\n", want: "204"},
	{name: "mixed line ends", text: ok + "Content-Length: 5\n\r\nhello", want: "200 hello"},
	{name: "a folded field", text: ok + "X: a\r\n b\r\nContent-Length: 5\r\n\r\nhello", want: "200 hello"},
	{name: "chunks", text: chunksHead + "2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n", want: "200 hello"},
	{name: "no chunks", text: chunksHead + "0\r\n\r\n", want: "200"},
	{name: "extensions and trailers", text: chunksHead + "A;a=\"b\"\r\n0123456789\r\n0;c\r\nSum: 1\r\n\r\n", want: "200 0123456789"},
	{name: "chunks beat a length", text: ok + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n0\r\n\r\n", want: "200 he"},
	{name: "a space before an extension", text: chunksHead + "2 \t; a = b\r\nhe\r\n0\r\n\r\n", want: "200 he"},
	{name: "a size with many zeros", text: chunksHead + "00000000000000000002\r\nhe\r\n000\r\n\r\n", want: "200 he"},
	{name: "short trailers, in bare LF", text: chunksHead + "0\r\na:\nb: 1\n\n", want: "200"},
	{name: "any trailer may be announced", text: ok + "Trailer: Content-Type\r\nContent-Length: 2\r\n\r\nhe", want: "200 he"},
	{name: "a repeated length", text: ok + "Content-Length: 2, 2\r\ncontent-length:2\r\n\r\nhe", want: "200 he"},
	{name: "a later minor version", text: "HTTP/1.2 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n0\r\n\r\n", want: "200 he"},
	{name: "until the close", text: ok + "\r\nhello", want: "200 hello", retired: true, closed: true},
	{name: "interim responses", text: "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: x\r\n\r\n" + sized, want: "200 hello"},
	{name: "HEAD", method: "HEAD", text: ok + "Content-Length: 5\r\n\r\n", want: "200"},
	{name: "HEAD of chunks", method: "HEAD", text: chunksHead, want: "200"},
	{name: "HEAD without a length", method: "HEAD", text: ok + "\r\n", want: "200"},
	{name: "HEAD that closes", method: "HEAD", text: ok + "connection: x, Close\r\n\r\n", want: "200", retired: true},
	{name: "204", text: "HTTP/1.1 204 No Content\r\n\r\n", want: "204"},
	{name: "304", text: "HTTP/1.1 304 Not Modified\r\nContent-Length: 5\r\n\r\n", want: "304"},
	{name: "close", text: ok + "Connection: close\r\nContent-Length: 2\r\n\r\nhe", want: "200 he", retired: true},
	{name: "HTTP/1.0", text: "HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nhe", want: "200 he", retired: true},
	{name: "HTTP/1.0 kept", text: "HTTP/1.0 200 OK\r\nconnection: Keep-Alive\r\nContent-Length: 2\r\n\r\nhe", want: "200 he"},
	{name: "bytes after a length", text: sized + sized, want: "200 hello", retired: true},
	{name: "bytes after chunks", text: chunksHead + "0\r\n\r\n" + sized, want: "200", retired: true},

	{name: "garbage", text: "SSH-2.0-OpenSSH\r\n", want: "malformed", retired: true},
	{name: "a bad status", text: "HTTP/1.1 2x0 OK\r\n\r\n", want: "malformed", retired: true},
	{name: "an upgrade", text: "HTTP/1.1 101 Switching\r\n\r\n", want: "malformed", retired: true},
	{name: "a bad length", text: ok + "Content-Length: -1\r\n\r\n", want: "malformed", retired: true},
	{name: "two lengths", text: ok + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nhe", want: "malformed", retired: true},
	{name: "a list of two lengths", text: ok + "Content-Length: 1, 2\r\n\r\nhe", want: "malformed", retired: true},
	{name: "chunks in HTTP/1.0", text: "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", want: "malformed", retired: true},
	{name: "a coding that was not offered", text: ok + "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", want: "malformed", retired: true},
	{name: "a size that overflows", text: chunksHead + "10000000000000000\r\n", want: "malformed", retired: true},
	{name: "a size with a sign", text: chunksHead + "+2\r\nhe\r\n0\r\n\r\n", want: "malformed", retired: true},
	{name: "a size in bare LF", text: chunksHead + "2\nhe\r\n0\r\n\r\n", want: "malformed", retired: true},
	{name: "a bad chunk size", text: chunksHead + "xyz\r\n", want: "malformed", retired: true},
	{name: "a chunk past its size", text: chunksHead + "1\r\nhello\r\n", want: "malformed", retired: true},
	{name: "a bad trailer", text: chunksHead + "0\r\nno colon\r\n\r\n", want: "malformed", retired: true},
}

func TestResponsesSplitAnywhere(t *testing.T) {
	for _, test := range responses {
		t.Run(test.name, func(t *testing.T) {
			r := newRig(t)
			try := func(first string, step int) {
				if r.retired { // any other goes on to show that it is fit for another call
					r = newRig(t)
				}
				r.settled = nil
				if test.method != "" {
					r.request.Head = &wire.Head{Method: test.method, Path: "/"}
				}
				r.start().feed(first, whole).feed(test.text[len(first):], step)
				if test.closed {
					r.end(io.EOF)
				}
				r.want(t, test.want, test.retired)
			}
			try("", 1)
			for cut := 0; cut < len(test.text) && !t.Failed(); cut++ {
				try(test.text[:cut], whole)
			}
		})
	}
}

func TestAResponseCutShortIsNoSuccess(t *testing.T) {
	for _, text := range []string{sized, "HTTP/1.1 100 Continue\r\n\r\n" + sized, chunksHead + "2\r\nhe\r\n0\r\nSum: 1\r\n\r\n"} {
		for cut := 1; cut < len(text); cut++ {
			r := newRig(t).start().feed(text[:cut], whole)
			r.end(io.EOF)
			r.want(t, "truncated", true)
		}
	}
	r := newRig(t).start().feed(ok+"\r\nhel", whole)
	r.end(syscall.ECONNRESET)
	r.want(t, "reset", true)
}

func TestFieldsAndTrailers(t *testing.T) {
	r := newRig(t).start().feed("HTTP/1.1 103 Hints\r\nLink: x\r\n\r\n"+ok+"X-Id: 7\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX-Sum: 1\r\n\r\n", whole)
	if want := []string{"x-id=7", "transfer-encoding=chunked", "x-sum=1"}; !slices.Equal(r.fields, want) {
		t.Errorf("got %q, want %q", r.fields, want)
	}
}

func TestErrorTexts(t *testing.T) {
	for text, want := range map[string]string{
		"\x00\x00\x06\x04\x00\x00\x00\x00\x00":        "the server answered HTTP/1.1 in HTTP/2: use --http 2, or grpc:// for gRPC",
		"-ERR unknown\r\n":                            `the server does not speak HTTP/1.1: it began with "-ERR unknown\r\n"`,
		ok + "Set-Cookie secret\r\n\r\n":              "the response's head is malformed: malformed mime header: missing colon",
		ok + "Content-Length: x\r\nA: secret\r\n\r\n": "the response's head is malformed: cannot parse content-length: unexpected first char found: expecting 0-9",
		chunksHead + "0\r\nSet-Cookie secret\r\n\r\n": "the response's chunks are malformed: malformed MIME header: missing colon",
	} {
		if got := newRig(t).start().feed(text, whole).text; got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	head := func(size int) string {
		const frame = ok + "Content-Length: 0\r\nX: \r\n\r\n"
		return strings.Replace(frame, "X: ", "X: "+strings.Repeat("a", size-len(frame)), 1)
	}
	trailers := func(size int) string { return chunksHead + "0\r\nX: " + strings.Repeat("a", size) + "\r\n\r\n" }
	for _, step := range []int{1000, whole} {
		newRig(t).start().feed(head(wire.MaxHead), step).want(t, "200", false)
		newRig(t).start().feed(head(wire.MaxHead+1), step).want(t, "too-large", true)
		newRig(t).start().feed(ok+strings.Repeat("X: without an end\r\n", wire.MaxHead/16), step).want(t, "too-large", true)
		newRig(t).start().feed(chunksHead+strings.Repeat("1;signature="+strings.Repeat("f", 64)+"\r\n \r\n", 1000)+"0\r\n\r\n", step).want(t, "200", false)
		newRig(t).start().feed(chunksHead+"1;"+strings.Repeat("a", wire.MaxHead), step).want(t, "too-large", true)
		newRig(t).start().feed(chunksHead+"0\r\n"+strings.Repeat("X: without an end\r\n", wire.MaxHead/16), step).want(t, "too-large", true)
		newRig(t).start().feed(trailers(wire.MaxHead-100), step).want(t, "200", false)
		newRig(t).start().feed(trailers(2*wire.MaxHead), step).want(t, "too-large", true)
	}
}

func TestTheRepeatedHeadIsNeverTakenForAnother(t *testing.T) {
	rigs := newRigs(t, 3)
	a := rigs[0]
	b := rigs[1]
	broken := rigs[2]
	const missing = "HTTP/1.1 404 OK\r\nContent-Length: 2\r\n\r\nno"
	a.start().feed(sized[:len(sized)-2], whole)
	b.start().feed(missing, whole)
	a.feed("lo", whole).start().feed(missing, whole).start().feed(sized, whole)
	broken.start().feed(ok+"Content-Length: 1\r\nbad\r\n\r\n", whole)
	a.start().feed(sized, whole)
	b.start().feed(sized, whole)
	b.request.Head = &wire.Head{Method: "HEAD", Path: "/"}
	b.start().feed(strings.TrimSuffix(sized, "hello"), whole)
	a.want(t, "200 hello, 404 no, 200 hello, 200 hello", false)
	b.want(t, "404 no, 200 hello, 200", false)
}

// FuzzResponse checks that any bytes settle a call once, and in the same way however they are split.
func FuzzResponse(f *testing.F) {
	for i, test := range responses {
		f.Add(test.text, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, step uint8) {
		rigs := newRigs(t, 2)
		for i, step := range []int{whole, int(step) + 1} {
			rigs[i].start().feed(text, step).end(io.EOF)
			if len(rigs[i].settled) != 1 {
				t.Fatalf("settled as %q", rigs[i].settled)
			}
		}
		if a, b := rigs[0].outcomes(), rigs[1].outcomes(); a != b {
			t.Errorf("%q when whole, but %q when split", a, b)
		}
	})
}
