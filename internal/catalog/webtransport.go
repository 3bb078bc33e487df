package catalog

import (
	"bufio"
	"encoding/json"
	"net/http"

	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"

	"rpclab/internal/servers/handler"
)

// The codes with which a stream is reset when a line of it cannot be answered.
const (
	badMessage  webtransport.StreamErrorCode = http.StatusBadRequest
	unavailable webtransport.StreamErrorCode = http.StatusServiceUnavailable
)

func webTransportJSON() Stack {
	return Stack{
		Name:        "webtransport",
		Description: "WebTransport with a line of JSON for each message (webtransport-go, encoding/json)",
		quic:        true,
		serve:       overQUIC(webTransportServer),
		request:     jsonRequest("webtransport"),
		keys:        map[string]string{"skip-verify": "true"},
	}
}

func webTransportServer(h3 *http3.Server, work *handler.Work) quicServer {
	s, mux := &webtransport.Server{H3: h3}, http.NewServeMux()
	h3.Handler = mux
	for call, newRequest := range plainCalls {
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

func answerLines(stream *webtransport.Stream, newRequest func() handler.Plain, work *handler.Work) {
	lines, responses := bufio.NewScanner(stream), json.NewEncoder(stream)
	lines.Buffer(nil, maxRequestBytes)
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
