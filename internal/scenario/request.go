package scenario

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"mime"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"rpclab/internal/base/lazy"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

var requestKeys = topic(topicRequest, keys.CallScope, keys.Sending, keys.Shapes, keys.Table{
	{Name: "data", Short: "d", Family: "data", Traits: keys.Defines | keys.OwnServer | keys.Bulky, Store: keys.Masked,
		Help: "the request's body; JSON for gRPC",
		Type: endsIn(by(keys.Form{Arg: "TEXT", Schema: keys.Schema{}}, setData), &aCall.Data)},
	{Name: "data-file", Short: "D", Family: "data", Traits: keys.Defines | keys.OwnServer, Type: by(dataPath.Form, setDataFile),
		Help: "the same from a file, or from standard input with -"},
	{Name: "binary-file", Family: "data", Traits: keys.Defines | keys.OwnServer, Needs: needs(spec.Requires(spec.BinaryData)),
		Help: "a body, or an encoded gRPC message, to send unchanged",
		Type: endsIn(by(dataPath.Form, setBinaryFile), &aCall.Binary)},
	{Name: "form", Family: "data", Traits: keys.Defines | keys.OwnServer, Type: by(urlencodedForm, setForm(urlencodedType)),
		Help: "a field of a URL-encoded body, as an HTML form sends it"},
	{Name: "multipart", Family: "data", Traits: keys.Defines | keys.OwnServer, Type: by(multipartForm, setForm(multipartType)),
		Help: "a field or a file of a multipart/form-data body"},
	{Name: "header", Short: "H", Arg: "'K: V'", Traits: keys.Merges, Needs: needs(spec.Requires(spec.Headers)),
		Help: "a header or gRPC metadata; it reaches reflection too",
		Type: endsIn(by(spec.HeaderList.Form, setHeader), &aCall.Header)},
	{Name: "method", Short: "X", Arg: "M", Traits: keys.Defines | keys.OwnServer, Needs: needs(httpRequests),
		Help: "the HTTP method", Unset: "GET, or POST with a body",
		Type: in(method, &aCall.Method)},
	{Name: "timeout", Short: "t", Help: "a call's deadline, from its due time (2m for a model's completion)", Default: "10s",
		Type: in(keys.Duration, &aCall.Timeout)},
	{Name: "cancel-after", Commands: notSearching | keys.Call, Needs: needs(someCalls),
		Help: "give each call up on purpose after this long, to see how soon the server stops",
		Type: in(keys.Duration, &aCall.CancelAfter)},
	{Name: "gzip", Needs: needs(spec.Requires(spec.Gzip)), Help: "compress requests, and accept compressed responses",
		Type: in(keys.Boolean, &aCall.Gzip)},
	{Name: "accept-compressed", Needs: needs(ownRequests), Help: "accept compressed responses, and send requests as they are",
		Type: in(keys.Boolean, &aCall.AcceptCompressed)},
	{Name: "cookies", Needs: needs(aJar), Help: "--cookies=false keeps none in a flow, a chain or a redirect",
		Type: in(negated, &aCall.NoCookies)},
	{Name: "follow-redirects", Needs: needs(httpRequests), Help: "follow up to ten redirects; the call's latency covers them all",
		Type: in(keys.Boolean, &aCall.FollowRedirects)},
	traceKey,
	traceSampleKey,
	{Name: "templates", Help: "how {{...}} is read: rpclab, ghz or off", Default: "rpclab",
		Type: in(dialect(), &aCall.Templates)},
	{Name: "path", Commands: keys.FileOnly, Store: keys.StoreURL, Help: "an HTTP path, after the URL's own, or /pkg.Service/Method",
		Type: endsIn(by(callPath.Form, setPath), &aCall.Path)},
	{Name: "weight", Commands: keys.FileOnly, Traits: keys.CallOnly,
		Help: "the call's share of its group's load", Unset: "1, or 0 if it follows another",
		Type: in(weight, &aCall.Weight)},
	{Name: "then", Commands: keys.FileOnly, Traits: keys.CallOnly, Help: "calls that follow a success of this one, in order",
		Type: to(keys.CommaList(keys.Word), func(o *options) *[]string { return &o.request.then })},
	{Name: "save", Commands: keys.FileOnly, Traits: keys.CallOnly | keys.Public,
		Help: "names for values in the response, which the calls that follow can use",
		Type: in(savedValues, &aCall.Save)},
	{Name: "save-header", Commands: keys.FileOnly, Traits: keys.CallOnly | keys.Public, Needs: needs(strictly(ownRequests)),
		Help: "the same for the values of its headers, or of gRPC's metadata and trailers",
		Type: in(savedHeaders, &aCall.SaveHeader)},
	{Name: "save-match", Commands: keys.FileOnly, Traits: keys.CallOnly | keys.Public,
		Help: "the same for what the one group of a regular expression finds in it",
		Type: in(savedValues, &aCall.SaveMatch)},
	feedsKey,
})

var streamKeys = topic("Streams", keys.CallScope, keys.Sending, keys.Shapes, keys.Table{
	{Name: "messages", Needs: needs(spec.Requires(spec.ServerStreams)),
		Help: "messages to send on a stream (its data, once), or to receive where only the server streams",
		Type: in(messageCount, &aCall.Messages)},
	{Name: "message-rate", Needs: needs(spec.Requires(spec.ServerStreams)),
		Help: "messages sent a second on each stream", Unset: "as fast as flow control allows",
		Type: in(rate, &aCall.MessageRate)},
	{Name: "hold", Commands: notSearching | keys.Call, Needs: needs(spec.Requires(spec.ServerStreams)),
		Help: "keep each stream open this long, then end it: a success if the server is alive",
		Type: in(keys.Duration, &aCall.Hold)},
	{Name: "max-unanswered", Needs: needs(aStream),
		Help: "on a stream that echoes, send no more while this many messages await their responses",
		Type: in(keys.Integer(0, maxInFlight), &aCall.MaxUnanswered)},
})

// requestOptions are the keys that finishConnection and chain apply to a call.
type requestOptions struct {
	url, authority, path string
	// shownURL and shownPath have their ${env.NAME} left in.
	shownURL, shownPath string
	then                []string
	// template is what the data is if templates are on, where it was written as YAML.
	template []byte
	form     *form
	// givesData is true if the user's own data stands in for a stack's.
	givesData bool
}

var (
	ownRequests = need("HTTP or gRPC", func(o *options) bool { return o.group.MakesRequests() })
	aJar        = need("a flow, a chain or follow-redirects, as a call by itself keeps no cookies", func(o *options) bool {
		return o.flow.given() || o.request.then != nil || o.call.FollowRedirects
	}, "follow-redirects")
)

func strictly(n keys.Need) keys.Need {
	n.Strict = true
	return n
}

var dataPath = orDash(keys.Path)

func dialect() keys.Parser[string] {
	p := keys.OneOf("rpclab", "ghz", "off")
	p.Schema = keys.AnyOf(p.Schema, keys.Schema{"const": false}) // as YAML 1.1 reads off
	return p
}

var weight = keys.ScalarAs(keys.Numeric, func(text string) (float64, error) {
	return keys.ParseNumber(strings.TrimSpace(strings.TrimSuffix(text, "%")), true, 1e9)
})

var messageCount = keys.NewParser(keys.Numeric, func(r keys.Reader, v keys.Value) (int, error) {
	n, err := keys.Integer(1, math.MaxInt32).Read(r, v)
	if _, notZero := keys.Integer(0, 0).Read(r, v); notZero == nil {
		return 0, fmt.Errorf("%w; for a gRPC stream of no messages, give -d '[]'", err)
	}
	return n, err
})

// assignments are maps, or texts of NAME=VALUE.
var assignments = keys.Pairs("=", keys.Strict)

// mapped returns assignments as a map, under the names that name gives them.
func mapped(name func(string) (string, error)) keys.Parser[map[string]string] {
	return keys.Then(assignments, func(_ keys.Reader, given []keys.Pair) (map[string]string, error) {
		all := map[string]string{}
		for _, p := range given {
			name, err := name(p.Name)
			if err != nil {
				return nil, keys.At(p.Where, err)
			}
			all[name] = p.Value
		}
		return all, nil
	})
}

var savedValues = mapped(func(name string) (string, error) { return name, nil })

var savedHeaders = keys.Then(savedValues, func(_ keys.Reader, headers map[string]string) (map[string]string, error) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if !httpguts.ValidHeaderFieldName(headers[name]) {
			return nil, fmt.Errorf("%.60q needs the name of a header, such as Location", name)
		}
	}
	return headers, nil
})

// checkSavedNames refuses a name that two of a call's keys save.
func (o *options) checkSavedNames() error {
	names := o.call.SavedNames()
	for i := 1; i < len(names); i++ {
		if names[i] == names[i-1] {
			return o.saveKey().Faultf("another key saves %.60q too", names[i])
		}
	}
	return nil
}

// An action within one JSON string: it has no quote but escaped ones.
var escapedAction = lazy.Regexp(`\{\{(?:[^"\\]|\\.)*?\}\}`)

// asTemplate undoes JSON's escaping inside actions, such as {{file "token.txt"}}.
func asTemplate(data []byte) []byte {
	return escapedAction().ReplaceAllFunc(data, func(found []byte) []byte {
		var plain string
		_ = json.Unmarshal([]byte(`"`+string(found)+`"`), &plain) // AppendJSON wrote it
		return []byte(plain)
	})
}

// setData takes null for no body, so that a call can do without the one from further out.
func setData(o *options, v keys.Value) (err error) {
	o.call.Data = nil
	o.call.Binary = false
	o.request.template = nil
	o.request.form = nil
	o.request.givesData = v.Kind != keys.Null
	switch {
	case v.Kind == keys.Null:
	case v.Kind != keys.Single || v.Literal != "":
		o.call.Data, err = keys.AppendJSON(o, nil, v)
		o.request.template = asTemplate(o.call.Data)
	default:
		var text string
		text, err = keys.Text.Read(o, v)
		if name, ok := strings.CutPrefix(text, "@"); ok && v.Dir == "" {
			if _, missing := os.Stat(name); missing == nil || name == "" || name == "-" {
				return errors.New("it does not read @FILE: use -D FILE, or -D - for standard input")
			}
		}
		o.call.Data = []byte(text)
	}
	if o.request.template != nil {
		o.secrets.AddBody(string(o.request.template))
	} else {
		o.secrets.AddBody(string(o.call.Data))
	}
	return err
}

// checkJSONBody refuses an empty body that is to go as JSON, as from a variable that was not set or a program that failed.
func (o *options) checkJSONBody() error {
	if o.call.Data == nil || o.call.Binary || len(bytes.TrimSpace(o.call.Data)) > 0 {
		return nil
	}
	for _, h := range o.call.Header {
		media, _, _ := mime.ParseMediaType(h.Value)
		if h.Name == "content-type" && (media == "application/json" || strings.HasSuffix(media, "+json")) {
			given := cmp.Or(o.given["data"], o.given["data-file"])
			return given.Faultf("it is empty, and so is not the JSON that Content-Type names; to send no body, leave it out")
		}
	}
	return nil
}

func setBinaryFile(o *options, v keys.Value) error {
	return o.setBody(v, func(name string) (body, error) {
		data, err := o.read(name)
		return body{data, true}, err
	})
}

func setDataFile(o *options, v keys.Value) error { return o.setBody(v, o.body) }

func (o *options) setBody(v keys.Value, read func(name string) (body, error)) error {
	name, err := dataPath.Read(o, v)
	if err != nil {
		return err
	}
	body, err := read(name)
	o.call.Data = body.data
	o.call.Binary = body.binary
	o.request.template = nil
	o.request.form = nil
	o.request.givesData = true
	o.secrets = append(o.secrets, o.secretsIn(name, o.call.Data)...)
	return err
}

func setHeader(o *options, v keys.Value) error {
	inner, err := spec.HeaderList.Read(o, v)
	o.call.Header = spec.Overlay(o.call.Header, inner)
	return err
}

var method = keys.Scalar(func(text string) (string, error) {
	text = strings.ToUpper(text)
	if !httpguts.ValidHeaderFieldName(text) || text == "CONNECT" {
		return "", errors.New("it is not a method that can be load-tested, such as GET or PUT")
	}
	return text, nil
})
