package dial

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rpclab/internal/testserver"
)

func TestACertificateIsShownWhateverIssuersTheServerNames(t *testing.T) {
	certs := testserver.NewCertificates(t)
	server := certs.Server.Clone()
	server.ClientAuth = tls.RequireAnyClientCert
	server.ClientCAs = x509.NewCertPool()
	server.ClientCAs.AddCert(server.Certificates[0].Leaf) // which issued nothing
	greeted(t, secured(t, TLS{SkipVerify: true, Cert: certs.ClientCert, Key: certs.ClientKey}, greeter(server, "h2")))
}

func TestAKeyThatCannotBeReadSaysWhy(t *testing.T) {
	certs := testserver.NewCertificates(t)
	save := func(content []byte) string {
		path := filepath.Join(t.TempDir(), "key")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	der := []byte{0x30, 0x82, 0x01}
	older := map[string]string{"Proc-Type": "4,ENCRYPTED", "DEK-Info": "AES-128-CBC,00"}
	for key, want := range map[string]string{
		save(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: der})):           "the key is encrypted",
		save(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Headers: older, Bytes: der})): "the key is encrypted",
		save(der):        "must be PEM",
		certs.ClientCert: "holds no key: give --key",
	} {
		if _, err := (TLS{Cert: certs.ClientCert, Key: key}).Config(""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
