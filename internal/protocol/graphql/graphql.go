// Package graphql load-tests GraphQL over HTTP.
//
// A call succeeds if its response is whole JSON with data and no errors, whatever HTTP's status says.
// Only the response's top level is read. The document is the server's to parse, and is sent as written.
package graphql

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"rpclab/internal/base/jsontext"
	"rpclab/internal/keys"
	"rpclab/internal/payload"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/http"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
)

// Driver is the protocol.
var Driver = driver.Register(driver.Driver{
	Protocol: &spec.Protocol{
		Name:        "graphql",
		Title:       "GraphQL",
		Description: "GraphQL over HTTP, with persisted queries",
		Schemes:     spec.SchemePair("graphql+http", spec.AnyHTTP, "80", "443"),
		Abilities:   spec.Gzip | spec.Codecs,
		Keys:        []*keys.Key{&query.Key, &queryFile.Key, &operation.Key, &persisted.Key},
	},
	Prepare: binding.Prepare,
})

var (
	query = keys.Declare(keys.Then(keys.Word, noteSecrets), keys.Key{
		Name: "query", Arg: "TEXT", Family: "query", Scope: keys.CallScope, Traits: keys.Defines | keys.OwnServer, Store: keys.Masked,
		Help: "a GraphQL document; the data is its variables",
	})
	queryFile = keys.Declare(keys.Then(keys.FileText, noteSecrets), keys.Key{
		Name: "query-file", Family: "query", Scope: keys.CallScope, Traits: keys.Defines | keys.OwnServer,
		Help: "the same from a file",
	})
	operation = keys.Declare(keys.Word, keys.Key{
		Name: "operation", Scope: keys.CallScope, Traits: keys.Defines | keys.OwnServer,
		Help: "which of the document's operations to run",
	})
	persisted = keys.Declare(keys.Boolean, keys.Key{
		Name: "persisted", Scope: keys.CallScope, Traits: keys.OwnServer,
		Help: "send the GraphQL document's hash, and its text only when the server asks",
	})
)

func documentOf(call *spec.Call) string { return cmp.Or(query.In(call.Keys), queryFile.In(call.Keys)) }

func noteSecrets(r keys.Reader, document string) (string, error) {
	r.Secrets().AddDocument(document)
	return document, nil
}

var binding = http.Binding{Name: "GraphQL", Form: form}

func form(call *spec.Call) (http.Form, error) {
	method := cmp.Or(call.Method, "POST")
	document := documentOf(call)
	encoding := cmp.Or(spec.Codec.In(call.Keys), "json")
	inURL := document == "" && call.Data == nil
	switch {
	case method != "POST" && method != "GET":
		return http.Form{}, fmt.Errorf("method: GraphQL goes by POST or GET, not %s", method)
	case encoding != "json":
		return http.Form{}, fmt.Errorf("codec: GraphQL has only json, not %.100q", encoding)
	case document == "" && (persisted.Given(call.Keys) || operation.Given(call.Keys)):
		return http.Form{}, errors.New("operation and persisted need the document: give --query or --query-file")
	case inURL && (method != "GET" || !strings.Contains(call.Path, "?")):
		return http.Form{}, errors.New("there is no GraphQL document: give --query or --query-file")
	}
	accept := wire.Field{Name: "accept", Value: "application/graphql-response+json, application/json"}
	second := wire.Field{Name: "content-type", Value: "application/json"}
	if method == "GET" { // without this, Apollo Server takes a GET for a forged request
		second = wire.Field{Name: "apollo-require-preflight", Value: "true"}
	}
	c := newCodec(call, method == "GET" && !inURL)
	return http.Form{
		Shape:    driver.Shape{Method: method, Path: call.Path, Body: payload.JSON, Defaults: []wire.Field{accept, second}},
		NewCodec: func() http.Codec { return c },
		InQuery:  c.inQuery, Reads: true, Resends: c.persisted, Statuses: []string{statusErrors},
	}, nil
}

// codec is one kind of call. It never changes, so the workers share it.
type codec struct {
	call      *spec.Call
	inQuery   bool
	persisted bool
	// first and second are the request as a JSON object that is still open, without its variables.
	// They differ only for a persisted query, and are empty where the data is the whole request.
	first, second string
	// expectsErrors is true if a response with errors is a success, and onlyErrors if no other is.
	expectsErrors, onlyErrors bool
}

func newCodec(call *spec.Call, inQuery bool) *codec {
	c := &codec{call: call, inQuery: inQuery, expectsErrors: slices.Contains(call.ExpectStatus, statusErrors)}
	c.onlyErrors = c.expectsErrors && len(call.ExpectStatus) == 1
	c.persisted = persisted.In(call.Keys)
	document := documentOf(call)
	if document == "" {
		return c
	}
	members := []string{member("query", document)}
	if operation.Given(call.Keys) {
		members = append(members, member("operationName", operation.In(call.Keys)))
	}
	left := 0
	if c.persisted {
		left = 1
		hash := sha256.Sum256([]byte(document))
		members = append(members, fmt.Sprintf(`"extensions":{"persistedQuery":{"version":1,"sha256Hash":"%x"}}`, hash))
	}
	c.first = "{" + strings.Join(members[left:], ",")
	c.second = "{" + strings.Join(members, ",")
	return c
}

func member(name, value string) string {
	quoted, _ := json.Marshal(value) // a string cannot fail
	return `"` + name + `":` + string(quoted)
}

func (c *codec) Encode(out, data []byte, again bool) ([]byte, error) {
	data = bytes.TrimSpace(data)
	if c.call.Data != nil && (len(data) > 0 || c.first == "") && (!jsontext.Valid(data) || data[0] != '{') {
		return nil, c.notAnObject(data)
	}
	start := len(out)
	if again {
		out = append(out, c.second...)
	} else {
		out = append(out, c.first...)
	}
	switch {
	case c.first == "":
		out = append(out, data...)
	case len(data) == 0:
		out = append(out, '}')
	default:
		out = append(append(append(out, `,"variables":`...), data...), '}')
	}
	if c.inQuery {
		out = append(out[:start], asQuery(gjson.ParseBytes(out[start:]))...)
	}
	return out, nil
}

func (c *codec) notAnObject(data []byte) error {
	text := "the variables must be a JSON object"
	if c.first == "" {
		text = `without --query it must be the whole request, a JSON object such as {"query": "{ name }"}`
	}
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return fmt.Errorf("%s: %w", text, err)
	}
	return errors.New(text)
}

// asQuery writes a request as a URL's parameters: a string as it is, and any other value as JSON.
func asQuery(request gjson.Result) string {
	parameters := url.Values{}
	for name, value := range request.ForEach {
		if value.Type != gjson.Null {
			parameters.Add(name.Str, value.String())
		}
	}
	return parameters.Encode()
}
