//go:build linux

package main

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"rpclab/internal/base/selfsigned"
)

// negotiate returns what a server records of four requests, each on a new connection.
func negotiate(t *testing.T, resumes bool, client *tls.Config) tally {
	t.Helper()
	certificate, err := selfsigned.ECDSA()
	if err != nil {
		t.Fatal(err)
	}
	var c counter
	server := httptest.NewUnstartedServer(nil)
	server.Config = httpServer(&c)
	server.TLS = c.tlsConfig(certificate, resumes)
	server.StartTLS()
	defer server.Close()
	client.InsecureSkipVerify = true
	client.ClientSessionCache = tls.NewLRUClientSessionCache(0)
	caller := http.Client{Transport: &http.Transport{TLSClientConfig: client, DisableKeepAlives: true}}
	for range 4 {
		response, err := caller.Post(server.URL+"/"+echoMethod, contentType, nil)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
	}
	seen, err := c.take()
	if err != nil {
		t.Fatal(err)
	}
	return seen
}

func TestUnlikeHandshakesAreRefused(t *testing.T) {
	full := negotiate(t, false, &tls.Config{})
	if full.Connections != 4 || full.Handshakes.Count != 4 || !strings.HasPrefix(full.Handshakes.kinds(), "TLS 1.3, X25519, TLS_") {
		t.Errorf("got %+v, want four connections with TLS 1.3 and X25519", full)
	}
	check := func(ours tally) error {
		samples := map[string][]sample{rpclab.name: {{server: ours}}, wrk.name: {{server: full}}}
		return outcome{benchCase{reference: wrk.name}, samples}.checkHandshakes()
	}
	if err := check(negotiate(t, false, &tls.Config{})); err != nil {
		t.Error(err)
	}
	for want, unlike := range map[string]tally{
		"75% resumed": negotiate(t, true, &tls.Config{}),
		"TLS 1.2":     negotiate(t, false, &tls.Config{MaxVersion: tls.VersionTLS12}),
	} {
		if err := check(unlike); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
