package scenario

import (
	"errors"
	"strings"
)

// scheme is what a URL's scheme implies.
type scheme struct {
	secure bool
	port   string // the default; empty where there is none
	// methods is true where a path names a method, so a call's path is whole by itself.
	methods bool
}

var schemes = map[string]scheme{
	"grpc": {port: "80", methods: true}, "grpcs": {port: "443", methods: true, secure: true},
	"http": {port: "80"}, "https": {port: "443", secure: true},
	"grpc-web+http": {port: "80"}, "grpc-web+https": {port: "443", secure: true},
	"connect+http": {port: "80"}, "connect+https": {port: "443", secure: true},
	"graphql+http": {port: "80"}, "graphql+https": {port: "443", secure: true},
	"thrift": {port: "9090"}, "thrifts": {port: "9090", secure: true},
	"thrift+http": {port: "80"}, "thrift+https": {port: "443", secure: true},
	"netrpc": {}, "netrpcs": {secure: true},
	"netrpc+http": {port: "80"}, "netrpc+https": {port: "443", secure: true},
	"ws": {port: "80"}, "wss": {port: "443", secure: true},
	"webtransport": {port: "443", secure: true},
	"mqtt":         {port: "1883"}, "mqtts": {port: "8883", secure: true},
	"redis": {port: "6379"}, "rediss": {port: "6379", secure: true},
}

// Dialect holds the keys of a call that only some protocols have.
type Dialect struct {
	// Codec is in lower case. Each protocol says which it has.
	Codec string
	// Streams says who streams, where no schema does: "server", "client" or "both".
	Streams string

	Query, Operation string
	Persisted        bool

	ArgType, ReplyType string

	QoS int
	// Responder says that an MQTT call is a request, which another client answers.
	Responder bool
}

// Thrift says how to speak to a Thrift server.
type Thrift struct {
	// File is an IDL file, or the compiler's JSON dump of one. A stack gives the Dump itself.
	File string
	Dump []byte

	Framing     string // "framed", "buffered", or empty if not given
	Multiplexed bool
}

// TopicProtocol is the topic of the keys that only some protocols have.
const TopicProtocol = "Other protocols"

var protocolCallKeys = topic(TopicProtocol, CallScope, []Key{
	{Name: "codec", Arg: "NAME", Help: "how messages are encoded: msgpack for HTTP; proto, json or text for gRPC-Web and Connect; binary, compact or json for Thrift; a content subtype for gRPC",
		set: to(lowerWord, func(o *options) *string { return &o.Codec })},
	{Name: "streams", Arg: "WHO", Help: "who streams on a gRPC method that has no schema: server, client or both (neither)",
		set: to(oneOf("server", "client", "both"), func(o *options) *string { return &o.Streams })},
	{Name: "query", Arg: "TEXT", family: "query", Help: "a GraphQL document; the data is its variables",
		set: to(word, func(o *options) *string { return &o.Query })},
	{Name: "query-file", Arg: "FILE", family: "query", set: setQueryFile, Help: "the same from a file"},
	{Name: "operation", Arg: "NAME", Help: "which of the document's operations to run",
		set: to(word, func(o *options) *string { return &o.Operation })},
	{Name: "persisted", Help: "send the GraphQL document's hash, and its text only when the server asks",
		set: to(boolean, func(o *options) *bool { return &o.Persisted })},
	{Name: "arg-type", Arg: "TYPE", Help: "net/rpc's argument as a Go type, such as 'struct{ID int64}'",
		set: to(word, func(o *options) *string { return &o.ArgType })},
	{Name: "reply-type", Arg: "TYPE", Help: "the same for its reply, to show or check it",
		set: to(word, func(o *options) *string { return &o.ReplyType })},
	{Name: "qos", Arg: "N", Help: "MQTT's quality of service: 0, 1 or 2 (0)",
		set: to(integer(0, 2), func(o *options) *int { return &o.QoS })},
	{Name: "responder", Help: "an MQTT call is a request, and ends with the reply on its response topic",
		set: to(boolean, func(o *options) *bool { return &o.Responder })},
})

var framings = []string{"framed", "buffered"}

var protocolGroupKeys = topic(TopicProtocol, GroupScope, []Key{
	{Name: "thrift", Arg: "FILE", Help: "a Thrift IDL file, which needs the thrift compiler, or that compiler's JSON dump",
		set: to(path, func(o *options) *string { return &o.Thrift.File })},
	{Name: "framing", Arg: "KIND", Help: "Thrift's transport over TCP: framed or buffered (framed)",
		set: to(oneOf(framings...), func(o *options) *string { return &o.Thrift.Framing })},
	{Name: "multiplexed", Help: "the Thrift server has several services on one port",
		set: to(boolean, func(o *options) *bool { return &o.Thrift.Multiplexed })},
})

func lowerWord(r *reader, v Value) (string, error) {
	text, err := word(r, v)
	return strings.ToLower(text), err
}

func setQueryFile(o *options, v Value) error {
	name, err := path(o.reader, v)
	if err != nil {
		return err
	}
	text, err := o.files.text(name)
	if o.Query = strings.TrimSpace(string(text)); err == nil && o.Query == "" {
		err = errors.New("the file is empty")
	}
	return err
}
