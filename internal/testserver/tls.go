package testserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Name is a name that the server's certificate has, besides localhost and the loopback addresses.
const Name = "shop.test"

// Certificates are a new authority, and what it has signed.
type Certificates struct {
	// Server is for a server that takes any client, and Mutual for one that wants ClientCert.
	Server, Mutual *tls.Config
	// These are the paths of PEM files.
	CACert, ClientCert, ClientKey string
}

// NewCertificates generates certificates, with files that last as long as the test.
func NewCertificates(t testing.TB) Certificates {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var ca tls.Certificate
	issue := func(name string, c *x509.Certificate) tls.Certificate {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		check(err)
		c.Subject = pkix.Name{CommonName: name}
		c.NotBefore = time.Now().Add(-time.Hour)
		c.NotAfter = time.Now().Add(time.Hour)
		if c.IsCA {
			ca = tls.Certificate{Leaf: c, PrivateKey: key}
		}
		der, err := x509.CreateCertificate(rand.Reader, c, ca.Leaf, key.Public(), ca.PrivateKey)
		check(err)
		leaf, err := x509.ParseCertificate(der)
		check(err)
		return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
	}
	ca = issue("authority", &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
	server := issue("server", &x509.Certificate{DNSNames: []string{"localhost", Name},
		IPAddresses: []net.IP{{127, 0, 0, 1}, net.IPv6loopback}})
	client := issue("client", &x509.Certificate{})
	key, err := x509.MarshalPKCS8PrivateKey(client.PrivateKey)
	check(err)

	dir := t.TempDir()
	save := func(name, kind string, der []byte) string {
		path := filepath.Join(dir, name)
		check(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	authorities := x509.NewCertPool()
	authorities.AddCert(ca.Leaf)
	return Certificates{
		Server: &tls.Config{Certificates: []tls.Certificate{server}},
		Mutual: &tls.Config{Certificates: []tls.Certificate{server}, ClientCAs: authorities,
			ClientAuth: tls.RequireAndVerifyClientCert},
		CACert:     save("ca.pem", "CERTIFICATE", ca.Leaf.Raw),
		ClientCert: save("client.pem", "CERTIFICATE", client.Leaf.Raw),
		ClientKey:  save("client.key", "PRIVATE KEY", key),
	}
}
