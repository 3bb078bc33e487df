package grpc

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"rpclab/internal/payload/protoschema"
)

// detailsField holds a google.rpc.Status, whose details say more than its code and text.
const detailsField = "grpc-status-details-bin"

// readableDetails returns the details of a status as a JSON array, or nil if there are none that can be read.
func (d *dialect) readableDetails(encoded string, schema *protoschema.Schema) []byte {
	parse := parseStatusDetails
	if d.isConnect() {
		parse = parseConnectDetails
	}
	if details := parse(encoded); len(details) > 0 {
		return schema.Details(details)
	}
	return nil
}

func parseStatusDetails(field string) []*anypb.Any {
	var reported status.Status
	encoded, err := decodeBinary(field)
	if err != nil || proto.Unmarshal(encoded, &reported) != nil {
		return nil
	}
	return reported.GetDetails()
}

func parseConnectDetails(array string) (details []*anypb.Any) {
	var listed []struct{ Type, Value string }
	if json.Unmarshal([]byte(array), &listed) != nil {
		return nil
	}
	for _, detail := range listed {
		if encoded, err := decodeBinary(detail.Value); err == nil {
			details = append(details, &anypb.Any{TypeUrl: "type.googleapis.com/" + detail.Type, Value: encoded})
		}
	}
	return details
}

// decodeBinary takes base64 with or without padding, as gRPC and Connect require.
func decodeBinary(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
}
