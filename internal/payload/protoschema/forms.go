package protoschema

import (
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const anyName = "google.protobuf.Any"

// A form is a way to write a value in JSON other than as an object of fields.
type form struct {
	example proto.Message // of a well-known type that is written this way
	words   string
}

var (
	boolForm   = form{wrapperspb.Bool(true), "true or false"}
	int32Form  = form{wrapperspb.Int32(1), "a whole number from -2147483648 to 2147483647"}
	int64Form  = form{wrapperspb.Int64(1), "a whole number from -9223372036854775808 to 9223372036854775807"}
	uint32Form = form{wrapperspb.UInt32(1), "a whole number from 0 to 4294967295"}
	uint64Form = form{wrapperspb.UInt64(1), "a whole number from 0 to 18446744073709551615"}
	floatForm  = form{wrapperspb.Float(1.5), `a number that fits a float, "NaN", "Infinity" or "-Infinity"`}
	doubleForm = form{wrapperspb.Double(1.5), `a number that fits a double, "NaN", "Infinity" or "-Infinity"`}
	stringForm = form{wrapperspb.String("text"), "a string of valid UTF-8"}
	bytesForm  = form{wrapperspb.Bytes([]byte("bytes")), `bytes as a base64 string, such as "Ynl0ZXM="`}
)

// A scalar is written as its wrapper type is.
var scalarForms = map[protoreflect.Kind]form{
	protoreflect.BoolKind:     boolForm,
	protoreflect.Int32Kind:    int32Form,
	protoreflect.Sint32Kind:   int32Form,
	protoreflect.Sfixed32Kind: int32Form,
	protoreflect.Int64Kind:    int64Form,
	protoreflect.Sint64Kind:   int64Form,
	protoreflect.Sfixed64Kind: int64Form,
	protoreflect.Uint32Kind:   uint32Form,
	protoreflect.Fixed32Kind:  uint32Form,
	protoreflect.Uint64Kind:   uint64Form,
	protoreflect.Fixed64Kind:  uint64Form,
	protoreflect.FloatKind:    floatForm,
	protoreflect.DoubleKind:   doubleForm,
	protoreflect.StringKind:   stringForm,
	protoreflect.BytesKind:    bytesForm,
}

var messageForms = map[protoreflect.FullName]form{
	"google.protobuf.BoolValue":   boolForm,
	"google.protobuf.Int32Value":  int32Form,
	"google.protobuf.Int64Value":  int64Form,
	"google.protobuf.UInt32Value": uint32Form,
	"google.protobuf.UInt64Value": uint64Form,
	"google.protobuf.FloatValue":  floatForm,
	"google.protobuf.DoubleValue": doubleForm,
	"google.protobuf.StringValue": stringForm,
	"google.protobuf.BytesValue":  bytesForm,
	"google.protobuf.Timestamp": {
		&timestamppb.Timestamp{Seconds: 1735689600},
		`a Timestamp as an RFC 3339 string, such as "2025-01-01T00:00:00Z"`,
	},
	"google.protobuf.Duration": {&durationpb.Duration{Seconds: 1, Nanos: 5e8}, `a Duration as a string of seconds, such as "1.5s"`},
	"google.protobuf.FieldMask": {
		&fieldmaskpb.FieldMask{Paths: []string{"name"}},
		`a FieldMask as one string of lowerCamelCase paths, such as "name,address.postCode"`,
	},
	"google.protobuf.Struct":    {&structpb.Struct{}, "an object with " + freeJSON},
	"google.protobuf.ListValue": {&structpb.ListValue{}, "an array with " + freeJSON},
	"google.protobuf.Value":     {structpb.NewStringValue("text"), "JSON with " + freeJSON},
}

const freeJSON = "no repeated name, invalid UTF-8 or number too large for a double"

func (f form) accepts(raw []byte) bool {
	return protojson.Unmarshal(raw, dynamicpb.NewMessage(f.example.ProtoReflect().Descriptor())) == nil
}
