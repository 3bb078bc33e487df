// Package webtransport serves the stack on webtransport-go.
package webtransport

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"

	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/transport"
)

// The codes with which a stream is reset when a line of it cannot be answered.
const (
	badMessage  webtransport.StreamErrorCode = http.StatusBadRequest
	unavailable webtransport.StreamErrorCode = http.StatusServiceUnavailable
)

// Serve answers each line of JSON on any stream of a session.
func Serve(ctx context.Context, o *transport.Options) error {
	return o.QUIC(ctx, func(h3 *http3.Server) transport.QUICServer { return newServer(h3, o.Work) })
}

func newServer(h3 *http3.Server, work *handler.Work) *webtransport.Server {
	s := &webtransport.Server{H3: h3}
	mux := http.NewServeMux()
	h3.Handler = mux
	for call, newRequest := range api.Unary {
		mux.HandleFunc("/"+call, func(w http.ResponseWriter, r *http.Request) {
			session, err := s.Upgrade(w, r)
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			for {
				stream, err := session.AcceptStream(session.Context())
				if err != nil {
					return
				}
				go answerLines(stream, newRequest, work)
			}
		})
	}
	return s
}

func answerLines(stream *webtransport.Stream, newRequest func() api.Plain, work *handler.Work) {
	lines := bufio.NewScanner(stream)
	responses := json.NewEncoder(stream)
	lines.Buffer(nil, api.MaxRequestBytes)
	for lines.Scan() {
		request := newRequest()
		if json.Unmarshal(lines.Bytes(), request) != nil {
			resetStream(stream, badMessage)
			return
		}
		if work.Do(stream.Context()) != nil {
			resetStream(stream, unavailable)
			return
		}
		if responses.Encode(request.Answer()) != nil {
			resetStream(stream, badMessage)
			return
		}
	}
	if lines.Err() != nil {
		resetStream(stream, badMessage)
		return
	}
	stream.Close()
}

func resetStream(stream *webtransport.Stream, code webtransport.StreamErrorCode) {
	stream.CancelRead(code)
	stream.CancelWrite(code)
}
