package dial

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"sync"
	"time"
)

// maxTrusted is how many chains an endpoint remembers. The replicas behind one address may each have their own.
const maxTrusted = 16

// trust remembers the certificate chains that have been verified. A public chain's signatures cost more than the rest of a
// handshake, and a server shows the same one every time. Each handshake still proves that the server holds the chain's key.
type trust struct {
	mu     sync.Mutex
	chains []trustedChain // the latest first
}

type trustedChain struct {
	shown []*x509.Certificate
	until time.Time
}

// clientConfig returns the endpoint's TLS, with a verification that is crypto/tls's own but for its memory.
func (e *Endpoint) clientConfig() *tls.Config {
	given := e.TLS
	if given.InsecureSkipVerify || given.ServerName == "" || given.VerifyConnection != nil {
		return given
	}
	config := given.Clone()
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		return e.trust.verify(given, state.PeerCertificates, time.Now())
	}
	return config
}

func (t *trust) verify(config *tls.Config, shown []*x509.Certificate, now time.Time) error {
	if t.knows(shown, now) {
		return nil
	}
	options := x509.VerifyOptions{Roots: config.RootCAs, DNSName: config.ServerName, Intermediates: x509.NewCertPool(), CurrentTime: now}
	for _, intermediate := range shown[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	paths, err := shown[0].Verify(options)
	if err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: shown, Err: err}
	}
	firstToExpire := slices.MinFunc(paths[0], func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	t.mu.Lock()
	defer t.mu.Unlock()
	t.chains = slices.Insert(t.chains[:min(len(t.chains), maxTrusted-1)], 0, trustedChain{shown, firstToExpire.NotAfter})
	return nil
}

func (t *trust) knows(shown []*x509.Certificate, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.chains, func(known trustedChain) bool {
		return now.Before(known.until) && slices.EqualFunc(known.shown, shown, (*x509.Certificate).Equal)
	})
}
