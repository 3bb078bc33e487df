//go:build linux

package main

import (
	"fmt"
	"strings"
)

// feature is a name and the scenario's keys that use it.
type feature struct{ name, keys string }

// featureGroup is a plain call, which comes first, and the features that run in the same rounds.
type featureGroup struct {
	name     string
	load     load
	url      string // with %s for the server's address
	keys     string // for every row
	features []feature
}

const (
	schema        = "proto: echo.proto"
	constantData  = `data: {text: hello, number: "7", state: ok}`
	templatedData = `data: {text: "{{randomString 5}}", number: "{{counter}}", state: ok}`
	// Go's interpreter runs a template with a condition.
	conditionalData = `data: '{"text": "{{if eq .rows.text "hello"}}yes{{else}}no{{end}}", "number": "{{counter}}", "state": "ok"}'`
	fedData         = `data: {text: "{{.rows.text}}", number: "{{.rows.id}}", state: ok}`
	csvFeed         = "feeds: {rows: {file: feed.csv, order: random}}"
	wholeRows       = `data: "{{.rows}}"`
	jsonFeed        = "feeds: {rows: {file: feed.jsonl}}"
)

var (
	httpFeatures = load{protocol: httpPlain, inFlight: 64}
	grpcFeatures = load{protocol: grpcPlain, inFlight: 64}
)

func keys(lines ...string) string { return strings.Join(lines, "\n") }

var featureGroups = []featureGroup{
	{name: "HTTP/1.1 requests", load: httpFeatures, url: "http://%s" + orderPath, features: []feature{
		{"constant JSON", constantData},
		{"templates in the body, path and a header", keys(templatedData, `path: "?id={{counter}}"`, `header: {x-request-id: "{{uuid}}"}`)},
		{"a template with a condition", keys(conditionalData, csvFeed)},
		{"a CSV feed", keys(fedData, csvFeed)},
		{"whole rows of a JSON feed", keys(wholeRows, jsonFeed)},
		{"a templated form", `form: {text: "lamp {{counter}}", state: ok}`},
		{"multipart with a 1 KB file", `multipart: {text: "lamp {{counter}}", order: {file: order.json}}`},
		{"a templated body in gzip", keys(templatedData, "gzip: true")},
		{"--trace", keys(constantData, "trace: true")},
	}},
	{name: "HTTP/1.1 responses", load: httpFeatures, url: "http://%s" + orderPath, features: []feature{
		{"1 KB of JSON, unchecked", ""},
		{"a check on text", "expect-text: OPEN"},
		{"checks on two fields", `expect-field: [state=OPEN, "lines[3].count=3"]`},
		{"gzip, checked", keys("path: /gzip", "accept-compressed: true", "expect-text: OPEN")},
		{"br, checked", keys("path: /br", "accept-compressed: true", "expect-text: OPEN")},
		{"zstd, checked", keys("path: /zstd", "accept-compressed: true", "expect-text: OPEN")},
		{"a redirect, both hops", keys("path: /moved", "follow-redirects: true")},
		{"one in four fails, with --abort-on", keys("path: /flaky", "abort-on: errors>90%")},
	}},
	{name: "HTTP/1.1 flows", load: httpFeatures, url: "http://%s" + orderPath, features: []feature{
		{"one call", ""},
		{"a mix of 100 named calls", "calls:\n" + numbered(100, "  call%d: {path: '?id=%[1]d'}\n")},
		{"a chain that saves a field", `calls: {a: {save: {id: id}, then: [b]}, b: {path: "?id={{.saved.id}}"}}`},
		{"a chain that saves a header", `calls: {a: {save-header: {id: X-Id}, then: [b]}, b: {path: "?id={{.saved.id}}"}}`},
		{"a chain that saves a match", `calls: {a: {save-match: {id: 'state":"(\w+)'}, then: [b]}, b: {path: "?id={{.saved.id}}"}}`},
		{"users with a new cookie in each step", keys("flow: [a, b]", "calls: {a: {path: /cookie}, b: {path: /cookie}}")},
	}},
	{name: "HTTP/1.1 at 10,000 req/s", load: load{protocol: httpPlain, rate: 10_000}, url: "http://%s", features: []feature{
		{"even arrivals", "path: /shop/items/1"},
		{"Poisson arrivals", keys("path: /shop/items/1", "arrival: poisson")},
		{"a replayed access log", keys("replay: access.log", "replay-loop: true")},
	}},
	{name: "HTTP/2", load: load{protocol: h2c, inFlight: 64}, url: "http://%s" + orderPath, keys: "http: 2", features: []feature{
		{"constant JSON", constantData},
		{"templates, a check and --trace", keys(templatedData, "expect-field: [state=OPEN]", "trace: true")},
	}},
	{name: "Streams of 100 events", load: httpFeatures, url: "http://%s", features: []feature{
		{"server-sent events", "path: " + eventsPath},
		{"a check on each event", keys("path: "+eventsPath, "expect-field: [model=bench]")},
		{"JSON lines", "path: " + linesPath},
		{"a model's completion", keys("url: openai+http://%s/v1", "model: bench", `prompt: "Question {{counter}}"`)},
	}},
	{name: "gRPC", load: grpcFeatures, url: "grpc://%s/" + echoMethod, keys: schema, features: []feature{
		{"a constant message", constantData},
		{"two templated fields", templatedData},
		{"a template with a condition", keys(conditionalData, csvFeed)},
		{"a CSV feed", keys(fedData, csvFeed)},
		{"whole rows of a JSON feed", keys(wholeRows, jsonFeed)},
		{"templates in nested messages", `data: {lines: [{text: "{{uuid}}"}, {number: "{{counter}}"}]}`},
		{"templated metadata", keys(constantData, `header: {x-request-id: "{{uuid}}"}`)},
		{"a check on a field", keys(constantData, "expect-field: [state=ok]")},
		{"a check on text", keys(constantData, "expect-text: hello")},
		{"a chain that saves a field", keys(constantData, `calls: {a: {save: {t: text}, then: [b]}, b: {data: {text: "{{.saved.t}}"}}}`)},
		{"a templated message in gzip", keys(templatedData, "gzip: true")},
		{"--trace", keys(constantData, "trace: true")},
	}},
	{
		name: "gRPC streams", load: load{protocol: grpcPlain, inFlight: 64, streamed: true},
		url: "grpc://%s/" + streamMethod, keys: schema, features: []feature{
			{"a constant message", constantData},
			{"templated and checked", keys(`data: {text: hello, number: "{{message}}"}`, "expect-field: [text=hello]")},
		},
	},
	{
		name: "gRPC responses of 10 MB", load: load{protocol: grpcPlain, inFlight: 2},
		url: "grpc://%s/" + listMethod, keys: keys(schema, constantData), features: []feature{
			{"unchecked", ""},
			{"a check on a field", "expect-field: [state=ok]"},
		},
	},
	{name: "Connect", load: httpFeatures, url: "connect+http://%s" + mirrorPath + echoMethod, keys: schema, features: []feature{
		{"a constant message", constantData},
		{"templated and checked", keys(templatedData, "expect-field: [state=ok]")},
	}},
	{name: "MessagePack", load: httpFeatures, url: "http://%s" + mirrorPath, keys: "codec: msgpack", features: []feature{
		{"a constant body", constantData},
		{"templated and checked", keys(templatedData, "expect-field: [state=ok]")},
	}},
	{name: "GraphQL", load: httpFeatures, url: "graphql+http://%s" + graphQLPath, keys: graphQLQuery, features: []feature{
		{"constant variables", `data: {id: "7"}`},
		{"templated and checked", keys(`data: {id: "{{counter}}"}`, "expect-field: [data.order.state=OPEN]")},
	}},
	{name: "WebSocket", load: httpFeatures, url: "ws://%s" + socketPath, features: []feature{
		{"a constant message", constantData},
		{"templated and checked", keys(templatedData, "expect-field: [state=ok]")},
	}},
	{name: "Redis", load: load{protocol: redis, size: 5, inFlight: 64}, url: "redis://%s", features: []feature{
		{"a constant GET", "data: GET " + redisKey},
		{"fed and checked", keys(`data: "GET {{.rows.key}}"`, csvFeed, "expect-field: [$=hello]")},
	}},
}

const graphQLQuery = `query: "query($id: ID!) { order(id: $id) { id state lines { sku count } } }"`

// numbered formats each number from 0 up to count.
func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// featureFiles are those that the features name.
func featureFiles() map[string]string {
	const rows = 1000 // few, so that reading them is a small part of a run
	return map[string]string{
		"order.json": orderJSON,
		"feed.csv":   "id,text,key\n" + numbered(rows, "%d,hello,"+redisKey+"\n"),
		"feed.jsonl": numbered(rows, `{"text": "hello", "number": %d, "state": "ok"}`+"\n"),
		"access.log": numbered(rows, `192.0.2.1 - - [31/Jan/2030:12:00:00 +0000] "GET /shop/items/%d HTTP/1.1" 200 5 "-" "curl/8"`+"\n"),
	}
}
