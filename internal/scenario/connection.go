package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"rpclab/internal/base/action"
	"rpclab/internal/base/lazy"
	"rpclab/internal/base/secret"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

var connectionKeys = topic("Connections", keys.GroupScope, keys.Sending, keys.Shapes, keys.Table{
	{Name: "url", Commands: keys.FileOnly, Family: "place", Store: keys.StoreURL, Type: by(keys.Word.Form, setURL),
		Help: "where the server is; its scheme picks the protocol",
		Bare: func(text string) bool { return strings.ContainsAny(text, ":$") }},
	{Name: "http", Traits: keys.OwnServer, Help: "1.1, 2 or 3; 2 on http:// is h2c", Unset: "1.1",
		Type: in(httpVersion, &aGroup.HTTP)},
	{Name: "connections", Commands: keys.Loading, Needs: needs(replacedAtWill),
		Help: "in total", Unset: "4 where calls share a connection, else one per call in flight",
		Type: in(keys.Integer(1, maxInFlight), &aGroup.Connections)},
	{Name: "address", Effect: keys.Routes, Help: "connect to HOST:PORT or unix:PATH in place of the URL's host; several share the load",
		Type: in(keys.CommaList(address), &aGroup.Addresses)},
	{Name: "authority", Arg: "HOST", Needs: needs(namesHost), Help: "the Host or :authority to send", Unset: "the URL's",
		Type: to(authority, func(o *options) *string { return &o.request.authority })},
	{Name: "resolve-every", Commands: keys.Loading, Needs: needs(replacedAtWill, hostName),
		Help: "look the name up again this often, and move connections to new addresses",
		Type: in(keys.DurationOrZero, &aGroup.ResolveEvery)},
	{Name: "connect-timeout", Help: "how long opening a connection may take", Unset: "the timeout, from 2s to 10s",
		Type: in(keys.Duration, &aGroup.ConnectTimeout)},
	{Name: "max-connection-age", Commands: keys.Loading, Needs: needs(replacedAtWill), Help: "replace a connection after this long",
		Type: in(keys.DurationOrZero, &aGroup.MaxAge)},
	{Name: "max-connection-calls", Commands: keys.Loading, Needs: needs(replacedAtWill),
		Help: "replace a connection after this many calls; 1 means no reuse",
		Type: in(keys.Integer(0, math.MaxInt32), &aGroup.MaxCalls)},
	{Name: "keepalive", Needs: needs(http2), Help: "the time between HTTP/2 pings",
		Type: in(keys.DurationOrZero, &aGroup.Keepalive)},
	{Name: "stream-window", Needs: needs(http2), Help: "HTTP/2's receive window for a stream", Unset: "1GiB",
		Type: in(keys.Size(1), &aGroup.StreamWindow)},
	{Name: "connection-window", Needs: needs(http2), Help: "the same for a connection, at least 65535 bytes", Unset: "1GiB",
		Type: in(keys.Size(65535), &aGroup.ConnectionWindow)},
	{Name: "source-address", Arg: "IP", Effect: keys.Routes, Needs: needs(overTCP),
		Help:  "connect from these addresses in turn, each with ports of its own",
		Unset: "the system's choice; for loopback on Linux, as many as it takes",
		Type:  in(keys.CommaList(sourceAddress), &aGroup.Sources)},
})

var tlsKeys = topic("TLS", keys.GroupScope, keys.Sending, keys.Shapes, keys.Table{
	{Name: "cacert", File: &keys.File{}, Effect: keys.Compared, Needs: needs(someTLS, verifying),
		Help: "the certificates to trust", Unset: "the system's",
		Type: in(keys.Path, &aGroup.CACert)},
	{Name: "cert", File: &keys.File{}, Effect: keys.Compared, Needs: needs(ownTLS), Help: "a client certificate, for mutual TLS",
		Type: in(keys.Path, &aGroup.Cert)},
	{Name: "key", File: &keys.File{}, Effect: keys.Compared, Needs: needs(ownTLS), Help: "its private key",
		Type: in(keys.Path, &aGroup.Key)},
	{Name: "server-name", Needs: needs(ownTLS), Help: "the name to ask for and verify", Unset: "the authority's",
		Type: in(keys.Word, &aGroup.ServerName)},
	{Name: "skip-verify", Effect: keys.Routes, Needs: needs(someTLS), Help: "accept any certificate",
		Type: in(keys.Boolean, &aGroup.SkipVerify)},
	{Name: "resume-tls", Needs: needs(someTLS), Help: "let new connections resume a TLS session",
		Type: in(keys.Boolean, &aGroup.ResumeTLS)},
})

var address = keys.NewParser(keys.Form{Arg: "ADDRESS", Schema: keys.AnyScalar}, func(r keys.Reader, v keys.Value) (string, error) {
	text, err := keys.Word.Read(r, v)
	if err != nil {
		return "", err
	}
	if socket, ok := strings.CutPrefix(text, "unix:"); ok {
		socket, err = keys.Path.Read(r, v.WithText(strings.TrimPrefix(socket, "//")))
		return "unix:" + socket, err
	}
	return text, spec.CheckAddress(text)
})

var sourceAddress = keys.Scalar(func(text string) (netip.Addr, error) {
	ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	ip = ip.Unmap()
	if err != nil || ip.IsUnspecified() || ip.IsMulticast() {
		return ip, fmt.Errorf("%q is not one IP address without a port, such as 10.0.0.5", text)
	}
	return ip, nil
})

var authority = keys.Scalar(func(text string) (string, error) {
	if text == "" || !httpguts.ValidHostHeader(text) {
		return "", fmt.Errorf("%q is not a host's name", secret.URL(text))
	}
	return text, nil
})

var httpVersionForm = keys.Form{Arg: "VERSION", Schema: keys.Enum([]any{1.1, 2, 3, "1.1", "2", "3"})}

var httpVersion = keys.ScalarAs(httpVersionForm, func(text string) (string, error) {
	switch text {
	case "1", "1.1":
		return "1.1", nil
	case "2", "2.0", "3", "3.0":
		return text[:1], nil
	}
	return "", fmt.Errorf("%q is not 1.1, 2 or 3", text)
})

var wholeURL = lazy.Regexp(`^[\w+]+://`)

var callPath = keys.Scalar(func(text string) (string, error) {
	if wholeURL().MatchString(text) {
		return "", errors.New("it takes what follows the host; a whole URL goes in url")
	}
	return text, nil
})

func setURL(o *options, v keys.Value) (err error) {
	o.request.url, err = keys.Word.Read(o, v)
	if err == nil {
		_, err = o.protocols.ParseURL(o.request.url)
	}
	o.request.shownURL = o.shown(v)
	o.target.Stack = ""
	o.group.Bundled = spec.Bundled{}
	return err
}

func setPath(o *options, v keys.Value) (err error) {
	o.request.path, err = callPath.Read(o, v)
	o.request.shownPath = o.shown(v)
	return err
}

// showURL returns the call's URL without its credentials, and with each ${env.NAME} as it was written.
func (o *options) showURL(u spec.URL) string {
	if !strings.Contains(o.request.shownURL+o.request.shownPath, "${") {
		return secret.URL(u.Scheme + "://" + u.Authority + o.call.Path)
	}
	afterScheme := 0
	if prefix := wholeURL().FindString(o.request.shownURL); prefix != "" {
		afterScheme = len(prefix) + secret.LoginLength(o.request.shownURL[len(prefix):])
	}
	end := afterScheme + strings.IndexAny(o.request.shownURL[afterScheme:]+"/", "/?#")
	u.Path = o.request.shownURL[end:]
	if u.Path == "" && o.request.shownPath == "" {
		return secret.URL(o.request.shownURL)
	}
	return secret.URL(o.request.shownURL[:end] + joinPath(u, o.request.shownPath))
}

// finishConnection applies the URL to the group and to the call.
func (o *options) finishConnection() error {
	if o.request.url == "" {
		return errors.New("it has neither a url nor a stack")
	}
	u, err := o.protocols.ParseURL(o.request.url)
	if err != nil {
		return err
	}
	g := &o.group
	if g.Key != "" && g.Cert == "" {
		return o.given["key"].Faultf("it needs its cert")
	}
	g.Key = cmp.Or(g.Key, g.Cert) // one file may hold both
	g.Protocol, g.Scheme = u.Protocol, u.Scheme
	g.Authority = cmp.Or(o.request.authority, u.Authority)
	if len(g.Addresses) == 0 {
		g.Addresses = []string{u.Address}
	}
	if err := runSteps(g.CheckHTTP, o.settleHost, o.checkAbilities, o.checkSavedNames, o.checkTrace, o.settleForm); err != nil {
		return err
	}
	if err := o.settlePath(u); err != nil {
		return err
	}
	o.suitCompletions()
	return o.logIn(u.Login)
}

func (o *options) settlePath(u spec.URL) error {
	call := &o.call
	call.Path = joinPath(u, o.request.path)
	if call.Templates == "off" {
		call.Path = spec.EscapePath(call.Path)
	} else {
		call.Path = action.ConvertOutside(call.Path, spec.EscapePath)
	}
	if call.Templates != "off" && o.request.template != nil {
		call.Data = o.request.template
	}
	if u.Protocol.Compose != nil {
		if err := u.Protocol.Compose(call); err != nil {
			return err
		}
	}
	call.URL = o.showURL(u)
	o.secrets.AddURL(call.Path)
	return nil
}

func (o *options) logIn(login *url.Userinfo) error {
	if login == nil {
		return nil
	}
	password, _ := login.Password()
	o.secrets.Add(spec.BasicCredentials(login))
	o.secrets.Add(cmp.Or(password, login.Username())) // a token may be in the user's place
	if !o.group.Can(spec.Login) {
		return fmt.Errorf("a user and password do not apply to %s", o.protocolName())
	}
	o.call.LogIn(login)
	return nil
}

// settleHost lets the flag authority win over a file's Host header.
func (o *options) settleHost() error {
	isHost := func(h spec.Header) bool { return h.Name == "host" }
	authority, header := o.given["authority"], o.given["header"]
	if !authority.IsFlag() || !slices.ContainsFunc(o.call.Header, isHost) {
		return nil
	}
	if header.IsFlag() && header.Value.ByName()["host"] != nil {
		return authority.Faultf("it cannot go with a Host header, which sets the same; for TLS's name, give --server-name")
	}
	o.call.Header = slices.DeleteFunc(slices.Clone(o.call.Header), isHost)
	return nil
}

// joinPath puts a call's path after the URL's, and keeps both queries.
func joinPath(u spec.URL, path string) string {
	base, query, hasQuery := strings.Cut(u.Path, "?")
	switch {
	case path == "":
		return "/" + strings.TrimPrefix(u.Path, "/")
	case u.Protocol.Abilities&spec.MethodPaths != 0 && strings.ContainsAny(strings.TrimPrefix(path, "/"), "/."):
		base = ""
	case action.BeginsRaw(path): // as a Location is a whole path
		base = ""
	}
	if !strings.HasPrefix(path, "?") {
		base = strings.TrimSuffix(base, "/")
		path = "/" + strings.TrimPrefix(path, "/")
	}
	path = "/" + strings.TrimPrefix(base+path, "/")
	if hasQuery && strings.Contains(path, "?") {
		return path + "&" + query
	}
	if hasQuery {
		return path + "?" + query
	}
	return path
}
