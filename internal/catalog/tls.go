package catalog

import (
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"strings"

	"rpclab/internal/base/selfsigned"
	"rpclab/internal/servers/handler"
)

const settingTLS = "tls"

// certifiers has the kinds of certificate.
var certifiers = map[string]func() (*tls.Certificate, error){"ecdsa": selfsigned.ECDSA, "rsa": selfsigned.RSA}

// tlsChoices is what the settings say of TLS.
type tlsChoices struct {
	certifier   func() (*tls.Certificate, error) // nil without TLS
	maxVersion  uint16
	noALPN      bool
	certificate *tls.Certificate // from certify
}

func (c *tlsChoices) setKey(kind string) error {
	c.certifier = certifiers[kind]
	return oneOf("none", "ecdsa", "rsa")(kind)
}

func (c *tlsChoices) setVersion(version string) error {
	c.maxVersion = map[string]uint16{"1.2": tls.VersionTLS12, "1.3": tls.VersionTLS13}[version]
	return oneOf("1.2", "1.3")(version)
}

func (c *tlsChoices) setALPN(on string) error {
	c.noALPN = on == "false"
	return oneOf("true", "false")(on)
}

// checkTLS refuses a setting that could have no effect.
func (c *tlsChoices) checkTLS(given map[string]string) error {
	for _, name := range []string{"tls-version", "alpn"} {
		if given[name] != "" && c.certifier == nil {
			return fmt.Errorf("%s needs the setting tls too, as ecdsa or rsa", name)
		}
	}
	return nil
}

// certify makes the certificate, if one is needed. An RSA key takes long, so this comes before the server is ready.
func (c *tlsChoices) certify() (err error) {
	if c.certifier != nil {
		c.certificate, err = c.certifier()
	}
	return err
}

func (c *tlsChoices) tlsConfig(protocols ...string) *tls.Config {
	if c.noALPN {
		protocols = nil
	}
	return &tls.Config{Certificates: []tls.Certificate{*c.certificate}, MaxVersion: c.maxVersion, NextProtos: protocols}
}

// secure puts TLS over l, if that was asked for, and offers those protocols by ALPN.
func (c *tlsChoices) secure(l net.Listener, protocols ...string) net.Listener {
	if c.certificate == nil {
		return l
	}
	return tls.NewListener(l, c.tlsConfig(protocols...))
}

// ServedWith returns the stack whose requests reach a server with those settings, which have been checked.
func (s Stack) ServedWith(settings map[string]string) Stack {
	if certifiers[settings[settingTLS]] == nil {
		return s
	}
	plain := s
	s.request = func(address, call string, message handler.Plain) Request {
		request := plain.requestFor(address, call, message)
		keys := map[string]string{"skip-verify": "true"}
		maps.Copy(keys, request.Keys)
		request.URL = strings.Replace(request.URL, "://", "s://", 1)
		request.Keys = keys
		return request
	}
	return s
}
