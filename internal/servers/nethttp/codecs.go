package nethttp

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/tinylib/msgp/msgp"
)

// codec is a format for HTTP bodies that works on the plain Go types.
type codec struct {
	decode      func(io.Reader, any) error
	encode      func(io.Writer, any) error
	contentType string
	// These work on a whole body, for the setting buffers. What unmarshal fills must not point into it.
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

var messagePackCodec = codec{
	contentType: "application/msgpack",
	decode: func(r io.Reader, v any) error {
		body, err := io.ReadAll(r)
		if err == nil {
			_, err = v.(msgp.Unmarshaler).UnmarshalMsg(body)
		}
		return err
	},
	encode: func(w io.Writer, v any) error {
		body, err := v.(msgp.Marshaler).MarshalMsg(nil)
		if err == nil {
			_, err = w.Write(body)
		}
		return err
	},
	unmarshal: func(body []byte, v any) error {
		_, err := v.(msgp.Unmarshaler).UnmarshalMsg(body)
		return err
	},
	marshal: func(body *bytes.Buffer, v any) error {
		message := v.(msgp.MarshalSizer)
		body.Grow(message.Msgsize())
		encoded, err := message.MarshalMsg(body.AvailableBuffer())
		body.Write(encoded)
		return err
	},
}
