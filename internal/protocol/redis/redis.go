// Package redis load-tests any Redis command, in RESP2, one at a time on each connection or in a pipeline.
//
// An error response is a failure, named by its prefix, and any other response is a success. Logging in and
// choosing a database are part of opening a connection. Redirections in a cluster are not followed.
package redis

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strconv"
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
		Name:        "redis",
		Title:       "Redis",
		Description: "any Redis command",
		Schemes:     spec.SchemePair("redis", spec.TCP, "6379", "6379"),
		Abilities:   spec.Login | spec.BinaryData,
		Keys:        []*keys.Key{&spec.Pipeline.Key},
		Decodes:     spec.Always,
	},
	Prepare: prepare,
})

// errorPrefix is the form of the first word of an error.
var errorPrefix = regexp.MustCompile(`^[A-Z][A-Z0-9_-]{0,31}$`)

type client struct {
	setup *driver.Setup
	kinds []*kind
	depth int // how many calls a connection carries at once
	// preamble holds the commands that ready a connection.
	preamble [][][]byte
}

// kind is one of the group's calls, prepared. Its body is a command in the form of joinArguments.
type kind struct {
	*driver.Template
	command []byte // as sent; nil if it is templated
}

func prepare(_ context.Context, setup *driver.Setup) (_ protocol.Client, err error) {
	c := &client{setup: setup, depth: spec.PipelineDepth(setup.Keys)}
	if c.depth > 1 && setup.PerUser() {
		return nil, spec.Errorf("pipeline has no effect here, as each virtual user has its own connection: give connections, to share them")
	}
	if c.kinds, err = driver.PrepareEach(setup, c.newKind); err != nil {
		return nil, err
	}
	login, err := socket.GroupLogin(setup)
	if err != nil {
		return nil, err
	}
	if err := socket.Same(setup, "database", func(call *spec.Call) any { return call.Path }); err != nil {
		return nil, err
	}
	user, password := []byte(login.User), []byte(login.Password)
	if len(user) > 0 && login.HasPassword { // a user with nopass takes any, an empty one too
		c.preamble = append(c.preamble, [][]byte{[]byte("AUTH"), user, password})
	} else if alone := cmp.Or(login.Password, login.User); alone != "" { // redis-cli too takes either as a password
		c.preamble = append(c.preamble, [][]byte{[]byte("AUTH"), []byte(alone)})
	}
	if database := strings.Trim(setup.Calls[0].Path, "/"); database != "" {
		if _, err := strconv.ParseUint(database, 10, 31); err != nil {
			return nil, spec.Errorf("a Redis URL's path is the number of a database, such as /0; the command goes in the data")
		}
		c.preamble = append(c.preamble, [][]byte{[]byte("SELECT"), []byte(database)})
	}
	return c, nil
}

func (c *client) newKind(call spec.Call) (k *kind, err error) {
	call.Header = nil // there is only the URL's login
	if call.Templates == "ghz" {
		return nil, errors.New("templates: ghz's escape nothing, so a value would not stay one argument of a Redis command")
	}
	err = socket.Expect(&call, func(status string) string {
		if errorPrefix.MatchString(status) {
			return ""
		}
		return "; give OK, or the first word of an error, such as WRONGTYPE"
	})
	if err != nil {
		return nil, err
	}
	templated := call.Templates != "off"
	arguments, err := splitCommand(call.Data, templated)
	if err != nil {
		return nil, err
	}
	call.Data, k = joinArguments(arguments, templated), &kind{}
	if k.Template, err = c.setup.Compile(&call, driver.Shape{Path: "/", Body: payload.Form}); err != nil {
		return nil, err
	}
	_, joined, err := k.Preview()
	if err != nil {
		return nil, err
	}
	command, err := c.newEncoder().append(nil, joined)
	if _, constant := k.Body.Constant(); constant {
		k.command = command
	}
	return k, err
}

func (c *client) Traits() protocol.Traits {
	return c.setup.Traits("Redis")
}

func (c *client) NewWorker() protocol.Worker {
	return &worker{
		client: c, shared: socket.Worker{Builders: driver.NewBuilders(c.kinds)}, encoder: c.newEncoder(), prefixes: map[string]bool{},
	}
}

func (c *client) newEncoder() *encoder { return &encoder{pipelined: c.depth > 1} }
