package scenario

import (
	"errors"
	"strings"
)

// TopicProtocol is the topic of the keys that only some protocols have.
const TopicProtocol = "Other protocols"

var protocolCallKeys = topic(TopicProtocol, CallScope, []Key{
	{Name: "codec", Arg: "NAME", Help: "how messages are encoded: msgpack for HTTP; proto, json or text for gRPC-Web and Connect; binary, compact or json for Thrift; a content subtype for gRPC",
		set: to(lowerWord, func(o *options) *string { return &o.Codec })},
	{Name: "streams", Arg: "WHO", needs: needs(unsaidFlow),
		Help: "who streams on a gRPC method that has no schema: server, client or both (neither); on a two-way stream, client says that no responses are owed",
		set:  to(oneOf("server", "client", "both"), func(o *options) *string { return &o.Streams })},
	{Name: "query", Arg: "TEXT", family: "query", needs: needs(isGraphQL), defines: true, store: storeMask, Help: "a GraphQL document; the data is its variables",
		set: to(word, func(o *options) *string { return &o.Query })},
	{Name: "query-file", Arg: "FILE", family: "query", set: setQueryFile, needs: needs(isGraphQL), defines: true, Help: "the same from a file"},
	{Name: "operation", Arg: "NAME", needs: needs(isGraphQL), defines: true, Help: "which of the document's operations to run",
		set: to(word, func(o *options) *string { return &o.Operation })},
	{Name: "persisted", needs: needs(isGraphQL), Help: "send the GraphQL document's hash, and its text only when the server asks",
		set: to(boolean, func(o *options) *bool { return &o.Persisted })},
	{Name: "arg-type", Arg: "TYPE", needs: needs(isNetRPC), defines: true, Help: "net/rpc's argument as a Go type, such as 'struct{ID int64}'",
		set: to(word, func(o *options) *string { return &o.ArgType })},
	{Name: "reply-type", Arg: "TYPE", needs: needs(isNetRPC), defines: true, Help: "the same for its response, to show or check it",
		set: to(word, func(o *options) *string { return &o.ReplyType })},
	{Name: "qos", Arg: "N", needs: needs(isMQTT), Help: "MQTT's quality of service: 0, 1 or 2 (0)",
		set: to(integer(0, 2), func(o *options) *int { return &o.QoS })},
	{Name: "responder", needs: needs(isMQTT), Help: "an MQTT call is a request, and ends with the response on its response topic",
		set: to(boolean, func(o *options) *bool { return &o.Responder })},
})

var framings = []string{"framed", "buffered"}

var protocolGroupKeys = topic(TopicProtocol, GroupScope, []Key{
	{Name: "thrift", Arg: "FILE", needs: needs(isThrift),
		Help: "a Thrift IDL file, which needs the thrift compiler, or that compiler's JSON dump",
		set:  to(path, func(o *options) *string { return &o.Thrift.File })},
	{Name: "framing", Arg: "KIND", needs: needs(isThrift), Help: "Thrift's transport over TCP: framed or buffered (framed)",
		set: to(oneOf(framings...), func(o *options) *string { return &o.Thrift.Framing })},
	{Name: "multiplexed", needs: needs(isThrift), Help: "the Thrift server has several services on one port",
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
	o.Query = strings.TrimSpace(string(text))
	if err == nil && o.Query == "" {
		err = errors.New("the file is empty")
	}
	return err
}
