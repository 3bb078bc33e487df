package all

import (
	"os"
	"slices"
	"strings"
	"testing"

	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

func TestEachDeclarationIsWhole(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/protocols.md")
	if err != nil {
		t.Fatal(err)
	}
	all := Protocols()
	byName := map[string]*keys.Key{}
	for _, p := range all {
		if p.Name == "" || p.Title == "" || p.Description == "" || len(p.Schemes) == 0 {
			t.Fatalf("%+v lacks a name, a title, a description or a scheme", p)
		}
		if !strings.Contains(string(manual), "`"+p.Schemes[0].Name+"://`") {
			t.Errorf("docs/protocols.md lacks %s://", p.Schemes[0].Name)
		}
		for _, scheme := range p.Schemes {
			if owner, _ := all.Find(scheme.Name); owner != p {
				t.Errorf("%s and %s both have %s://", owner.Name, p.Name, scheme.Name)
			}
		}
		for _, key := range p.Keys {
			if other := byName[key.Name]; other != nil && other != key {
				t.Errorf("%s declares the key %s again", p.Name, key.Name)
			}
			byName[key.Name] = key
		}
	}
}

func TestWhatFollowsFromASchemeAndAVersion(t *testing.T) {
	for _, c := range []struct {
		scheme, version, alpn string
		has, lacks            spec.Ability
		refusal               string
	}{
		{"https", "", "http/1.1", spec.Holding | spec.Login, spec.Multiplexing, ""},
		{"https", "3", "h3", spec.Multiplexing, spec.Holding, ""},
		{"http", "3", "h3", spec.Multiplexing, spec.Holding, "HTTP/3 always has TLS: use https://"},
		{"grpcs", "2", "h2", spec.Holding | spec.Multiplexing, 0, ""},
		{"grpc", "1.1", "h2", spec.ClientStreams, 0, "gRPC runs on HTTP/2, not on HTTP/1.1"},
		{"grpc-web+https", "", "http/1.1", spec.ServerStreams, spec.ClientStreams, ""},
		{"wss", "", "http/1.1", spec.Holding | spec.Headers, spec.Multiplexing, ""},
		{"webtransport", "", "h3", spec.Multiplexing, spec.Holding, ""},
		{"thrift+https", "2", "h2", spec.Headers, spec.Gzip, ""},
		{"thrifts", "", "", spec.Codecs, spec.Login, ""},
		{"redis", "2", "", spec.Login, spec.Headers, "http 2 does not apply to redis://"},
	} {
		conn := spec.Connection{Scheme: c.scheme, HTTP: c.version}
		conn.Protocol, _ = Protocols().Find(c.scheme)
		refusal := ""
		if err := conn.CheckHTTP(); err != nil {
			refusal = err.Error()
		}
		if conn.ALPN() != c.alpn || !conn.Can(c.has) || c.lacks != 0 && conn.Can(c.lacks) || refusal != c.refusal {
			t.Errorf("%+v: got ALPN %q and refusal %q, or other abilities", c, conn.ALPN(), refusal)
		}
	}
}

// FuzzParseURL requires that a URL is refused, or has a known scheme and an address to connect to.
func FuzzParseURL(f *testing.F) {
	for _, seed := range []string{"GRPC://u:p@[::1]/a.B/C?{{x}}#y", "netrpc://host", "redis://:a/b@host", "ws://::1", "host:80"} {
		f.Add(seed)
	}
	all := Protocols()
	f.Fuzz(func(t *testing.T, text string) {
		u, err := all.ParseURL(text)
		if err != nil {
			return
		}
		if !slices.Contains(all.SchemeNames(), u.Scheme) || spec.CheckAddress(u.Address) != nil || strings.Contains(u.Authority, "@") {
			t.Errorf("%q gave %+v", text, u)
		}
	})
}
