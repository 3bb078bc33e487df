package http

import (
	"strings"

	"rpclab/internal/payload"
	"rpclab/internal/payload/msgpack"
	"rpclab/internal/protocol"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
)

const msgpackType = "application/msgpack"

// msgpackCodec changes only the form of the bodies. HTTP is still the judge.
type msgpackCodec struct {
	// asIs is true if there is no JSON to convert: the data is absent, or already binary.
	asIs bool
}

func useMsgpack(form *Form, call *spec.Call) {
	form.Body = payload.JSON
	if call.Binary {
		form.Body = payload.Binary
	}
	form.Defaults = append(form.Defaults, wire.Field{Name: "accept", Value: msgpackType})
	form.NewCodec = func() Codec { return msgpackCodec{asIs: call.Binary || call.Data == nil} }
}

func (c msgpackCodec) Encode(out, data []byte, _ bool) ([]byte, error) {
	if c.asIs {
		return append(out, data...), nil
	}
	return msgpack.FromJSON(out, data)
}

// Judge goes by the bytes, as servers give MessagePack many content types. Only a body of one byte
// is in doubt: any character of ASCII is also a small integer.
func (msgpackCodec) Judge(response *Response) *protocol.Outcome {
	if len(response.Body) > 1 || strings.Contains(response.ContentType, "msgpack") {
		if text, err := msgpack.ToJSON(response.Body); err == nil {
			return response.AsHTTP(text)
		}
	}
	return response.AsHTTP(response.Body)
}
