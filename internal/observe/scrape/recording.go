package scrape

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"time"
)

const (
	longestTrace = 30 * time.Second
	// A trace is ended at enoughTraceBytes, which leaves room for what the server still holds.
	enoughTraceBytes = 48 << 20
	maxTraceBytes    = 64 << 20

	errHugeTrace fault = "did not end within the limit of 64 MiB; trace a shorter or lighter load"
	errNotTrace  fault = "is not a Go execution trace; give the address at which the server serves /debug/pprof/"
)

// A recording is a request that the server answers only after the time that it names: a CPU profile or a trace.
type recording struct {
	cancel context.CancelFunc
	sent   chan struct{}
	done   chan struct{}

	mu    sync.Mutex
	conn  net.Conn
	began time.Time

	// These are set once done is closed.
	ended time.Time
	data  []byte
	err   error
}

// record asks for u. It takes at most limit bytes, and finishes the recording once it has enough.
func record(ctx context.Context, u *url.URL, enough, limit int, past fault) *recording {
	r := &recording{sent: make(chan struct{}), done: make(chan struct{})}
	sent := sync.OnceFunc(func() { close(r.sent) })
	ctx, r.cancel = context.WithCancel(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(got httptrace.GotConnInfo) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.conn, r.began = got.Conn, time.Now()
		},
		WroteRequest: func(httptrace.WroteRequestInfo) { sent() },
	}))
	client := newClient() // of its own, as the connection is left half closed
	client.Transport.(*http.Transport).DisableKeepAlives = true
	go func() {
		defer close(r.done)
		defer sent()
		r.data, r.err = r.receive(ctx, client, u, enough, limit, past)
		r.ended = time.Now()
	}()
	return r
}

func (r *recording) receive(ctx context.Context, client *http.Client, u *url.URL, enough, limit int, past fault) ([]byte, error) {
	response, err := open(ctx, client, u)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body := io.MultiReader(io.LimitReader(response.Body, int64(enough)), onRead(r.finish), response.Body)
	data, err := readAtMost(body, limit, past)
	if err != nil {
		return nil, faultOf(ctx, err, errCutShort)
	}
	return data, nil
}

// onRead is an empty reader that calls itself.
type onRead func()

func (f onRead) Read([]byte) (int, error) {
	f()
	return 0, io.EOF
}

// finish ends the recording early. net/http takes the end of a client's half of the connection to
// cancel the request's context; pprof then stops waiting, and still writes all that it has.
func (r *recording) finish() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if conn, ok := r.conn.(interface{ CloseWrite() error }); ok {
		_ = conn.CloseWrite() // fails if the answer has already ended
	}
}

// wait returns the answer, and gives it up if ctx ends first.
func (r *recording) wait(ctx context.Context) ([]byte, error) {
	defer r.cancel()
	defer context.AfterFunc(ctx, r.cancel)()
	<-r.done
	return r.data, r.err
}

// isTrace looks for the header of every version, such as "go 1.26 trace".
func isTrace(data []byte) bool {
	header := data[:min(len(data), 16)]
	return bytes.HasPrefix(header, []byte("go 1.")) && bytes.Contains(header, []byte(" trace\x00"))
}
