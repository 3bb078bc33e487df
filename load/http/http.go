// Package http makes the client of an HTTP load, for [load.Run].
package http

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	protocol "rpclab/internal/protocol/http"
	"rpclab/internal/spec"
	"rpclab/load"
	"rpclab/load/internal/client"
)

// Options describe a request, and the response that is a success. Only URL is required.
type Options struct {
	// URL begins with http:// or https://. A user and a password in it are sent as basic authorization.
	URL string
	// Method is GET by default, or POST with a Body.
	Method string
	Header map[string]string
	Body   string
	// Literal sends the path, the headers and the body as they are. Without it they are templates, such as /items/{{counter}}.
	Literal bool
	// Version is "1.1", which is the default, "2" or "3". On http:// "2" is h2c.
	Version         string
	FollowRedirects bool

	// ExpectStatus lists the statuses that are a success, such as "404" or "2xx", in place of 2xx.
	ExpectStatus []string
	// ExpectText lists texts that a response must hold.
	ExpectText []string
	// ExpectField lists fields that a JSON response must have, each as PATH or PATH=VALUE.
	ExpectField []string
}

// New returns a client. Run reports any fault in the options.
func New(o Options) load.Client {
	return &client.Client{Driver: &protocol.Driver, URL: o.URL, Header: o.Header, Data: o.Body, Literal: o.Literal, Finish: o.finish}
}

func (o Options) finish(g *spec.Group, call *spec.Call) error {
	call.Method = strings.ToUpper(o.Method)
	if o.Method != "" && !httpguts.ValidHeaderFieldName(o.Method) || call.Method == "CONNECT" {
		return errors.New("Options.Method is not one that can be load-tested, such as GET or PUT")
	}
	if !slices.Contains([]string{"", "1.1", "2", "3"}, o.Version) {
		return fmt.Errorf("Options.Version is %q, and must be 1.1, 2 or 3", o.Version)
	}
	call.FollowRedirects = o.FollowRedirects
	call.ExpectStatus = o.ExpectStatus
	call.ExpectText = o.ExpectText
	call.ExpectField = o.ExpectField
	g.HTTP = o.Version
	return g.CheckHTTP()
}
