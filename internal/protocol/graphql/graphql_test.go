package graphql

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	stock "github.com/graph-gophers/graphql-go"
	"github.com/graph-gophers/graphql-go/relay"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/protocoltest"
	"rpclab/internal/testserver"
	"rpclab/result"
)

type statuses = protocoltest.Statuses

type resolver struct{}

func (*resolver) Echo(_ context.Context, arguments struct{ Text string }) (*string, error) {
	if arguments.Text == "fail" {
		return nil, errors.New("as asked")
	}
	return &arguments.Text, nil
}

var schema = stock.MustParseSchema(`type Query { echo(text: String!): String }`, &resolver{})

const echo = `query: 'query Echo($text: String!) { echo(text: $text) }'`

func serve(t *testing.T, handle http.HandlerFunc) (*testserver.Server, string) {
	server := testserver.HTTP{Handle: func(w http.ResponseWriter, r *http.Request, _ testserver.Call) { handle(w, r) }}.Start(t)
	return server, "graphql+" + server.URL + "/graphql"
}

func TestAgainstAStockServer(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	server, address := serve(t, (&relay.Handler{Schema: schema}).ServeHTTP)
	b.Run(statuses{"200": 100}, address, echo, `data: {text: errors}`, "requests: 100")
	b.Run(statuses{"200": 50}, address, echo, `data: {text: "{{counter}}"}`, "http: 2", "rate: 500", "duration: 100ms")
	if server.Calls() != 150 {
		t.Errorf("the server counted %d", server.Calls())
	}
	b.Call(`{"data":{"b":"2"}}`, address, `query: 'query A { a: echo(text: "1") } query B { b: echo(text: "2") }'`, "operation: B")
	b.Call(`{"data":{"echo":"x"}}`, address, `data: {query: '{ echo(text: "x") }'}`, "expect-field: [data.echo=x]")
	b.Run(statuses{"check-failed": 2}, address, echo, "data: {text: x}", "expect-field: [data.echo=y]", "requests: 2")
	if trial := b.Run(statuses{statusErrors: 3}, address, echo, "data: {text: fail}", "requests: 3"); trial.Errors["as asked"] != 3 {
		t.Error(trial.Errors)
	}
	for text, succeed := range map[string]int64{"fail": 3, "x": 0} {
		if trial := b.Run(nil, address, echo, "data: {text: "+text+"}", "expect-status: graphql-error", "requests: 3"); trial.Requests.OK != succeed {
			t.Errorf("%s: %+v", text, trial.Requests)
		}
	}
	b.Refused("syntax error", address, "query: '{ echo('")
	b.Refused(`Cannot query field "ecko"`, address, `query: '{ ecko }'`)

	certificates := testserver.NewCertificates(t)
	secure := testserver.HTTP{TLS: certificates.Server, Configure: func(s *http.Server) { s.Handler = &relay.Handler{Schema: schema} }}.Start(t)
	b.Call(`{"data":{"echo":"x"}}`, "graphql+"+secure.URL, echo, "data: {text: x}", "cacert: "+certificates.CACert)
	b.Refused("speaks TLS: use graphql+https://", "graphql+http://"+secure.Address, echo)
}

// persisting follows Apollo's protocol, by POST and by GET. If it forgets, it keeps no query.
type persisting struct {
	forgets bool
	mu      sync.Mutex
	known   map[string]string
	// missed and ran count requests by their variable, header and query parameter.
	missed, ran map[string]int
}

func (p *persisting) serve(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query      string
		Variables  map[string]any
		Extensions struct{ PersistedQuery struct{ Sha256Hash string } }
	}
	if r.Method == http.MethodGet {
		request.Query = r.FormValue("query")
		_ = json.Unmarshal([]byte(r.FormValue("variables")), &request.Variables)
		_ = json.Unmarshal([]byte(r.FormValue("extensions")), &request.Extensions)
	} else {
		_ = json.NewDecoder(r.Body).Decode(&request)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	hash := request.Extensions.PersistedQuery.Sha256Hash
	mark := fmt.Sprint(request.Variables, r.Header["X-Id"], r.URL.Query()["id"])
	if request.Query == "" {
		request.Query = p.known[hash]
	}
	if hash != fmt.Sprintf("%x", sha256.Sum256([]byte(request.Query))) {
		p.missed[mark]++
		fmt.Fprint(w, `{"errors":[{"message":"PersistedQueryNotFound"}]}`)
		return
	}
	p.ran[mark]++
	if !p.forgets {
		p.known[hash] = request.Query
	}
	_ = json.NewEncoder(w).Encode(schema.Exec(r.Context(), request.Query, "", request.Variables))
}

func TestPersistedQueries(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	start := func(forgets bool) (*persisting, *testserver.Server, string) {
		p := &persisting{forgets: forgets, known: map[string]string{}, missed: map[string]int{}, ran: map[string]int{}}
		server, address := serve(t, p.serve)
		return p, server, address
	}
	for _, way := range []string{"method: POST", "method: GET", "http: 2"} {
		_, server, address := start(false)
		trial := b.Run(statuses{"200": 20}, address, way, echo, "data: {text: a&b +é}", "persisted: true", "requests: 20", "concurrency: 1")
		if last := fmt.Sprint(server.Seen()[20]); trial.Requests.Resent != 1 || server.Calls() != 21 || strings.Contains(last, "Echo") {
			t.Errorf("%s: %+v; the last of %d was %s", way, trial.Requests, server.Calls(), last)
		}
		b.Call(`{"data":{"echo":"a\u0026b +é"}}`, address, way, echo, "data: {text: a&b +é}", "persisted: true")

		p, _, address := start(true)
		trial = b.Run(statuses{"200": 40}, address+"?id={{uuid}}", way, echo, `data: {text: "{{uuid}}"}`, `header: ["x-id: {{uuid}}"]`,
			"persisted: true", "requests: 40", "concurrency: 8", "max-connection-calls: 3")
		p.mu.Lock()
		if trial.Requests.Resent != 40 || len(p.ran) != 40 || fmt.Sprint(p.ran) != fmt.Sprint(p.missed) {
			t.Errorf("%s: %+v; missed %v, but ran %v", way, trial.Requests, p.missed, p.ran)
		}
		p.mu.Unlock()
	}
	_, _, address := start(true)
	b.Call("{\"data\":{\"echo\":\"7\"}}\n{\"data\":{\"echo\":\"77\"}}", address, echo, "persisted: true", "calls:",
		`  first: {data: {text: "7"}, save: {it: data.echo}, then: [second]}`, `  second: {data: {text: "7{{.saved.it}}"}}`)

	server, address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"errors":[{"message":"no","extensions":{"code":"PERSISTED_QUERY_NOT_FOUND"}}]}`)
	})
	b.Run(statuses{statusErrors: 3}, address, echo, "persisted: true", "requests: 3")
	if server.Calls() != 6 {
		t.Errorf("a server that never learns got %d requests", server.Calls())
	}
}

func TestGetAndGzip(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	server, address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		fmt.Fprint(packed, `{"data":{}}`)
		packed.Close()
	})
	for i, keys := range [][]string{{address, `data: {query: "{a}", variables: null}`}, {address, "query: '{a}'"}, {address + "?query=%7Ba%7D", ""}} {
		b.Run(statuses{"200": 1}, keys[0], keys[1], "method: GET", "gzip: true", "requests: 1")
		if call := server.Seen()[i]; call.Path != "/graphql?query="+url.QueryEscape("{a}") || call.Messages[0]+call.Header.Get("Content-Encoding") != "" {
			t.Errorf("%q: %+v", keys, call)
		}
	}
}

func judge(b protocoltest.Harness, code int, body string, keys ...string) protocol.Outcome {
	conn := b.Open("graphql+http://127.0.0.1:1", append(keys, echo)...)
	conn.Start()
	conn.Feed(fmt.Sprintf("HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n", code, len(body)), body)
	return conn.Outcomes[0]
}

func TestJudgement(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	const place, varies = `"locations":[{"line":1,"column":2}]`, `data: {text: "{{counter}}"}`
	for _, c := range []struct {
		code               int
		body, status, text string
		sign               protocol.Sign
		keys               string
	}{
		{code: 200, body: `{"data":{"errors":[{"message":"x"}],"a":"\",\"errors\":[1]"}}`, status: "200"},
		{code: 200, body: "\ufeff" + ` {"errors": null, "data": {}} `, status: "200"},
		{code: 200, body: `{"errors": [ ], "data": {}, "extensions": {"errors": [1]}}`, status: "200"},
		{code: 200, body: `{"data":{"a":1},"\u0065rrors":[{"message":"first"},{"message":"second"}]}`, status: statusErrors, text: "first"},
		{code: 200, body: `{"errors":"denied"}`, status: statusErrors, text: "denied"},
		{code: 200, body: `{"errors":[null]}`, status: statusErrors, text: "without a message"},
		{code: 200, body: `{"errors":[{"message":"bad hunter2222"}]}`, status: statusErrors, text: "bad [redacted]", keys: `data: {password: "hunter{{2222}}"}`},
		{code: 200, body: `{"data":null}`, status: "malformed", text: "no errors"},
		{code: 200, body: `{"data":{a}}`, status: "malformed", text: "not valid JSON"},
		{code: 200, body: `{"data":{}}{}`, status: "malformed", text: "not valid JSON"},
		{code: 200, body: `{"data":` + strings.Repeat("[", 1<<20), status: "malformed", text: "not valid JSON"},
		{code: 200, body: `{"id":7}`, status: "malformed", text: "not GraphQL", sign: protocol.WrongProtocol},
		{code: 200, body: `[{"data":{}}]`, status: "malformed", text: "not GraphQL", sign: protocol.WrongProtocol},
		{code: 200, body: `<html>`, status: "malformed", text: "not GraphQL", sign: protocol.WrongProtocol},
		{code: 302, status: "302", text: "302 Found without a Location"},
		{code: 404, body: "no", status: "404", text: "Not Found", sign: protocol.WrongCall},
		{code: 503, body: `{"data":{}}`, status: "503", text: "Unavailable"},
		{code: 429, body: `{"errors":[{"message":"slow down"}]}`, status: "429", text: "slow down"},
		{code: 429, body: `{"errors":[{"message":"slow down"}]}`, status: "429", keys: "expect-status: 429"},
		{code: 400, body: `{"errors":[{"message":"m","extensions":{"code":"GRAPHQL_PARSE_FAILED"}}]}`, status: "400", text: "m", sign: protocol.WrongCall},
		{code: 200, body: `{"errors":[{"message":"m",` + place + `}]}`, status: statusErrors, text: "m", sign: protocol.WrongCall, keys: varies},
		{code: 200, body: `{"errors":[{"message":"Variable m",` + place + `}]}`, status: statusErrors, text: "m", keys: varies},
		{code: 200, body: `{"errors":[{"message":"m",` + place + `,"extensions":{"code":"THROTTLED"}}]}`, status: statusErrors, text: "m"},
		{code: 200, body: `{"errors":[{"message":"m",` + place + `,"path":["a"]}]}`, status: statusErrors, text: "m"},
		{code: 200, body: `{"errors":[{"message":"m",` + place + `}],"data":null}`, status: statusErrors, text: "m"},
		{code: 200, body: `{"errors":[{"message":"PersistedQueryNotSupported"}]}`, status: statusErrors, text: "leave out", sign: protocol.WrongCall, keys: "persisted: true"},
	} {
		got := judge(b, c.code, c.body, c.keys)
		if got.Status != c.status || got.Sign != c.sign || (got.Error == "") != (c.text == "") || !strings.Contains(got.Error, c.text) {
			t.Errorf("%d %.80s: got %s %q with sign %d", c.code, c.body, got.Status, got.Error, got.Sign)
		}
	}
	const whole = `{"data":{"a":["}\"",1]}}`
	for n := 1; n < len(whole); n++ {
		if got := judge(b, 200, whole[:n]); got.Status != result.StatusTruncated {
			t.Errorf("%s: %+v", whole[:n], got)
		}
	}
}

func TestBadInput(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	for keys, want := range map[string]string{
		"":                                "no GraphQL document",
		"data: '{ echo }'":                "without --query it must be the whole request",
		"data: {a: 1}\npersisted: true":   "need the document",
		echo + "\ndata: [1]":              "variables must be a JSON object",
		echo + "\nmethod: PUT":            "POST or GET",
		echo + "\ncodec: msgpack":         "only json",
		echo + "\nhold: 1s":               "does not apply",
		echo + "\nexpect-status: errored": "or graphql-error",
	} {
		b.Refused(want, "graphql+http://127.0.0.1:1", keys)
	}
}
