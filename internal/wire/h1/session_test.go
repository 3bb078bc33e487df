package h1

import (
	"bytes"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

// rig plays the engine to one session, and is its exchange too.
type rig struct {
	protocol.Conn
	session protocol.Session
	request wire.Request
	unbuilt error
	verdict *protocol.Outcome // of Data

	sent            bytes.Buffer
	room            int // of sent, before it is congested
	retired, unread bool
	closed          bool
	settled         []string
	now             time.Duration
	inKernel        int64 // of sent, and not transmitted
	timer           func()

	code   int
	fields []string
	body   []byte
	text   string // of the latest outcome
}

var get = &wire.Head{Method: "GET", Authority: "shop.test", Path: "/"}

// newRigs returns sessions that share a worker.
func newRigs(t testing.TB, n int) (rigs []*rig) {
	w := NewWorker(func() wire.Exchange { return &lent{} })
	for range n {
		r := &rig{request: wire.Request{Head: get, WantsFields: true}, room: 1 << 30}
		rigs = append(rigs, r)
		r.session = w.Open(r)
		t.Cleanup(func() { r.end(io.EOF) })
	}
	return rigs
}

// lent is an exchange that passes each call to the rig whose connection it is on.
type lent struct{ *rig }

func (l *lent) Begin(conn protocol.Conn, call *protocol.Call) (*wire.Request, error) {
	l.rig = conn.(*rig)
	return l.rig.Begin(conn, call)
}

func newRig(t testing.TB) *rig { return newRigs(t, 1)[0] }

func (r *rig) Write(p []byte) (int, error)        { return r.sent.Write(p) }
func (r *rig) Congested() bool                    { return r.sent.Len() >= r.room }
func (r *rig) Allow(int)                          {}
func (r *rig) Retire()                            { r.retired = true }
func (r *rig) Now() time.Duration                 { return r.now }
func (r *rig) Written() int64                     { return 1 }
func (r *rig) Transmitted() int64                 { return r.Written() - r.inKernel }
func (r *rig) After(_ time.Duration, task func()) { r.timer = task }
func (r *rig) Unread() bool                       { return r.unread }

func (r *rig) Finish(_ *protocol.Call, outcome *protocol.Outcome) {
	r.settled, r.text = append(r.settled, outcome.Status), outcome.Error
}

func (r *rig) Resend(*protocol.Call, *protocol.Outcome) { r.settled = append(r.settled, "resend") }

func (r *rig) Begin(protocol.Conn, *protocol.Call) (*wire.Request, error) {
	r.code = 0
	r.fields = nil
	r.body = nil
	return &r.request, r.unbuilt
}

func (r *rig) Status(code int)          { r.code = code }
func (r *rig) Field(name, value string) { r.fields = append(r.fields, name+"="+value) }

func (r *rig) Data(p []byte) *protocol.Outcome {
	r.body = append(r.body, p...)
	return r.verdict
}

func (r *rig) End() *protocol.Outcome {
	return &protocol.Outcome{Status: strings.TrimSpace(strconv.Itoa(r.code) + " " + string(r.body)), Declined: r.code >= 300}
}

func (r *rig) start() *rig {
	r.session.Start(&protocol.Call{})
	return r
}

func (r *rig) end(cause error) {
	if !r.closed {
		r.closed, r.retired = true, true
		r.session.End(cause)
	}
}

// feed passes the server's bytes in pieces of that size, through a buffer that is then overwritten.
func (r *rig) feed(text string, step int) *rig {
	for len(text) > 0 && !r.closed {
		piece := []byte(text[:min(step, len(text))])
		if err := r.session.Receive(piece); err != nil {
			r.end(err)
		}
		clear(piece)
		text = text[len(piece):]
	}
	return r
}

const whole = 1 << 30

func (r *rig) outcomes() string { return strings.Join(r.settled, ", ") }

func (r *rig) want(t *testing.T, outcomes string, retired bool) {
	t.Helper()
	if r.outcomes() != outcomes || r.retired != retired {
		t.Errorf("got %.80q (%s), retired: %v; want %.80q, retired: %v", r.outcomes(), r.text, r.retired, outcomes, retired)
	}
}

const (
	ok         = "HTTP/1.1 200 OK\r\n"
	sized      = ok + "Content-Length: 5\r\n\r\nhello"
	chunksHead = ok + "Transfer-Encoding: chunked\r\n\r\n"
)

func TestRequest(t *testing.T) {
	r := newRig(t)
	r.request = wire.Request{
		Head: &wire.Head{Method: "PUT", Authority: "shop.test:81", Fields: []wire.Field{{Name: "user-agent", Value: "x"}}},
		Path: "/orders/7?a=b", Fields: []wire.Field{{Name: "content-length", Value: "2"}}, Body: []byte("{}"),
	}
	r.start().feed(sized, whole).start()
	const want = "PUT /orders/7?a=b HTTP/1.1\r\nHost: shop.test:81\r\nUser-Agent: x\r\nContent-Length: 2\r\n\r\n{}"
	if got := r.sent.String(); got != want+want {
		t.Errorf("sent %q", got)
	}
}

func TestOurOwnConnectionClose(t *testing.T) {
	r := newRig(t)
	r.request.Head = &wire.Head{Method: "GET", Path: "/", Fields: []wire.Field{{Name: "connection", Value: "Close"}}}
	r.start().feed(sized, whole).want(t, "200 hello", true)
}

func TestARequestThatCannotBeBuiltIsNotSent(t *testing.T) {
	r := newRig(t)
	r.unbuilt = io.ErrNoProgress
	r.start().want(t, "bad-data", false)
	if r.sent.Len() > 0 {
		t.Errorf("sent %q", r.sent.String())
	}
}

func TestALargeUploadWaitsForRoom(t *testing.T) {
	r := newRig(t)
	r.request.Body = bytes.Repeat([]byte("0123456789"), 100_000)
	r.room = 1000
	var sent []byte
	for r.start(); r.sent.Len() > 0; r.session.Resume() {
		if r.sent.Len() > r.room+(64<<10) {
			t.Fatalf("%d bytes were buffered", r.sent.Len())
		}
		sent = append(sent, r.sent.Next(whole)...)
	}
	if _, body, _ := bytes.Cut(sent, []byte("\r\n\r\n")); !bytes.Equal(body, r.request.Body) {
		t.Errorf("sent %d bytes of the body", len(body))
	}
	r.feed(sized, whole).want(t, "200 hello", false)
}

func TestAnEarlyResponseEndsTheUploadAndTheConnection(t *testing.T) {
	r := newRig(t)
	r.request.Body, r.room = make([]byte, 1<<20), 1000
	r.start().feed("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n", whole).want(t, "413", true)
	r.sent.Reset()
	r.session.Resume()
	if r.sent.Len() > 0 {
		t.Error("the upload went on")
	}
}

func TestCancelGivesUpTheConnection(t *testing.T) {
	for _, begun := range []string{"", ok, chunksHead + "5\r\nhe"} {
		r := newRig(t).start().feed(begun, whole)
		r.session.Cancel(nil)
		r.feed(sized, whole).want(t, "", true)
	}
}

func TestAnExchangeCanAbandonItsResponse(t *testing.T) {
	for _, begun := range []string{ok + "Content-Length: 5\r\n\r\nhe", chunksHead + "2\r\nhe\r\n", ok + "\r\nhe"} {
		r := newRig(t)
		r.verdict = &protocol.Outcome{Status: "enough"}
		r.start().feed(begun, whole).want(t, "enough", true)
	}
}

func TestAPOSTIsSentAgainOnlyIfItWasProvablyNotRead(t *testing.T) {
	for _, test := range []struct {
		kept, unread bool
		begun, want  string
	}{
		{true, true, "", "resend"},
		{true, false, "", "closed"},
		{true, true, "HTTP/1", "truncated"},
		{false, true, "", "closed"},
	} {
		r := newRig(t)
		r.request.Head = &wire.Head{Method: "POST", Path: "/"}
		if test.kept {
			r.start().feed(sized, whole)
		}
		r.settled, r.unread = nil, test.unread
		r.start().feed(test.begun, whole).end(io.EOF)
		r.want(t, test.want, true)
	}
}
