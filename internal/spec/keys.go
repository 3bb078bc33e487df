package spec

import (
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"

	"rpclab/internal/keys"
)

// Site is the call on which a key's need is judged.
type Site struct {
	Group *Group
	Call  *Call
}

// Requires returns the need of a key that is refused for any call whose protocol lacks an ability.
func Requires(ability Ability) keys.Need {
	need := keys.NewNeed("a protocol that has it", func(s Site) bool { return s.Group.Can(ability) })
	need.Strict = true
	return need
}

// Codec is a key of each protocol that has Codecs. Its value is in lower case.
var Codec = keys.Declare(lowerWord, keys.Key{
	Name: "codec", Scope: keys.CallScope, Traits: keys.OwnServer, Needs: []keys.Need{Requires(Codecs)},
	Help: "how messages are encoded: msgpack for HTTP; proto, json or text for gRPC-Web and Connect; " +
		"binary, compact or json for Thrift; a content subtype for gRPC",
})

var lowerWord = keys.Then(keys.Word, func(_ keys.Reader, word string) (string, error) { return strings.ToLower(word), nil })

// Streams is a key of each protocol that has ClientStreams, or calls without a schema.
var Streams = keys.Declare(keys.OneOf("server", "client", "both"), keys.Key{
	Name: "streams", Arg: "WHO", Scope: keys.CallScope, Traits: keys.OwnServer,
	Help: "who streams on a gRPC method that has no schema: server, client or both (neither); " +
		"on a two-way stream, client says that no responses are owed",
})

// The need reads the key, so it cannot stand in the key's initializer.
func init() {
	const what = "gRPC in another codec, without a schema; or, as client, a stream on which both sides can send"
	Streams.Needs = []keys.Need{keys.NewNeed(what, func(s Site) bool {
		schemaless := s.Group.Protocol.Schemaless
		return schemaless != nil && schemaless(s) || s.Call.OneWay() && s.Group.Can(ClientStreams)
	}, "schema", "codec")}
}

// Pipeline is a key of each protocol whose connection can carry several calls, which the server answers in order.
// A Default would enter the fingerprint of every scenario, and so keep earlier results from being resumed.
var Pipeline = keys.Declare(keys.Integer(1, 1_000_000), keys.Key{
	Name: "pipeline", Short: "P", Scope: keys.GroupScope, Commands: keys.Loading, Traits: keys.OwnServer, Unset: "1",
	Help: "the most Redis commands in flight on one connection",
})

// PipelineDepth returns the most calls in flight on such a connection.
func PipelineDepth(values keys.Values) int { return max(Pipeline.In(values), 1) }

// TopicSchema is the topic of the keys that say where a schema comes from.
const TopicSchema = "gRPC schema"

// ImportPaths is a key of each protocol that compiles a schema.
var ImportPaths = keys.Declare(keys.CommaList(keys.Path), keys.Key{
	Name: "import-path", Short: "I", Arg: "DIR", Topic: TopicSchema, Scope: keys.GroupScope, File: &keys.File{Folder: true},
	Help:  "a root for its imports",
	Needs: []keys.Need{keys.NewNeed("a proto or a thrift file", compilesSchema, "schema")},
})

func compilesSchema(s Site) bool {
	for _, given := range s.Group.Keys {
		if file := given.Key.File; file != nil && file.Pack != nil {
			return true
		}
	}
	return false
}

// HeaderList parses header fields, and notes the credentials among them.
var HeaderList = func() keys.Parser[[]Header] {
	parser := keys.Then(keys.Pairs(":", keys.Strict), toHeaders)
	parser.Arg = "'K: V'"
	parser.Store = keys.StoreHeaders
	return parser
}()

func toHeaders(r keys.Reader, pairs []keys.Pair) (headers []Header, _ error) {
	for i, pair := range pairs {
		h := Header{Name: strings.ToLower(pair.Name), Value: strings.TrimSpace(pair.Value), Spelling: pair.Name}
		if !httpguts.ValidHeaderFieldName(h.Name) {
			return nil, keys.At(pair.Where, fmt.Errorf("item %d does not begin with a header's name and a colon", i+1))
		}
		if !httpguts.ValidHeaderFieldValue(h.Value) {
			return nil, keys.At(pair.Where, fmt.Errorf("the value of %s holds a line break or another control character", h.Name))
		}
		r.Secrets().AddHeader(h.Name, h.Value)
		headers = append(headers, h)
	}
	return headers, nil
}
