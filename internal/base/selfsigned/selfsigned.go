// Package selfsigned makes certificates for the servers that rpclab starts on loopback.
package selfsigned

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"
)

// Name is the one that a certificate has, beside the loopback addresses.
const Name = "localhost"

// ECDSA returns a certificate with a new P-256 key.
func ECDSA() (*tls.Certificate, error) { return sign(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

// RSA returns one with a new key of 2048 bits, which takes far longer.
func RSA() (*tls.Certificate, error) { return sign(rsa.GenerateKey(rand.Reader, 2048)) }

func sign(key crypto.Signer, err error) (*tls.Certificate, error) {
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: Name},
		DNSNames:    []string{Name},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(2, 0, 0), // past the longest trial
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
