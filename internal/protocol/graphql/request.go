package graphql

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"rpclab/internal/spec"
)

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
	if c.call.Data != nil && (len(data) > 0 || c.first == "") && (!valid(data) || data[0] != '{') {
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
