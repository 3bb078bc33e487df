package catalog

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"google.golang.org/protobuf/reflect/protoreflect"

	"rpclab/internal/catalog/api"
)

// Request is one call to a stack, as a user would give it on the command line.
type Request struct {
	URL    string
	Method string            // HTTP's; empty where the protocol has no choice
	Header []string          // each "K: V"
	Data   []byte            // JSON text, unless Binary
	Binary bool              // Data is sent unchanged
	Keys   map[string]string // further keys of a scenario
	Thrift []byte            // the schema, as the Thrift compiler's JSON dump
	// Proto is the schema, where the server is not to be asked for it.
	Proto protoreflect.FileDescriptor
}

// Request returns the request for one of [Stack.Calls] to the stack at address (host:port). Every
// call but an echo carries a record, which is drawn from seed and is size bytes long as compact JSON.
func (s Stack) Request(address, call string, size int, seed uint64) (Request, error) {
	if err := s.checkCall(call); err != nil {
		return Request{}, err
	}
	if call == api.CallEcho {
		return s.RequestWith(address, call, &api.EchoMessage{Message: "hello"}), nil
	}
	record, err := api.Generate(size, seed)
	if err != nil {
		return Request{}, err
	}
	return s.RequestWith(address, call, record), nil
}

// RequestWith is [Stack.Request] for a given message.
func (s Stack) RequestWith(address, call string, message api.Plain) Request {
	request := s.request(address, call, message)
	keys := map[string]string{}
	maps.Copy(keys, s.keys)
	maps.Copy(keys, request.Keys)
	if s.tls {
		request.URL = strings.Replace(request.URL, "://", "s://", 1)
		keys["skip-verify"] = "true"
	}
	request.Keys = keys
	return request
}

// ServedWith returns the stack whose requests reach a server with those settings, which have been checked.
func (s Stack) ServedWith(settings map[string]string) Stack {
	if kind := settings[settingTLS]; kind != "" && kind != none {
		s.tls = true
	}
	return s
}

// Authorized returns the request with the token that a stack with those settings asks for, if any.
func (r Request) Authorized(settings map[string]string) (Request, error) {
	if settings[settingJWT] != "true" {
		return r, nil
	}
	claims := jwt.RegisteredClaims{
		Subject:   "generator",
		Audience:  jwt.ClaimStrings{api.TokenAudience},
		ExpiresAt: jwt.NewNumericDate(time.Now().AddDate(1, 0, 0)),
	}
	token, err := jwt.NewWithClaims(jwt.SigningMethodES256, claims).SignedString(api.TokenKey())
	if err != nil {
		return r, fmt.Errorf("signing a token: %w", err)
	}
	r.Header = append([]string{"Authorization: Bearer " + token}, r.Header...)
	return r, nil
}

func jsonText(message any) []byte {
	text, _ := json.Marshal(message) // a message holds nothing that JSON cannot
	return text
}
