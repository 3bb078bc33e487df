package grpc

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http2"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"rpclab/internal/base/spell"
	"rpclab/internal/payload/protoschema"
	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

var codeNames = []string{
	"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
	"PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE",
	"UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED",
}

const (
	noCode                = -1
	codeOK                = 0
	codeCancelled         = 1
	codeUnknown           = 2
	codeDeadlineExceeded  = 4
	codePermissionDenied  = 7
	codeResourceExhausted = 8
	codeUnimplemented     = 12
	codeInternal          = 13
	codeUnavailable       = 14
	codeUnauthenticated   = 16
)

// successes has the outcome of each status, for a call that expects it.
var successes = func() (all []protocol.Outcome) {
	for code, name := range codeNames {
		all = append(all, protocol.Outcome{Status: name, Declined: code != codeOK})
	}
	return all
}()

func parseCode(text string) int {
	if text == "0" {
		return codeOK
	}
	if code, err := strconv.ParseUint(text, 10, 8); err == nil && int(code) < len(codeNames) {
		return int(code)
	}
	return codeUnknown
}

// parseCodes reads numbers, and names as either NOT_FOUND or NotFound.
func parseCodes(texts []string) (codes []int, _ error) {
	for _, text := range texts {
		bare := strings.NewReplacer("_", "", "-", "", "CANCELED", "CANCELLED").Replace(strings.ToUpper(text))
		code := slices.IndexFunc(codeNames, func(name string) bool { return strings.ReplaceAll(name, "_", "") == bare })
		if n, err := strconv.Atoi(text); err == nil && n < len(codeNames) {
			code = n
		}
		if code < 0 {
			return nil, fmt.Errorf("expect-status: %q is not a gRPC status%s", text, spell.Hint(text, codeNames))
		}
		codes = append(codes, code)
	}
	return codes, nil
}

func spellStatus(typed string) string {
	codes, err := parseCodes([]string{typed})
	if err != nil {
		return ""
	}
	return codeNames[codes[0]]
}

// codeForHTTP is gRPC's mapping for a response that has no grpc-status, such as a proxy's.
func codeForHTTP(status int) int {
	switch status {
	case http.StatusBadRequest:
		return codeInternal
	case http.StatusUnauthorized:
		return codeUnauthenticated
	case http.StatusForbidden:
		return codePermissionDenied
	case http.StatusNotFound:
		return codeUnimplemented
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return codeUnavailable
	}
	return codeUnknown
}

// resetStatus is gRPC's mapping for RST_STREAM.
func resetStatus(code http2.ErrCode) string {
	switch code {
	case http2.ErrCodeRefusedStream:
		return codeNames[codeUnavailable]
	case http2.ErrCodeCancel:
		return codeNames[codeCancelled]
	case http2.ErrCodeEnhanceYourCalm:
		return codeNames[codeResourceExhausted]
	case http2.ErrCodeInadequateSecurity:
		return codeNames[codePermissionDenied]
	}
	return codeNames[codeInternal]
}

// timeoutField rounds up, so that the server's deadline never comes before ours. The value may
// have at most eight digits.
func timeoutField(left time.Duration) wire.Field {
	unit, suffix := time.Millisecond, "m"
	if left >= 24*time.Hour {
		unit, suffix = time.Minute, "M"
	}
	return wire.Field{Name: "grpc-timeout", Value: strconv.FormatInt(int64((left+unit-1)/unit), 10) + suffix}
}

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
