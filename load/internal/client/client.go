// Package client turns the options of a public protocol package into the group that a generator takes.
package client

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"rpclab/internal/base/action"
	"rpclab/internal/base/remedy"
	"rpclab/internal/base/secret"
	"rpclab/internal/generate"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
)

// Client is one call to one server.
type Client struct {
	Driver *driver.Driver
	URL    string
	Header map[string]string
	Data   string
	// Literal switches templates off.
	Literal bool
	// Finish adds the options that are the protocol's own.
	Finish func(*spec.Group, *spec.Call) error
}

// wording puts the API's fields in the advice of errors and warnings.
var wording = remedy.Wording{
	remedy.Address:       "",
	remedy.CACert:        "Config.TLS.CACert",
	remedy.ClientCert:    "Config.TLS.Cert and Key",
	remedy.Connections:   "Config.Connections",
	remedy.ImportPath:    "Options.ImportPaths",
	remedy.MaxInFlight:   "Config.MaxInFlight",
	remedy.ReflectHeader: "Options.Header",
	remedy.ServerName:    "Config.TLS.ServerName",
	remedy.SkipVerify:    "Config.TLS.SkipVerify",
}

// Group returns a new group without a load, and the credentials in it.
func (c *Client) Group() (generate.Group, secret.Set, error) {
	g := generate.Group{Driver: c.Driver, Wording: wording}
	if c.URL == "" {
		return g, nil, errors.New("Options.URL is missing")
	}
	u, err := spec.Protocols{c.Driver.Protocol}.ParseURL(c.URL)
	if err != nil {
		return g, nil, fmt.Errorf("Options.URL: %w", err)
	}
	g.Connection = spec.Connection{Protocol: u.Protocol, Scheme: u.Scheme, Authority: u.Authority, Addresses: []string{u.Address}}
	call, err := c.call(u)
	if err == nil {
		err = c.Finish(&g.Group, &call)
	}
	secrets := secretsOf(&call, u)
	call.LogIn(u.Login)
	g.Calls = []spec.Call{call}
	return g, secrets, err
}

func (c *Client) call(u spec.URL) (spec.Call, error) {
	path := "/" + strings.TrimPrefix(u.Path, "/")
	call := spec.Call{Weight: 1, Templates: "rpclab", Path: action.ConvertOutside(path, spec.EscapePath)}
	if c.Literal {
		call.Templates = "off"
		call.Path = spec.EscapePath(path)
	}
	call.URL = secret.URL(u.Scheme + "://" + u.Authority + call.Path)
	if c.Data != "" {
		call.Data = []byte(c.Data)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Header)) {
		value := strings.TrimSpace(c.Header[name])
		if !httpguts.ValidHeaderFieldName(name) { // it may be a whole header, with its credential
			return call, errors.New("Options.Header has a key that is not a header's name")
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return call, fmt.Errorf("Options.Header: the value of %s holds a line break or another control character", name)
		}
		call.Header = append(call.Header, spec.Header{Name: strings.ToLower(name), Value: value, Spelling: name})
	}
	return call, nil
}

func secretsOf(call *spec.Call, u spec.URL) (secrets secret.Set) {
	secrets.AddURL(call.Path)
	secrets.AddBody(string(call.Data))
	for _, h := range call.Header {
		secrets.AddHeader(h.Name, h.Value)
	}
	if u.Login != nil {
		password, _ := u.Login.Password()
		secrets.Add(spec.BasicCredentials(u.Login))
		secrets.Add(cmp.Or(password, u.Login.Username())) // a token may stand in the user's place
	}
	return secrets.Compact()
}
