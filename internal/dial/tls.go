package dial

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"rpclab/internal/userfile"
)

// TLS is what the user said about TLS.
type TLS struct {
	CACert, Cert, Key string // PEM files
	ServerName        string
	SkipVerify        bool
	// Resume lets a new connection resume an earlier one's session.
	Resume bool
}

// Config loads the files, and offers the one application protocol, unless that is empty.
func (t TLS) Config(alpn string) (*tls.Config, error) {
	config := &tls.Config{ServerName: t.ServerName, InsecureSkipVerify: t.SkipVerify}
	if alpn != "" {
		config.NextProtos = []string{alpn}
	}
	if t.Resume {
		config.ClientSessionCache = tls.NewLRUClientSessionCache(0)
	}
	if t.CACert != "" {
		pem, err := userfile.ReadText(t.CACert, maxPEM)
		if err != nil {
			return nil, fmt.Errorf("cacert: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("cacert: %s holds no PEM certificate", t.CACert)
		}
	}
	if t.Cert != "" {
		cert, certError := userfile.ReadText(t.Cert, maxPEM)
		key, keyError := userfile.ReadText(t.Key, maxPEM)
		pair, err := tls.X509KeyPair(cert, key)
		if err = cmp.Or(certError, keyError, err); err != nil {
			return nil, fmt.Errorf("cert %s with key %s: %w", t.Cert, t.Key, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// maxPEM is far above a system's whole bundle of roots.
const maxPEM = 16 << 20
