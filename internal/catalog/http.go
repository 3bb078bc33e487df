package catalog

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"rpclab/internal/servers/handler"
)

// codec is a format for HTTP bodies that works on the handler's plain Go types.
type codec struct {
	decode      func(io.Reader, any) error
	encode      func(io.Writer, any) error
	contentType string
	// These work on a whole body, for the setting buffers. What unmarshal fills must not point into it.
	unmarshal func([]byte, any) error
	marshal   func(*bytes.Buffer, any) error
}

// post returns a request that posts a message as JSON to the path of its call.
func post(address, call string, message handler.Plain) Request {
	return Request{
		URL:    "http://" + address + "/" + call,
		Method: http.MethodPost,
		Header: []string{"Content-Type: application/json"},
		Data:   jsonText(message),
	}
}

// handler answers each call at the path of its name.
func (c codec) handler(work *handler.Work) http.Handler {
	c = c.in(work.Buffers())
	return c.answering(work, func(w http.ResponseWriter, _ *http.Request, _ string, response any) {
		w.Header().Set("Content-Type", c.contentType)
		if err := c.encode(w, response); err != nil {
			panic(http.ErrAbortHandler) // or half a response would pass for a success
		}
	})
}

// answering decodes each call and does its work, and leaves the response to send.
func (c codec) answering(work *handler.Work, send func(w http.ResponseWriter, r *http.Request, call string, response any)) http.Handler {
	mux := http.NewServeMux()
	for call, newRequest := range plainCalls {
		mux.HandleFunc("POST /"+call, func(w http.ResponseWriter, r *http.Request) {
			request := newRequest()
			if err := c.decode(r.Body, request); err != nil {
				http.Error(w, refusal(err), refusalStatus(err))
				return
			}
			response, err := work.Answer(r.Context(), request)
			if err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
			send(w, r, call, response)
		})
	}
	return timed(work, mux)
}

// refusal is the response to a request that could not be decoded.
func refusal(err error) string { return "decoding the request: " + err.Error() }

func refusalStatus(err error) int {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusBadRequest
}
