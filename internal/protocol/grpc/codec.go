package grpc

import (
	"encoding/json"
	"errors"
	"fmt"

	"google.golang.org/protobuf/reflect/protoreflect"

	"rpclab/internal/payload/protoschema"
)

// format is how a kind's messages are encoded.
type format int

const (
	protobuf format = iota
	protoJSON
	raw // as the user gives them, and as the server does
)

func (d *dialect) format(codec string, hasSchema bool) format {
	switch {
	case codec == "json" && hasSchema:
		return protoJSON
	case codec == "" || codec == "proto" || d == web:
		return protobuf
	}
	return raw
}

// reversed is a method whose request and response have changed places. A protoschema.Method reads
// requests from JSON and writes responses as JSON, and the JSON codec needs the other two as well.
type reversed struct{ protoreflect.MethodDescriptor }

func (r reversed) Input() protoreflect.MessageDescriptor  { return r.MethodDescriptor.Output() }
func (r reversed) Output() protoreflect.MessageDescriptor { return r.MethodDescriptor.Input() }

func reverse(method protoschema.Method) *protoschema.Method {
	method.Desc = reversed{method.Desc}
	return &method
}

// encode converts one message of the user's data.
func (k *kind) encode(message []byte) (_ []byte, err error) {
	switch {
	case k.format == raw:
		return message, nil
	case !k.Binary && k.loose:
		message, err = k.method.EncodeLoosely(message)
	case !k.Binary:
		message, err = k.method.Encode(message)
	case !k.method.IsRequest(message):
		err = fmt.Errorf("it is neither JSON nor an encoded %s", k.method.Desc.Input().FullName())
	}
	if err == nil && k.format == protoJSON { // in its canonical form, which has 64-bit integers as strings
		return reverse(*k.method).DecodeResponse(message)
	}
	return message, err
}

// decode returns a response as checks and a transcript see it.
func (k *kind) decode(message []byte) ([]byte, error) {
	byField := len(k.ExpectField)+len(k.Save) > 0
	switch {
	case k.format == raw:
		return message, nil
	case k.format == protobuf && byField:
		return k.method.DecodeResponseInFull(message)
	case k.format == protobuf:
		return k.method.DecodeResponse(message)
	case !json.Valid(message):
		return nil, errors.New("the response is not JSON")
	case byField:
		// A check must find a field at its default, which the server leaves out.
		if encoded, err := reverse(*k.method).Encode(message); err == nil {
			return k.method.DecodeResponseInFull(encoded)
		}
		return k.method.CompleteResponse(message), nil
	}
	return message, nil
}
