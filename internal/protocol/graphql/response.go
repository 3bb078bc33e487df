package graphql

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	nethttp "net/http"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"rpclab/internal/base/jsontext"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/http"
	"rpclab/result"
)

// statusErrors is the status of a response that HTTP calls a success, and that has errors.
const statusErrors = "graphql-error"

var expectedErrors = &protocol.Outcome{Status: statusErrors, Declined: true}

// envelope is the top level of a response. It points into the response's body.
type envelope struct {
	data gjson.Result
	// failure is the first of the errors, if failed.
	failure gjson.Result
	failed  bool
}

// read returns the zero envelope for a body that is not JSON.
func read(body []byte) (r envelope) {
	if !jsontext.Valid(body) {
		return r
	}
	for name, value := range gjson.Parse(unsafe.String(unsafe.SliceData(body), len(body))).ForEach {
		switch {
		case name.Str == "data":
			r.data = value
		case name.Str != "errors" || value.Type == gjson.Null:
		case value.IsArray():
			r.failure = value.Get("0")
			r.failed = r.failure.Exists()
		default: // against the specification, but plainly no success
			r.failure, r.failed = value, true
		}
	}
	return r
}

func (r *envelope) message() string { return cmp.Or(r.failure.Get("message").Str, r.failure.String()) }

// code is the server's name for the kind of error. graphql-java has its own field for it.
func (r *envelope) code() string {
	return cmp.Or(r.failure.Get("extensions.code").String(), r.failure.Get("extensions.classification").String())
}

// says reports whether the error is one of those of persisted queries, which servers give by either name.
func (r *envelope) says(message, code string) bool { return r.message() == message || r.code() == code }

func (c *codec) Judge(response *http.Response) *protocol.Outcome {
	body := bytes.TrimPrefix(response.Body, []byte("\ufeff"))
	r := read(body)
	answered := response.Status < nethttp.StatusMultipleChoices
	mayResend := c.persisted && !response.Resent && !r.data.IsObject()
	switch {
	case r.failed && mayResend && r.says("PersistedQueryNotFound", "PERSISTED_QUERY_NOT_FOUND"):
		return http.Again
	case !answered && response.Accepted && len(response.ExpectStatus) > 0 && !c.onlyErrors: // the status is what was asked for
		return response.AsHTTP(body)
	case r.failed && answered && c.expectsErrors:
		response.Show(body)
		return cmp.Or(response.Check(body, response.Values, response.Request), expectedErrors)
	case r.failed:
		response.Show(body)
		return response.Failure(body, func() *protocol.Outcome { return c.failure(response, &r) })
	case !response.Accepted:
		outcome := response.AsHTTP(body)
		if response.Status == nethttp.StatusNotFound || response.Status == nethttp.StatusMethodNotAllowed {
			outcome.Sign = protocol.WrongCall
		}
		return outcome
	case !answered || !r.data.IsObject():
		response.Show(body)
		return response.Failure(body, func() *protocol.Outcome { return notGraphQL(response, body, &r) })
	case c.onlyErrors:
		response.Show(body)
		return &protocol.Outcome{Status: strconv.Itoa(response.Status), Error: "the response has no errors (expected " + statusErrors + ")"}
	}
	return response.AsHTTP(body)
}

func (c *codec) failure(response *http.Response, r *envelope) *protocol.Outcome {
	outcome := &protocol.Outcome{
		Status: statusErrors, Response: response.Sample(response.Body, response.Request),
		Error: cmp.Or(response.Quote([]byte(r.message()), response.Request), "an error without a message"),
	}
	if response.Status >= nethttp.StatusMultipleChoices {
		outcome.Status = strconv.Itoa(response.Status)
	}
	if c.persisted && r.says("PersistedQueryNotSupported", "PERSISTED_QUERY_NOT_SUPPORTED") {
		outcome.Sign = protocol.WrongCall
		outcome.Error += "; leave out --persisted"
	} else if c.blamesDocument(response, r) {
		outcome.Sign = protocol.WrongCall
	}
	return outcome
}

// documentCodes are what Apollo Server, gqlgen, Yoga, graphql-java and Hasura call a document that cannot run.
var documentCodes = []string{"GRAPHQL_PARSE_FAILED", "GRAPHQL_VALIDATION_FAILED", "InvalidSyntax", "ValidationError", "validation-failed"}

// blamesDocument reports whether every call of this kind must fail as this one did. A refusal for
// load or for credentials has no data either, so it takes a known code or a place in the document.
func (c *codec) blamesDocument(response *http.Response, r *envelope) bool {
	_, constant := response.Template.Body.Constant()
	switch {
	case r.data.Type != gjson.Null || r.failure.Get("path").Type != gjson.Null:
		return false // it ran
	case !constant && (c.first == "" || strings.Contains(strings.ToLower(r.message()), "variable")):
		return false // the next call's data may do
	case r.code() != "":
		return slices.Contains(documentCodes, r.code())
	}
	located := !r.data.Exists() && r.failure.Get("locations.0").Exists()
	return located && (response.Status == nethttp.StatusOK || response.Status == nethttp.StatusBadRequest)
}

// notGraphQL returns the outcome of a response that has neither data nor errors.
func notGraphQL(response *http.Response, body []byte, r *envelope) *protocol.Outcome {
	outcome := &protocol.Outcome{Status: result.StatusMalformed, Response: response.Sample(body, response.Request)}
	isObject := bytes.HasPrefix(bytes.TrimSpace(body), []byte("{"))
	switch err := json.NewDecoder(bytes.NewReader(body)).Decode(new(json.RawMessage)); {
	case isObject && errors.Is(err, io.ErrUnexpectedEOF):
		outcome.Status = result.StatusTruncated
		outcome.Error = "the response ends in the middle of its JSON"
	case isObject && !jsontext.Valid(body):
		outcome.Error = "the response is not valid JSON"
	case r.data.Exists():
		outcome.Error = "the response has no object as its data, and no errors"
	default:
		outcome.Sign = protocol.WrongProtocol
		outcome.Error = fmt.Sprintf("the response is not GraphQL: HTTP status %d, with neither data nor errors", response.Status)
	}
	return outcome
}
