package catalog

import (
	"bytes"
	"io"
	"time"

	"github.com/tinylib/msgp/msgp"

	"rpclab/internal/servers/handler"
)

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

func httpMessagePack() Stack {
	return Stack{
		Name:        "http-msgpack",
		Description: "HTTP/1.1 with MessagePack (net/http, tinylib/msgp)",
		timeable:    true,
		library:     libraryNetHTTP,
		serve:       overHTTP(messagePackCodec.handler),
		request:     postMessagePack,
		keys:        map[string]string{"codec": "msgpack"},
	}
}

func http2MessagePack() Stack {
	return Stack{
		Name:        "http2-msgpack",
		Description: "HTTP/2 without TLS, with MessagePack (net/http, tinylib/msgp)",
		timeable:    true,
		library:     libraryNetHTTP,
		serve:       overHTTP(messagePackCodec.handler),
		request:     postMessagePack,
		keys:        map[string]string{"codec": "msgpack", "http": "2"},
	}
}

// postMessagePack marks a record's time, so that the client makes it a timestamp and not a string.
func postMessagePack(address, call string, message handler.Plain) Request {
	request := post(address, call, message)
	request.Header = []string{"Content-Type: " + messagePackCodec.contentType}
	if record, ok := message.(*handler.Record); ok {
		request.Data = jsonText(struct {
			*handler.Record
			Time map[string]time.Time `json:"time"`
		}{record, map[string]time.Time{"$time": record.Time}})
	}
	return request
}
