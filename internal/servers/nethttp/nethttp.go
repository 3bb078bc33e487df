// Package nethttp serves the stacks on net/http's own router.
package nethttp

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"

	"github.com/quic-go/quic-go/http3"
	"github.com/tinylib/msgp/msgp"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/daemon"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/transport"
)

func JSON(ctx context.Context, o *transport.Options) error {
	return o.HTTP(ctx, jsonCodec.handler(o))
}

func MessagePack(ctx context.Context, o *transport.Options) error {
	return o.HTTP(ctx, messagePackCodec(o.Config.ZeroCopy).handler(o))
}

func JSONOverQUIC(ctx context.Context, o *transport.Options) error {
	return o.QUIC(ctx, func(s *http3.Server) transport.QUICServer {
		s.Handler = http.MaxBytesHandler(jsonCodec.handler(o), api.MaxRequestBytes)
		return s
	})
}

// handler answers each call at the path of its name.
func (c codec) handler(o *transport.Options) http.Handler {
	if kind := o.Config.Buffers; kind != "" {
		c = c.in(&buffers{pooled: kind == "pooled"})
	}
	return c.answering(o.Work, func(w http.ResponseWriter, _ *http.Request, _ string, response any) {
		w.Header().Set("Content-Type", c.contentType)
		if err := c.encode(w, response); err != nil {
			panic(http.ErrAbortHandler) // or half a response would pass for a success
		}
	})
}

// answering decodes each call and does its work, and leaves the response to send.
func (c codec) answering(work *handler.Work, send func(w http.ResponseWriter, r *http.Request, call string, response any)) http.Handler {
	mux := http.NewServeMux()
	for call, newRequest := range api.Unary {
		mux.HandleFunc("POST /"+call, func(w http.ResponseWriter, r *http.Request) {
			var buffer *bytes.Buffer
			if c.buffers != nil {
				buffer = c.buffers.get()
				defer c.buffers.put(buffer) // not before the response is sent, which may point into it
			}
			request := newRequest()
			if err := c.read(r.Body, buffer, request); err != nil {
				transport.Refuse(w, err)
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
	return transport.Timed(work, mux)
}

// JSONWithRedis is [JSON] with a write to Redis in each call.
func JSONWithRedis(ctx context.Context, o *transport.Options) error {
	client, err := o.Daemons.Redis(ctx)
	if err != nil {
		return err
	}
	return o.HTTP(ctx, redisHandler(client, o.Work))
}

// redisHandler stores each response before sending it.
func redisHandler(client daemon.Redis, work *handler.Work) http.Handler {
	return jsonCodec.answering(work, func(w http.ResponseWriter, r *http.Request, call string, response any) {
		text, err := json.Marshal(response)
		work.Lap(r.Context(), handler.Encoding)
		if err == nil {
			err = client.StoreResponse(r.Context(), call, text)
		}
		work.Lap(r.Context(), handler.Handling)
		if err != nil {
			http.Error(w, "storing the response: "+err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", jsonCodec.contentType)
		_, _ = w.Write(text) // fails only if the client has gone
	})
}

// codec is a format for HTTP bodies that works on the plain Go types.
type codec struct {
	decode      func(io.Reader, any) error
	encode      func(io.Writer, any) error
	contentType string
	// These work on a whole body, for the setting buffers.
	buffers   *buffers // nil without that setting
	unmarshal func([]byte, any) error
	marshal   func(*bytes.Buffer, any) error
}

var jsonCodec = codec{
	contentType: "application/json",
	decode:      func(r io.Reader, v any) error { return json.NewDecoder(r).Decode(v) },
	encode:      func(w io.Writer, v any) error { return json.NewEncoder(w).Encode(v) },
	unmarshal:   json.Unmarshal,
	marshal:     func(body *bytes.Buffer, v any) error { return json.NewEncoder(body).Encode(v) },
}

func messagePackCodec(zeroCopy bool) codec {
	unmarshal := func(body []byte, v any) error {
		if zeroCopy {
			return api.UnmarshalZeroCopy(body, v.(api.Plain))
		}
		_, err := v.(msgp.Unmarshaler).UnmarshalMsg(body)
		return err
	}
	return codec{
		contentType: "application/msgpack",
		decode: func(r io.Reader, v any) error {
			body, err := io.ReadAll(r)
			if err != nil {
				return err
			}
			return unmarshal(body, v)
		},
		encode: func(w io.Writer, v any) error {
			body, err := v.(msgp.Marshaler).MarshalMsg(nil)
			if err == nil {
				_, err = w.Write(body)
			}
			return err
		},
		unmarshal: unmarshal,
		marshal: func(body *bytes.Buffer, v any) error {
			message := v.(msgp.MarshalSizer)
			body.Grow(message.Msgsize())
			encoded, err := message.MarshalMsg(body.AvailableBuffer())
			body.Write(encoded)
			return err
		},
	}
}

// read decodes a request by way of buffer, unless that is nil.
func (c codec) read(body io.Reader, buffer *bytes.Buffer, request any) error {
	if buffer == nil {
		return c.decode(body, request)
	}
	if _, err := buffer.ReadFrom(body); err != nil {
		return err
	}
	return c.unmarshal(buffer.Bytes(), request)
}

// buffers gives out the buffers in which requests are read and responses are encoded.
type buffers struct {
	pooled bool // or else each is new
	pool   sync.Pool
}

func (b *buffers) get() *bytes.Buffer {
	if b.pooled {
		if buffer, ok := b.pool.Get().(*bytes.Buffer); ok {
			return buffer
		}
	}
	return new(bytes.Buffer)
}

// put takes back a buffer to whose bytes nothing points any more. It keeps one of any size, since a
// trial's messages are all alike, and a limit would switch pooling off for large ones.
func (b *buffers) put(buffer *bytes.Buffer) {
	if b.pooled {
		buffer.Reset()
		b.pool.Put(buffer)
	}
}

// in returns the codec with each whole body in one of those buffers.
func (c codec) in(b *buffers) codec {
	c.buffers = b
	c.encode = func(w io.Writer, v any) error {
		body := b.get()
		defer b.put(body)
		if err := c.marshal(body, v); err != nil {
			return err
		}
		_, err := w.Write(body.Bytes())
		return err
	}
	return c
}
