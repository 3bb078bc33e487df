package dial

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"rpclab/internal/base/userfile"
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
		pem, err := readPEM(t.CACert)
		if err != nil {
			return nil, fmt.Errorf("cacert: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("cacert: %s holds no PEM certificate", t.CACert)
		}
	}
	if t.Cert != "" {
		pair, err := t.keyPair()
		if err != nil {
			return nil, fmt.Errorf("cert %s with key %s: %w", t.Cert, t.Key, err)
		}
		config.Certificates = []tls.Certificate{pair}
		// Left to itself, crypto/tls shows a certificate only to a server that names its issuer.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config, nil
}

func (t TLS) keyPair() (tls.Certificate, error) {
	cert, err := readPEM(t.Cert)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readPEM(t.Key)
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	switch {
	case err == nil:
	case isEncrypted(key):
		err = errors.New("the key is encrypted, and rpclab takes no passphrase: decrypt it with openssl pkey -in KEY -out PLAIN")
	case !bytes.Contains(cert, []byte("-----BEGIN")), !bytes.Contains(key, []byte("-----BEGIN")):
		err = errors.New("both must be PEM text: convert a .p12 or .pfx file with openssl pkcs12 -in FILE -nodes -out PEM")
	case t.Key == t.Cert && !bytes.Contains(key, []byte("PRIVATE KEY-----")):
		err = errors.New("the file holds no key: give --key")
	}
	return pair, err
}

// isEncrypted knows PKCS #8 (RFC 7468, section 11), and OpenSSL's older form (RFC 1421).
func isEncrypted(key []byte) bool {
	return bytes.Contains(key, []byte("-----BEGIN ENCRYPTED PRIVATE KEY-----")) || bytes.Contains(key, []byte("Proc-Type: 4,ENCRYPTED"))
}

// maxPEM is far above a system's whole bundle of roots.
const maxPEM = 16 << 20

// readPEM drops the byte order mark with which some editors begin UTF-8.
func readPEM(path string) ([]byte, error) {
	text, err := userfile.Read(path, maxPEM)
	return bytes.TrimPrefix(text, []byte("\uFEFF")), err
}
