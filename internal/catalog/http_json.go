package catalog

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/quic-go/quic-go/http3"

	"rpclab/internal/servers/handler"
)

var jsonCodec = codec{
	contentType: "application/json",
	decode:      func(r io.Reader, v any) error { return json.NewDecoder(r).Decode(v) },
	encode:      func(w io.Writer, v any) error { return json.NewEncoder(w).Encode(v) },
	unmarshal:   json.Unmarshal,
	marshal:     func(body *bytes.Buffer, v any) error { return json.NewEncoder(body).Encode(v) },
}

func httpJSON() Stack {
	return Stack{
		Name:        "http-json",
		Description: "HTTP/1.1 with JSON (net/http, encoding/json)",
		timeable:    true,
		library:     libraryNetHTTP,
		serve:       overHTTP(jsonCodec.handler),
		request:     post,
	}
}

func http2JSON() Stack {
	return Stack{
		Name:        "http2-json",
		Description: "HTTP/2 without TLS, with JSON (net/http, encoding/json)",
		timeable:    true,
		library:     libraryNetHTTP,
		serve:       overHTTP(jsonCodec.handler),
		request:     post,
		keys:        map[string]string{"http": "2"},
	}
}

func http3JSON() Stack {
	return Stack{
		Name:        "http3-json",
		Description: "HTTP/3 with JSON (quic-go, encoding/json)",
		timeable:    true,
		quic:        true,
		serve: overQUIC(func(s *http3.Server, work *handler.Work) quicServer {
			s.Handler = http.MaxBytesHandler(jsonCodec.handler(work), maxRequestBytes)
			return s
		}),
		request: func(address, call string, message handler.Plain) Request {
			request := post(address, call, message)
			request.URL = strings.Replace(request.URL, "http", "https", 1)
			return request
		},
		keys: map[string]string{"http": "3", "skip-verify": "true"},
	}
}
