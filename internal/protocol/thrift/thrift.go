// Package thrift load-tests Apache Thrift, over TCP or HTTP, with that project's protocols as the codec.
//
// A call succeeds if a whole response bears its name and sequence id, and holds no exception. Every
// response is walked to its end, but becomes JSON only if a check needs it. Constant arguments are
// encoded once. As with Thrift's own clients, a TCP connection carries one call at a time.
package thrift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/base/spell"
	"rpclab/internal/keys"
	"rpclab/internal/payload"
	"rpclab/internal/payload/thriftschema"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
)

// Driver is the protocol.
var Driver = driver.Register(driver.Driver{
	Protocol: &spec.Protocol{
		Name:        "thrift",
		Title:       "Thrift",
		Description: "Thrift, in binary, compact or JSON, over TCP or HTTP",
		Schemes: slices.Concat(
			spec.SchemePair("thrift", spec.TCP, "9090", "9090"),
			spec.SchemePair("thrift+http", spec.AnyHTTP, "80", "443"),
		),
		Abilities: spec.Codecs,
		Keys:      []*keys.Key{&idlKey.Key, &spec.ImportPaths.Key, &framingKey.Key, &multiplexedKey.Key},
		Decodes:   spec.Always,
	},
	Prepare:  prepare,
	Describe: describe,
})

var (
	idlKey = keys.Declare(keys.Path, keys.Key{
		Name: "thrift", Scope: keys.GroupScope, Traits: keys.OwnServer, File: &keys.File{Pack: pack, Extension: ".dump"},
		Help: "a Thrift IDL file, which needs the thrift compiler, or that compiler's JSON dump",
	})
	framingKey = keys.Declare(keys.OneOf("framed", "buffered"), keys.Key{
		Name: "framing", Scope: keys.GroupScope, Traits: keys.OwnServer, Unset: "framed",
		Help:  "Thrift's transport over TCP: framed or buffered",
		Needs: []keys.Need{keys.NewNeed("Thrift over TCP, as HTTP frames a message itself", overTCP)},
	})
	multiplexedKey = keys.Declare(keys.Boolean, keys.Key{
		Name: "multiplexed", Scope: keys.GroupScope, Traits: keys.OwnServer,
		Help: "the Thrift server has several services on one port",
	})
)

func pack(ctx context.Context, names []string, with keys.Values) ([]byte, error) {
	schema, err := thriftschema.Load(ctx, names[0], spec.ImportPaths.In(with))
	if err != nil {
		return nil, err
	}
	return schema.Export()
}

// client is a group's calls, prepared for either transport.
type client struct {
	setup *driver.Setup
	codec *codec
	kinds []*kind
}

// kind is one of the group's calls, prepared.
type kind struct {
	call   *spec.Call
	shape  driver.Shape
	method *thriftschema.Method
	// name is the method as a request gives it.
	name string
	// statuses are all that a response can have, and accepted holds the outcome of each that is a success.
	statuses []string
	accepted map[string]*protocol.Outcome

	// Over TCP. tail is what follows a request's head, or nil if the data is templated.
	template *driver.Template
	tail     []byte
}

func overTCP(s spec.Site) bool { return !overHTTP(s.Group) }

func overHTTP(group *spec.Group) bool { return group.Transport() == spec.AnyHTTP }

func prepare(ctx context.Context, setup *driver.Setup) (protocol.Client, error) {
	schema, err := loadSchema(ctx, setup)
	if err != nil {
		return nil, err
	}
	c := &client{setup: setup}
	for i := range setup.Calls {
		if err := c.add(schema, &setup.Calls[i]); err != nil {
			return nil, driver.Fault(&setup.Calls[i], err)
		}
	}
	if overHTTP(setup.Group) {
		return c.prepareHTTP(ctx)
	}
	return c.prepareTCP()
}

func loadSchema(ctx context.Context, setup *driver.Setup) (schema *thriftschema.Schema, err error) {
	switch {
	case idlKey.Given(setup.Keys):
		schema, err = thriftschema.Load(ctx, idlKey.In(setup.Keys), spec.ImportPaths.In(setup.Keys))
	case setup.Bundled.Thrift != nil:
		schema, err = thriftschema.FromDump(setup.Bundled.Thrift)
	default:
		err = errors.New("a Thrift server cannot be asked for its schema: give --thrift FILE")
	}
	if err != nil {
		return nil, &spec.Error{Err: err}
	}
	return schema, nil
}

func (c *client) add(schema *thriftschema.Schema, call *spec.Call) error {
	at, err := findRoute(schema, c.setup, call.Path)
	switch {
	case err != nil:
		return err
	case at.method == nil:
		return errors.New("the URL must end in /Service/method; `rpclab call` lists the methods if it names none")
	case overHTTP(c.setup.Group) && cmp.Or(call.Method, "POST") != "POST":
		return errors.New("method: Thrift over HTTP is always a POST")
	case at.method.Oneway:
		return fmt.Errorf("%s is oneway: with no response, a call can be neither timed nor known to have succeeded", at.method.Name)
	}
	codec, err := findCodec(spec.Codec.In(call.Keys))
	if err != nil {
		return err
	}
	c.codec = cmp.Or(c.codec, codec)
	if codec != c.codec {
		return errors.New("codec: calls that share connections must share a codec")
	}
	k := &kind{call: call, method: at.method, name: at.method.Name}
	if multiplexedKey.In(c.setup.Keys) {
		k.name = at.service.Name + ":" + k.name
	}
	k.shape = driver.Shape{
		Path: cmp.Or(at.path, "/") + at.query, Body: payload.JSON,
		Ghz: payload.GhzCall{
			FullyQualifiedName: at.service.Name + "." + at.method.Name, MethodName: at.method.Name, ServiceName: at.service.Name,
		},
	}
	c.kinds = append(c.kinds, k)
	return k.expect(call.ExpectStatus)
}

func (k *kind) expect(statuses []string) error {
	if len(statuses) == 0 {
		statuses = []string{statusOK}
	}
	k.statuses = slices.Concat([]string{statusOK}, k.method.Exceptions(), applicationStatuses)
	k.accepted = map[string]*protocol.Outcome{}
	for _, status := range statuses {
		if !slices.Contains(k.statuses, status) {
			return fmt.Errorf("expect-status: %s cannot end as %.100q%s", k.method.Name, status, spell.Hint(status, k.statuses))
		}
		k.accepted[status] = &protocol.Outcome{Status: status}
	}
	return nil
}

// route is what a URL's path names.
type route struct {
	// path and query are HTTP's. The path has no final slash, and the query begins with its "?".
	path, query string
	service     *thriftschema.Service // nil if it names none
	method      *thriftschema.Method  // likewise
}

// findRoute reads /http/path/Service/method?query, of which any part may be missing.
func findRoute(schema *thriftschema.Schema, setup *driver.Setup, path string) (at route, err error) {
	if i := strings.IndexByte(path, '?'); i >= 0 {
		path, at.query = path[:i], path[i:]
	}
	path = strings.TrimSuffix(path, "/")
	parent, last := cutLast(path)
	above, before := cutLast(parent)
	service, unknown := schema.Service(before)
	lastService, lastUnknown := schema.Service(last)
	switch {
	case unknown == nil:
		at.path, at.service = above, service
		at.method, err = service.Method(last)
	case lastUnknown == nil:
		at.path, at.service = parent, lastService
	case before != "":
		err = unknown
	case last != "" && !overHTTP(setup.Group):
		err = fmt.Errorf("the URL must end in /Service/method, and %w", lastUnknown)
	default:
		at.path = path
	}
	if err == nil && at.path+at.query != "" && !overHTTP(setup.Group) {
		err = fmt.Errorf("a %s:// URL has only /Service/method; for an HTTP path, use thrift+http://", setup.Scheme)
	}
	return at, err
}

func cutLast(path string) (parent, last string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], path[i+1:]
}

// describe lists the schema's methods, each with sample data, if the URL names none.
func describe(ctx context.Context, setup *driver.Setup) (string, error) {
	schema, err := loadSchema(ctx, setup)
	if err != nil {
		return "", err
	}
	at, err := findRoute(schema, setup, setup.Calls[0].Path)
	if err != nil {
		return "", driver.Fault(&setup.Calls[0], err)
	}
	if at.method != nil {
		return "", nil
	}
	var entries []string
	for _, service := range schema.Services {
		if at.service != nil && at.service != service {
			continue
		}
		for _, method := range service.Methods {
			ending := "returns " + method.Returns()
			if method.Oneway {
				ending = "oneway, so it cannot be measured"
			} else if thrown := method.Exceptions(); thrown != nil {
				ending += ", throws " + strings.Join(thrown, ", ")
			}
			entries = append(entries, fmt.Sprintf("%s://%s%s/%s/%s\n  %s\n  %s\n",
				setup.Scheme, setup.Authority, at.path, service.Name, method.Name, ending, method.Sample()))
		}
	}
	return strings.Join(entries, "\n"), nil
}
