//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"
	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // lets the server take compressed messages
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"rpclab/internal/testserver"
)

const (
	orderPath   = "/order"
	flakyPath   = "/flaky" // under orderPath
	eventsPath  = "/events"
	linesPath   = "/lines"
	graphQLPath = "/graphql"
	socketPath  = "/socket"
	mirrorPath  = "/mirror/"

	streamEvents = 100
	listBytes    = 10_000_000
)

// orderJSON has about 1 KB, and its state last, so that a check must pass all the rest.
var orderJSON = `{"id":"8f14e45f","lines":[` +
	strings.TrimSuffix(numbered(18, `{"sku":"lamp-%04d","title":"A desk lamp","count":%[1]d},`), ",") + `],"state":"OPEN"}`

// serveFeatures adds what the table of features calls. Responses are made once, so that the server keeps up.
func serveFeatures(mux *http.ServeMux, c *counter) {
	respond := func(body string, header ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			size, _ := io.Copy(io.Discard, r.Body) // the generator reports a failure
			c.arrive(int(size))
			w.Header().Set("Content-Type", "application/json")
			for i := 0; i < len(header); i += 2 {
				w.Header().Set(header[i], header[i+1])
			}
			_, _ = io.WriteString(w, body)
		}
	}
	order := respond(orderJSON, "X-Id", "8f14e45f")
	mux.Handle(orderPath, order)
	for _, coding := range testserver.Codings {
		mux.Handle(orderPath+"/"+coding, respond(string(testserver.Compress(coding, []byte(orderJSON))), "Content-Encoding", coding))
	}
	mux.Handle(orderPath+"/moved", http.RedirectHandler(orderPath, http.StatusFound))
	mux.HandleFunc(orderPath+"/cookie", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: cookieName, Value: rand.Text(), Path: "/", MaxAge: 3600, HttpOnly: true})
		order(w, r)
	})
	var calls atomic.Int64
	mux.HandleFunc(orderPath+flakyPath, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1)%4 != 0 {
			order(w, r)
			return
		}
		c.arrive(0)
		http.Error(w, fmt.Sprintf("request %d found no free connection", calls.Load()), http.StatusServiceUnavailable)
	})
	mux.Handle(graphQLPath, respond(`{"data":{"order":`+orderJSON+`}}`))

	// A stream is written at once, so that its cost is in its events and not in system calls.
	events := strings.Repeat(tokenChunk, streamEvents)
	lines := strings.NewReplacer("data: ", "", "\n\n", "\n").Replace(events)
	completion := roleChunk + events + fmt.Sprintf(lastChunks, streamEvents, streamEvents+8)
	mux.Handle(eventsPath, respond(events, "Content-Type", "text/event-stream"))
	mux.Handle(linesPath, respond(lines, "Content-Type", "application/x-ndjson"))
	mux.Handle("/v1/chat/completions", respond(completion, "Content-Type", "text/event-stream"))

	mux.HandleFunc(mirrorPath, c.mirror)
	mux.HandleFunc(socketPath, c.echoOnSocket)
}

// mirror returns a body under its own type, which is an echo in Connect and in MessagePack.
func (c *counter) mirror(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // the generator reports a failure
	c.arrive(len(body))
	w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
	_, _ = w.Write(body)
}

func (c *counter) echoOnSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // the generator has left
	for {
		kind, message, err := conn.Read(r.Context())
		if err != nil {
			return
		}
		c.arrive(len(message))
		if conn.Write(r.Context(), kind, message) != nil {
			return
		}
	}
}

// largeList is a Text of many small lines, with its state after them.
var largeList = sync.OnceValue(func() *wrapperspb.StringValue {
	appendText := func(to []byte, field protowire.Number, text string) []byte {
		return protowire.AppendString(protowire.AppendTag(to, field, protowire.BytesType), text)
	}
	var fields []byte
	for i := 0; len(fields) < listBytes; i++ {
		fields = appendText(fields, 4, string(appendText(nil, 1, fmt.Sprintf("%s, number %d", textOf(80), i))))
	}
	var list wrapperspb.StringValue
	list.ProtoReflect().SetUnknown(appendText(fields, 3, "ok"))
	return &list
})

// list is a grpc.MethodHandler.
func (c *counter) list(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
	c.arrive(0)
	return largeList(), decode(new(wrapperspb.StringValue))
}
