package dial

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rpclab/internal/testserver"
)

func TestAKnownChainVouchesForNoOtherServer(t *testing.T) {
	certs, strangers := testserver.NewCertificates(t), testserver.NewCertificates(t)
	genuine, stranger := certs.Server.Certificates[0], strangers.Server.Certificates[0]
	stolen := tls.Certificate{Certificate: genuine.Certificate, PrivateKey: stranger.PrivateKey}
	var shown atomic.Pointer[tls.Certificate]
	server := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return shown.Load(), nil }}
	e := secured(t, TLS{CACert: certs.CACert, ServerName: testserver.Name}, greeter(server, "h2"))
	for want, certificate := range map[string]*tls.Certificate{"cannot be verified": &stranger, "invalid signature": &stolen} {
		shown.Store(&genuine)
		open(t, e)
		shown.Store(certificate)
		if got := refusal(t, e).Error(); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if len(e.trust.chains) != 1 {
		t.Errorf("%d chains were verified, want one", len(e.trust.chains))
	}
}

func TestAKnownChainExpires(t *testing.T) {
	certs := testserver.NewCertificates(t)
	config, err := TLS{CACert: certs.CACert, ServerName: testserver.Name}.Config("")
	if err != nil {
		t.Fatal(err)
	}
	leaf := certs.Server.Certificates[0].Leaf
	var known trust
	if err := known.verify(config, []*x509.Certificate{leaf}, time.Now()); err != nil {
		t.Fatal(err)
	}
	err = known.verify(config, []*x509.Certificate{leaf}, leaf.NotAfter.Add(time.Second))
	if err == nil || !strings.Contains(err.Error(), "expired") {
		t.Errorf("got %v after its last day", err)
	}
}
