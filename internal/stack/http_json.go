package stack

import (
	"encoding/json"
	"io"
)

func httpJSON() Stack {
	c := codec{
		contentType: "application/json",
		decode:      func(r io.Reader, v any) error { return json.NewDecoder(r).Decode(v) },
		encode:      func(w io.Writer, v any) error { return json.NewEncoder(w).Encode(v) },
	}
	return Stack{
		Name:        "http-json",
		Description: "HTTP/1.1 with JSON (net/http, encoding/json)",
		serve:       overTCP(c.serveHTTP),
		request:     c.request,
	}
}
