package scenario

import (
	"fmt"
	"math"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"rpclab/internal/base/secret"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

var connectionKeys = topic("Connections", keys.GroupScope, keys.Sending, keys.Shapes, keys.Table{
	{Name: "url", Commands: keys.FileOnly, Family: "place", Store: keys.StoreURL, Type: by(keys.Word.Form, setURL),
		Help: "where the server is; its scheme picks the protocol",
		Bare: func(text string) bool { return strings.ContainsAny(text, ":$") }},
	{Name: "http", Traits: keys.OwnServer, Help: "1.1, 2 or 3; 2 on http:// is h2c", Unset: "1.1",
		Type: in(ofGroup, httpVersion, func(g *spec.Group) *string { return &g.HTTP })},
	{Name: "connections", Commands: keys.Loading, Needs: needs(replacedAtWill),
		Help: "in total", Unset: "4 where calls share a connection, else one per call in flight",
		Type: in(ofGroup, keys.Integer(1, maxInFlight), func(g *spec.Group) *int { return &g.Connections })},
	{Name: "address", Effect: keys.Routes, Help: "connect to HOST:PORT or unix:PATH in place of the URL's host; several share the load",
		Type: in(ofGroup, keys.CommaList(address), func(g *spec.Group) *[]string { return &g.Addresses })},
	{Name: "authority", Arg: "HOST", Needs: needs(namesHost), Help: "the Host or :authority to send", Unset: "the URL's",
		Type: to(authority, func(o *options) *string { return &o.request.authority })},
	{Name: "resolve-every", Commands: keys.Loading, Needs: needs(replacedAtWill, hostName),
		Help: "look the name up again this often, and move connections to new addresses",
		Type: in(ofGroup, keys.DurationOrZero, func(g *spec.Group) *time.Duration { return &g.ResolveEvery })},
	{Name: "connect-timeout", Help: "how long opening a connection may take", Unset: "the timeout, from 2s to 10s",
		Type: in(ofGroup, keys.Duration, func(g *spec.Group) *time.Duration { return &g.ConnectTimeout })},
	{Name: "max-connection-age", Commands: keys.Loading, Needs: needs(replacedAtWill), Help: "replace a connection after this long",
		Type: in(ofGroup, keys.DurationOrZero, func(g *spec.Group) *time.Duration { return &g.MaxAge })},
	{Name: "max-connection-calls", Commands: keys.Loading, Needs: needs(replacedAtWill),
		Help: "replace a connection after this many calls; 1 means no reuse",
		Type: in(ofGroup, keys.Integer(0, math.MaxInt32), func(g *spec.Group) *int { return &g.MaxCalls })},
	{Name: "keepalive", Needs: needs(http2), Help: "the time between HTTP/2 pings",
		Type: in(ofGroup, keys.DurationOrZero, func(g *spec.Group) *time.Duration { return &g.Keepalive })},
	{Name: "stream-window", Needs: needs(http2), Help: "HTTP/2's receive window for a stream", Unset: "1GiB",
		Type: in(ofGroup, keys.Size(1), func(g *spec.Group) *int { return &g.StreamWindow })},
	{Name: "connection-window", Needs: needs(http2), Help: "the same for a connection, at least 65535 bytes", Unset: "1GiB",
		Type: in(ofGroup, keys.Size(65535), func(g *spec.Group) *int { return &g.ConnectionWindow })},
	{Name: "source-address", Arg: "IP", Effect: keys.Routes, Needs: needs(overTCP),
		Help:  "connect from these addresses in turn, each with ports of its own",
		Unset: "the system's choice; for loopback on Linux, as many as it takes",
		Type:  in(ofGroup, keys.CommaList(sourceAddress), func(g *spec.Group) *[]netip.Addr { return &g.Sources })},
})

var tlsKeys = topic("TLS", keys.GroupScope, keys.Sending, keys.Shapes, keys.Table{
	{Name: "cacert", File: &keys.File{}, Effect: keys.Compared, Needs: needs(someTLS, verifying),
		Help: "the certificates to trust", Unset: "the system's",
		Type: in(ofGroup, keys.Path, func(g *spec.Group) *string { return &g.CACert })},
	{Name: "cert", File: &keys.File{}, Effect: keys.Compared, Needs: needs(ownTLS), Help: "a client certificate, for mutual TLS",
		Type: in(ofGroup, keys.Path, func(g *spec.Group) *string { return &g.Cert })},
	{Name: "key", File: &keys.File{}, Effect: keys.Compared, Needs: needs(ownTLS), Help: "its private key",
		Type: in(ofGroup, keys.Path, func(g *spec.Group) *string { return &g.Key })},
	{Name: "server-name", Needs: needs(ownTLS), Help: "the name to ask for and verify", Unset: "the authority's",
		Type: in(ofGroup, keys.Word, func(g *spec.Group) *string { return &g.ServerName })},
	{Name: "skip-verify", Effect: keys.Routes, Needs: needs(someTLS), Help: "accept any certificate",
		Type: in(ofGroup, keys.Boolean, func(g *spec.Group) *bool { return &g.SkipVerify })},
	{Name: "resume-tls", Needs: needs(someTLS), Help: "let new connections resume a TLS session",
		Type: in(ofGroup, keys.Boolean, func(g *spec.Group) *bool { return &g.ResumeTLS })},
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
