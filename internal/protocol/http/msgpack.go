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
	if form.Body = payload.JSON; call.Binary {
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
func (msgpackCodec) Judge(reply *Reply) *protocol.Outcome {
	if len(reply.Body) > 1 || strings.Contains(reply.ContentType, "msgpack") {
		if text, err := msgpack.ToJSON(reply.Body); err == nil {
			return reply.AsHTTP(text)
		}
	}
	return reply.AsHTTP(reply.Body)
}
