package dial

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// TLS is what the user said about TLS.
type TLS struct {
	CACert, Cert, Key string // PEM files
	ServerName        string
	SkipVerify        bool
	// Resume lets a new connection resume an earlier one's session.
	Resume bool
}

// Config loads the files, and offers the one application protocol.
func (t TLS) Config(alpn string) (*tls.Config, error) {
	config := &tls.Config{ServerName: t.ServerName, InsecureSkipVerify: t.SkipVerify, NextProtos: []string{alpn}}
	if t.Resume {
		config.ClientSessionCache = tls.NewLRUClientSessionCache(0)
	}
	if t.CACert != "" {
		pem, err := os.ReadFile(t.CACert)
		if err != nil {
			return nil, fmt.Errorf("cacert: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("cacert: %s holds no PEM certificate", t.CACert)
		}
	}
	if t.Cert != "" {
		pair, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, fmt.Errorf("cert %s with key %s: %w", t.Cert, t.Key, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
