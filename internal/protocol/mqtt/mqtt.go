// Package mqtt load-tests an MQTT 5 broker, with paho.golang's packets as the codec.
//
// A call is a publish, and ends when its message has come back through a subscription and both
// flows of acknowledgements are done. Each connection publishes one level below the given topic,
// under its own client id, and subscribes to that alone. Correlation data says which call a message
// belongs to, so the payload is the user's own. Nothing is ever published a second time.
//
// With a responder, a call publishes to the given topic itself and names the connection's own as its
// Response Topic, so the message that ends it is the responder's response.
package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"rpclab/internal/base/action"
	"rpclab/internal/base/spell"
	"rpclab/internal/keys"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/socket"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
)

// Driver is the protocol.
var Driver = driver.Register(driver.Driver{
	Protocol: &spec.Protocol{
		Name:        "mqtt",
		Title:       "MQTT",
		Description: "MQTT 5, from publishing to receiving",
		Schemes:     spec.SchemePair("mqtt", spec.TCP, "1883", "8883"),
		Abilities:   spec.Headers | spec.BinaryData | spec.Multiplexing,
		Keys:        []*keys.Key{&qosKey.Key, &responderKey.Key},
	},
	Prepare: prepare,
})

var (
	qosKey = keys.Declare(keys.Integer(0, 2), keys.Key{
		Name: "qos", Scope: keys.CallScope, Traits: keys.OwnServer, Default: "0",
		Help: "MQTT's quality of service: 0, 1 or 2",
	})
	responderKey = keys.Declare(keys.Boolean, keys.Key{
		Name: "responder", Scope: keys.CallScope, Traits: keys.OwnServer,
		Help: "an MQTT call is a request, and ends with the response on its response topic",
	})
)

const (
	statusLost  = "lost"  // the call passed its deadline
	statusError = "ERROR" // the responder's response has the user property errorProperty
)

// errorProperty is rpclab's own convention, as MQTT has no status for a response.
const errorProperty = "error"

type client struct {
	setup     *driver.Setup
	kinds     []*kind
	login     socket.Login
	qos       byte // the highest of any call
	responder bool // whether any call has one
}

// kind is one of the group's calls, prepared.
type kind struct {
	*driver.Template
	filter    filter
	qos       byte
	responder bool
}

func prepare(_ context.Context, setup *driver.Setup) (_ protocol.Client, err error) {
	c := &client{setup: setup}
	if c.kinds, err = driver.PrepareEach(setup, c.newKind); err != nil {
		return nil, err
	}
	c.login, err = socket.GroupLogin(setup)
	return c, err
}

func (c *client) newKind(call spec.Call) (k *kind, err error) {
	if call.Login == nil && call.HasHeader("authorization") {
		return nil, errors.New("an authorization header cannot log in here: put user:password@ in the URL")
	}
	call.Header = slices.DeleteFunc(slices.Clone(call.Header), func(h spec.Header) bool { return h.Name == "authorization" })
	k = &kind{qos: byte(qosKey.In(call.Keys)), responder: responderKey.In(call.Keys)}
	err = socket.Expect(&call, func(status string) string {
		names := slices.Sorted(maps.Values(reasonNames))
		if k.responder {
			names = append(names, statusError)
		}
		if !slices.Contains(names, status) {
			return cmp.Or(spell.Suggest(status, names), "; give OK, or the name of a reason code, such as NOT_AUTHORIZED")
		}
		return ""
	})
	if err != nil {
		return nil, err
	}
	for _, h := range call.Header {
		if slices.Contains([]string{"host", "content-length", "transfer-encoding"}, h.Name) {
			return nil, fmt.Errorf("the header %s does not apply to MQTT", h.Name)
		}
	}
	c.qos = max(c.qos, k.qos)
	c.responder = c.responder || k.responder
	if k.filter, err = newFilter(call.Path, call.Templates != "off"); err != nil {
		return nil, err
	}
	shape := driver.Shape{Path: call.Path, Body: socket.BodyKind(&call), HTTP1: true, Value: propertyValue}
	if k.Template, err = c.setup.Compile(&call, shape); err != nil {
		return nil, err
	}
	_, _, err = k.Preview()
	return k, err
}

// propertyValue refuses what the codec would silently cut short.
func propertyValue(name, value string) (string, error) {
	if len(name) > math.MaxUint16 || len(value) > math.MaxUint16 {
		return "", errors.New("a header passes MQTT's limit of 65,535 bytes for a user property")
	}
	return value, nil
}

func (c *client) Traits() protocol.Traits {
	traits := c.setup.Traits("MQTT 5")
	traits.TimeoutStatus = statusLost
	return traits
}

func (c *client) NewWorker() protocol.Worker {
	return &worker{client: c, shared: socket.Worker{Builders: driver.NewBuilders(c.kinds)}}
}

// refusal returns the fault of a reason code that ends a connection.
func (c *client) refusal(what string, code byte, reason string) error {
	text := what + ": " + reasonName(code)
	if reason != "" {
		text += ": " + c.kinds[0].Quote([]byte(reason), &wire.Request{})
	}
	return protocol.NewFault(reasonName(code), text)
}

// maxTopic leaves room, within MQTT's 65,535 bytes, for the level that a connection adds.
const maxTopic = 65_000

const anyLevel = "+"

// filter is the levels of a call's topic, with a wildcard for each that is templated.
type filter []string

func newFilter(path string, templated bool) (f filter, err error) {
	if path == "/" {
		return nil, errors.New("the URL names no topic: write mqtt://host:port/TOPIC")
	}
	const mark = " " // a path has none of its own
	if templated {
		path = action.Pattern.ReplaceAllString(path, mark)
	}
	if strings.Contains(path, "?") {
		return nil, errors.New("an MQTT URL has no query: give qos as a key, and write a ? in a topic as %3F")
	}
	if f, err = levels(path); err != nil {
		return nil, err
	}
	for i, written := range strings.Split(path[1:], "/") {
		if strings.Contains(written, mark) {
			f[i] = anyLevel
		}
	}
	return f, nil
}

// levels returns the levels of the topic that a URL's path names.
func levels(path string) ([]string, error) {
	if len(path) > maxTopic {
		return nil, errors.New("the topic passes the limit of 65,000 bytes")
	}
	all := strings.Split(path[1:], "/")
	for i, written := range all {
		level, err := url.PathUnescape(written)
		switch {
		case err != nil:
			return nil, errors.New("a % in a topic is written %25")
		case strings.ContainsAny(level, "+#/"), strings.ContainsFunc(level, unicode.IsControl), !utf8.ValidString(level):
			return nil, fmt.Errorf("level %d of the topic must be text without + # / or a control character", i+1)
		}
		all[i] = level
	}
	return all, nil
}

// topic returns the topic of a rendered path, which the filter must match or its message would be lost.
func (f filter) topic(path string) (string, error) {
	given, err := levels(path)
	if err == nil && !slices.EqualFunc(f, given, func(want, got string) bool { return want == anyLevel || want == got }) {
		err = errors.New("a template may change the levels of a topic, but not their number")
	}
	return strings.Join(given, "/"), err
}
