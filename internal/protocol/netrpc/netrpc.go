// Package netrpc load-tests servers of Go's net/rpc, with gob over TCP or after an HTTP CONNECT.
//
// Calls share a connection. gob has no schema to ask for, so the argument's type is declared, or
// inferred where the JSON leaves no doubt. A response is a success unless it carries an error, and its
// value is decoded only to be checked or shown.
package netrpc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net/rpc"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"

	"rpclab/internal/keys"
	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/socket"
	"rpclab/internal/spec"
)

// Driver is the protocol.
var Driver = driver.Register(driver.Driver{
	Protocol: &spec.Protocol{
		Name:        "netrpc",
		Title:       "net/rpc",
		Description: "Go's net/rpc, with gob over TCP or HTTP",
		Schemes: slices.Concat(
			spec.SchemePair("netrpc", spec.TCP, "", ""),
			spec.SchemePair("netrpc+http", spec.HTTPTunnel, "80", "443"),
		),
		Abilities: spec.Multiplexing,
		Keys:      []*keys.Key{&argTypeKey.Key, &replyTypeKey.Key},
		Decodes:   spec.Always,
	},
	Prepare: prepare,
})

var (
	argTypeKey = keys.Declare(keys.Word, keys.Key{
		Name: "arg-type", Arg: "TYPE", Scope: keys.CallScope, Traits: keys.Defines | keys.OwnServer,
		Help: "net/rpc's argument as a Go type, such as 'struct{ID int64}'",
	})
	replyTypeKey = keys.Declare(keys.Word, keys.Key{
		Name: "reply-type", Arg: "TYPE", Scope: keys.CallScope, Traits: keys.Defines | keys.OwnServer,
		Help: "the same for its response, to show or check it",
	})
)

// statusError is that of a response with an error.
const statusError = "ERROR"

type client struct {
	setup   *driver.Setup
	kinds   []*kind
	connect *driver.Template // nil over plain TCP
	decodes bool             // some call's response is checked or shown
}

// kind is one of the group's calls, prepared.
type kind struct {
	*driver.Template
	method            string
	argType, response reflect.Type // response is nil unless it is decoded
	// For constant data: the argument, and its message on a connection that knows its type.
	argument reflect.Value
	encoded  []byte
}

func overHTTP(setup *driver.Setup) bool { return setup.Transport() == spec.HTTPTunnel }

func prepare(_ context.Context, setup *driver.Setup) (_ protocol.Client, err error) {
	c := &client{setup: setup}
	c.kinds, err = driver.PrepareEach(setup, c.newKind)
	if err == nil && overHTTP(setup) {
		c.connect, err = socket.CompileHandshake(setup, func(call *spec.Call) string {
			before, _ := path.Split(call.Path)
			return cmp.Or(strings.TrimSuffix(before, "/"), rpc.DefaultRPCPath)
		})
	}
	return c, err
}

func (c *client) newKind(call spec.Call) (k *kind, err error) {
	err = socket.Expect(&call, func(status string) string {
		if status == statusError {
			return ""
		}
		return "; give OK or ERROR"
	})
	if err != nil {
		return nil, err
	}
	k, call.Header = &kind{}, nil
	if k.method, err = c.methodOf(call.Path); err != nil {
		return nil, err
	}
	if k.Template, err = c.setup.Compile(&call, driver.Shape{Path: "/", Body: payload.JSON}); err != nil {
		return nil, err
	}
	if err := k.prepareArgument(); err != nil {
		return nil, err
	}
	return k, c.prepareResponse(k)
}

func (c *client) methodOf(urlPath string) (string, error) {
	before, last := path.Split(urlPath)
	method, err := url.PathUnescape(last)
	switch {
	case err != nil, strings.ContainsAny(method, "{}?"), !strings.Contains(strings.Trim(method, "."), "."):
		return "", errors.New("the URL must end with a method, as in /Arith.Multiply")
	case !overHTTP(c.setup): // a registered name may hold slashes
		return url.PathUnescape(before[1:] + last)
	}
	return method, nil
}

func (k *kind) prepareArgument() error {
	_, data, err := k.Preview()
	if err != nil {
		return err
	}
	if err := validJSON(data); err != nil && !k.Body.UsesSaved() {
		return err
	}
	switch {
	case argTypeKey.Given(k.Keys):
		if k.argType, err = parseType(argTypeKey.In(k.Keys)); err != nil {
			return fmt.Errorf("arg-type: %w", err)
		}
	case k.Body.UsesSaved():
		return errors.New("a saved value has no type until it comes: declare arg-type")
	default:
		if k.argType, err = inferType(data); err != nil {
			return fmt.Errorf("%w: declare arg-type, such as 'struct{ID int64; Tags []string}'", err)
		}
	}
	if k.Body.UsesSaved() {
		return nil
	}
	argument, err := decodeJSON(data, k.argType)
	if _, constant := k.Body.Constant(); err != nil || !constant {
		return err
	}
	// Type ids hold for the whole process, so what follows the definitions suits any connection.
	var out bytes.Buffer
	encoder := gob.NewEncoder(&out)
	if err := encoder.EncodeValue(argument); err != nil {
		return err
	}
	out.Reset()
	err = encoder.EncodeValue(argument)
	k.argument, k.encoded = argument, out.Bytes()
	return err
}

func (c *client) prepareResponse(k *kind) error {
	if !replyTypeKey.Given(k.Keys) {
		if k.Checks != nil {
			return errors.New("to check a response or save from it, declare reply-type, such as 'struct{Total int64}'")
		}
		return nil
	}
	response, err := parseType(replyTypeKey.In(k.Keys))
	if err != nil {
		return fmt.Errorf("reply-type: %w", err)
	}
	if k.NeedsResponse() {
		k.response, c.decodes = response, true
	}
	return nil
}

func (c *client) Traits() protocol.Traits {
	if c.connect != nil {
		return c.setup.Traits("net/rpc on HTTP")
	}
	return c.setup.Traits("net/rpc")
}

func (c *client) NewWorker() protocol.Worker {
	w := &worker{client: c, shared: socket.Worker{Builders: driver.NewBuilders(c.kinds)}}
	for _, k := range c.kinds {
		w.arguments = append(w.arguments, argument{typ: k.argType})
	}
	if c.connect != nil {
		w.handshakeBuilder = c.connect.NewBuilder()
	}
	return w
}
