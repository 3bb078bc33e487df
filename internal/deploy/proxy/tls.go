package proxy

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"rpclab/internal/base/selfsigned"
)

// FrontName is the name in the certificate that a proxy shows to the generator.
const FrontName = selfsigned.Name

// TLS is how a proxy is to reach its servers.
type TLS struct {
	// Name is the server's, or its IP address.
	Name string
	// Chain is the server's, from its leaf to the root, as rpclab has verified it. With none, the proxy verifies nothing.
	Chain  []*x509.Certificate
	Client *tls.Certificate
}

// tlsView has the names of files, where there are any.
type tlsView struct {
	// Name is what to verify. It is sent too, if SNI is set.
	Name         string
	SNI          bool
	Root, Client string
}

var hostName = regexp.MustCompile(`^\w[\w.-]*$`)

func (p *Program) writeTLS(dir, route string, t *TLS) (v *tlsView, err error) {
	_, notIP := netip.ParseAddr(t.Name)
	v = &tlsView{Name: t.Name, SNI: notIP != nil}
	if v.SNI && !hostName.MatchString(t.Name) {
		return nil, fmt.Errorf("%s cannot ask for the name %q, which is not a host's", p.Name, t.Name)
	}
	if !v.SNI {
		v.Name, err = p.nameForIP(t)
		if err != nil {
			return nil, err
		}
	}
	if t.Chain != nil {
		v.Root = route + "-root.pem"
		err = writePEM(filepath.Join(dir, v.Root), nil, t.Chain[len(t.Chain)-1].Raw)
	}
	if t.Client != nil {
		v.Client = route + "-client.pem"
		err = errors.Join(err, writePEM(filepath.Join(dir, v.Client), t.Client.PrivateKey, t.Client.Certificate...))
	}
	return v, err
}

// nameForIP returns what to verify in place of an IP address. nginx and HAProxy match only names,
// so they get another of the certificate in which rpclab has found the address.
func (p *Program) nameForIP(t *TLS) (string, error) {
	if t.Chain == nil {
		return "", nil
	}
	if p.Name == "traefik" || p.Name == Envoy {
		return netip.MustParseAddr(t.Name).WithZone("").String(), nil
	}
	for _, name := range append(slices.Clip(t.Chain[0].DNSNames), t.Chain[0].Subject.CommonName) {
		name = strings.Replace(name, "*", "any", 1)
		if hostName.MatchString(name) {
			return name, nil
		}
	}
	return "", fmt.Errorf("%s cannot verify a certificate that names no host; give --skip-verify, or use traefik or envoy", p.Name)
}

func writeFrontCertificate(dir string) (path string, _ error) {
	own, err := selfsigned.ECDSA()
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, "front.pem")
	return path, writePEM(path, own.PrivateKey, own.Certificate...)
}

// writePEM puts certificates and their key, if any, in one file.
func writePEM(path string, key any, certificates ...[]byte) error {
	var text []byte
	for _, der := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	if key != nil {
		der, err := x509.MarshalPKCS8PrivateKey(key)
		if err != nil {
			return err
		}
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})...)
	}
	return os.WriteFile(path, text, 0o600)
}
