package protoschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/anypb"
)

// A Method converts the messages of one RPC. It is safe for concurrent use.
type Method struct {
	Desc  protoreflect.MethodDescriptor
	types resolver
}

// Path returns "/pkg.Service/Method".
func (m *Method) Path() string { return methodPath(m.Desc.FullName()) }

func methodPath(name protoreflect.FullName) string {
	return fmt.Sprintf("/%s/%s", name.Parent(), name.Name())
}

// Encode turns a request's JSON into its wire form, the same bytes every time.
// Blank data is the empty message. The error is an *UnreachableError if the
// server could not be asked for the type of an Any.
func (m *Method) Encode(data []byte) ([]byte, error) {
	wire, refused, err := m.encodeCanonical(data)
	if refused {
		return nil, explain(orEmptyObject(data), m.Desc.Input(), m.types)
	}
	return wire, err
}

// encodeCanonical leaves it to its caller to say why protojson refused the data.
func (m *Method) encodeCanonical(data []byte) (wire []byte, refused bool, err error) {
	if err := CheckLimits(data); err != nil {
		return nil, false, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		err = proto.CheckInitialized(dynamicpb.NewMessage(m.Desc.Input()))
	} else {
		wire, err = m.EncodeAs(m.Desc.Input(), data)
	}
	return wire, err != nil, err
}

// EncodeAs encodes a part of a request. The error is protojson's own, which may quote the data.
func (m *Method) EncodeAs(desc protoreflect.MessageDescriptor, data []byte) ([]byte, error) {
	message := dynamicpb.NewMessage(desc)
	if err := (protojson.UnmarshalOptions{Resolver: m.types}).Unmarshal(data, message); err != nil {
		return nil, err
	}
	return marshal(message)
}

// CheckLimits refuses JSON that is too large or too deep to be a request.
func CheckLimits(data []byte) error {
	if len(data) > maxJSONBytes {
		return fmt.Errorf("the data is larger than the limit of %d MiB", maxJSONBytes>>20)
	}
	if nestsTooDeep(data) {
		return fmt.Errorf("the data nests deeper than the limit of %d levels", maxJSONDepth)
	}
	return nil
}

// orEmptyObject gives blank data something to explain, if the message has required fields.
func orEmptyObject(data []byte) []byte {
	if len(bytes.TrimSpace(data)) == 0 {
		return []byte("{}")
	}
	return data
}

// marshal leaves required fields to its caller.
func marshal(m proto.Message) ([]byte, error) {
	return proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal(m)
}

// IsRequest reports whether wire is an encoded request.
func (m *Method) IsRequest(wire []byte) bool {
	request := dynamicpb.NewMessage(m.Desc.Input())
	return m.types.unmarshal(wire, request) == nil && proto.CheckInitialized(request) == nil
}

// DecodeResponse turns a response's wire form into compact JSON, the same text every time.
// A value that has no JSON form takes the nearest one.
func (m *Method) DecodeResponse(wire []byte) ([]byte, error) {
	return m.DecodeAs(m.Desc.Output(), wire, false)
}

// DecodeResponseInFull also writes the fields that are at their defaults, so that a check can find a 0 or a false.
func (m *Method) DecodeResponseInFull(wire []byte) ([]byte, error) {
	return m.DecodeAs(m.Desc.Output(), wire, true)
}

// DecodeAs decodes a response or a part of one, with or without the fields that are at their defaults.
func (m *Method) DecodeAs(desc protoreflect.MessageDescriptor, wire []byte, defaults bool) ([]byte, error) {
	response := dynamicpb.NewMessage(desc)
	if err := m.types.unmarshal(wire, response); err != nil {
		return nil, fmt.Errorf("the response is not a %s: %w", desc.FullName(), libraryError(err))
	}
	return m.types.toJSON(response, defaults)
}

// ResponseIsOpen reports whether a response may hold an Any or an extension, whose type only the response names.
func (m *Method) ResponseIsOpen() bool {
	seen := map[protoreflect.FullName]bool{}
	for pending := []protoreflect.MessageDescriptor{m.Desc.Output()}; len(pending) > 0; pending = pending[1:] {
		desc := pending[0]
		if desc.FullName() == anyName || desc.ExtensionRanges().Len() > 0 {
			return true
		}
		for i := range desc.Fields().Len() {
			if inner := desc.Fields().Get(i).Message(); inner != nil && !seen[inner.FullName()] {
				seen[inner.FullName()] = true
				pending = append(pending, inner)
			}
		}
	}
	return false
}

var errBadWire = errors.New("cannot parse invalid wire-format data")

// recoverBadWire is deferred around decoding. protobuf-go 1.36 panics on a dynamic message's map entry
// that has its key twice, the second time with a wrong wire type.
func recoverBadWire(err *error) {
	if recover() != nil {
		*err = errBadWire
	}
}

func (r resolver) unmarshal(wire []byte, m proto.Message) (err error) {
	defer recoverBadWire(&err)
	return proto.UnmarshalOptions{Resolver: r, AllowPartial: true}.Unmarshal(wire, m)
}

func (r resolver) canonicalJSON(m proto.Message, defaults bool) (_ []byte, err error) {
	defer recoverBadWire(&err) // it decodes each Any
	return protojson.MarshalOptions{Resolver: r, AllowPartial: true, EmitDefaultValues: defaults}.Marshal(m)
}

// toJSON returns compact JSON, the same text every time.
func (r resolver) toJSON(m proto.Message, defaults bool) ([]byte, error) {
	text, err := r.canonicalJSON(m, defaults)
	if err != nil {
		w := tolerantWriter{types: r, defaults: defaults}
		w.message(m.ProtoReflect())
		text = w.Bytes()
	}
	// protojson varies its spaces from build to build, on purpose.
	var compact bytes.Buffer
	err = json.Compact(&compact, text)
	return compact.Bytes(), err
}

// Details writes the details of a google.rpc.Status as a JSON array. One of an unknown type keeps its bytes.
func (s *Schema) Details(details []*anypb.Any) []byte {
	var texts [][]byte
	for _, detail := range details {
		if text, err := (resolver{s}).toJSON(detail, false); err == nil { // else it nests too deep to read
			texts = append(texts, text)
		}
	}
	return append(append([]byte("["), bytes.Join(texts, []byte(","))...), ']')
}
