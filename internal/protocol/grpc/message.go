package grpc

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"rpclab/internal/base/jsontext"
	"rpclab/internal/payload/protoschema"
	"rpclab/internal/protocol/driver"
)

// A message goes on the wire after a byte that says whether it is compressed, and its length.
const prefixSize = 5

// appendFrame frames a message, compressed if gzip is not nil.
func appendFrame(out, message []byte, gzip *driver.Gzip) []byte {
	start := len(out)
	out = append(out, make([]byte, prefixSize)...)
	if gzip == nil {
		out = append(out, message...)
	} else {
		out = gzip.Append(out, message)
		out[start] = 1
	}
	binary.BigEndian.PutUint32(out[start+1:], uint32(len(out)-start-prefixSize))
	return out
}

// appendMessage appends a message as it goes in a request's body.
func (k *kind) appendMessage(out, message []byte, gzip *driver.Gzip) []byte {
	if !k.Gzip {
		gzip = nil
	}
	switch {
	case k.dialect == connectUnary && k.Gzip:
		return gzip.Append(out, message)
	case k.dialect == connectUnary:
		return append(out, message...)
	case k.dialect == web && k.codec == "text":
		framed := appendFrame(out, message, gzip)
		both := base64.StdEncoding.AppendEncode(framed, framed[len(out):])
		return append(both[:len(out)], both[len(framed):]...)
	}
	return appendFrame(out, message, gzip)
}

// encodeData encodes the data once, to keep if it is constant, and otherwise to find its faults early.
func (k *kind) encodeData() error {
	_, data, err := k.Preview()
	if err != nil {
		return err
	}
	messages, err := k.split(nil, data)
	if err != nil {
		return fmt.Errorf("data: %w", err)
	}
	_, constant := k.Body.Constant()
	gzip := new(driver.Gzip)
	for i, message := range messages {
		encoded, err := k.encode(message)
		switch {
		case err != nil && k.Body.UsesSaved(): // the preview's stand-in may not fit the field
		case err != nil && len(messages) > 1:
			return fmt.Errorf("data, message %d: %w", i+1, err)
		case err != nil:
			return fmt.Errorf("data: %w", err)
		case constant:
			k.frames = append(k.frames, k.appendMessage(nil, encoded, gzip))
		}
	}
	k.flow.Messages = len(messages)
	return driver.AdmitStream(k.Call, k.flow)
}

// split cuts data into messages, which it appends. A JSON array is a list of them, unless the message is itself one.
func (k *kind) split(messages [][]byte, data []byte) ([][]byte, error) {
	switch {
	case k.Binary && k.delimited:
		for len(data) > 0 {
			message, n := protowire.ConsumeBytes(data)
			if n < 0 {
				return nil, fmt.Errorf("message %d is shorter than the length before it", len(messages)+1)
			}
			messages, data = append(messages, message), data[n:]
		}
	case k.Binary || k.format == raw || !bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")):
		return append(messages, data), nil
	case slices.Contains([]string{"google.protobuf.ListValue", "google.protobuf.Value"}, string(k.method.Desc.Input().FullName())):
		return append(messages, data), nil
	case !jsontext.Valid(data):
		syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
		return nil, fmt.Errorf("the list of messages is not valid JSON at byte %d", syntax.Offset)
	default:
		for _, item := range gjson.ParseBytes(data).ForEach {
			messages = append(messages, data[item.Index:][:len(item.Raw)])
		}
	}
	// A template is not let off, as it may hold some the next time.
	if _, constant := k.Body.Constant(); len(messages) == 0 && (!constant || !k.flow.ClientStreams) {
		return nil, errors.New("it holds no message")
	}
	return messages, nil
}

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
	byField := k.readsFields()
	switch {
	case k.format == raw:
		return message, nil
	case k.format == protobuf && byField:
		return k.method.DecodeResponseInFull(message)
	case k.format == protobuf:
		return k.method.DecodeResponse(message)
	case !jsontext.Valid(message):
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
