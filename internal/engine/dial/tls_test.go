package dial

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rpclab/internal/testserver"
	"rpclab/result"
)

// greeter serves TLS with those application protocols, and says one byte.
func greeter(config *tls.Config, protocols ...string) func(net.Conn) {
	config = config.Clone()
	config.NextProtos = protocols
	return func(conn net.Conn) {
		_, _ = io.WriteString(tls.Server(conn, config), "!")
		_, _ = io.Copy(io.Discard, conn)
	}
}

// answer says text to whatever comes first, and closes.
func answer(text string) func(net.Conn) {
	return func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 64<<10))
		_, _ = io.WriteString(conn, text)
	}
}

func secured(t *testing.T, options TLS, serve func(net.Conn)) *Endpoint {
	t.Helper()
	config, err := options.Config("h2")
	if err != nil {
		t.Fatal(err)
	}
	return resolve(t, Config{Hosts: []string{listen(t, "tcp", "127.0.0.1:0", serve)}, Scheme: "grpcs", TLS: config})
}

func TestHandshakeErrorsNameTheRemedy(t *testing.T) {
	certs := testserver.NewCertificates(t)
	trusting := TLS{CACert: certs.CACert, ServerName: testserver.Name}
	mutual := certs.Mutual.Clone()
	mutual.MaxVersion = tls.VersionTLS12 // where the refusal is part of the handshake
	for _, test := range []struct {
		options TLS
		serve   func(net.Conn)
		want    string
	}{
		{trusting, answer("HTTP/1.1 400 Bad Request\r\n\r\n"), "does not speak TLS: use grpc://"},
		{trusting, answer(""), "closed the connection during the TLS handshake: if it does not speak TLS, use grpc://"},
		{trusting, nil, "did not finish the TLS handshake in 300ms: if it does not speak TLS, use grpc://"},
		{trusting, answer("\x16\x03\x03\x00\x04\x63\x00\x00\x00"), "failed: tls: unexpected message"},
		{TLS{CACert: certs.CACert, ServerName: "other.test"}, greeter(certs.Server, "h2"), "not other.test): give --server-name, or --skip-verify"},
		{TLS{ServerName: testserver.Name}, greeter(certs.Server, "h2"), "): give --cacert, or --skip-verify"},
		{trusting, greeter(certs.Server), "does not offer HTTP/2"},
		{trusting, greeter(certs.Server, "http/1.1"), "does not offer HTTP/2"},
		{trusting, greeter(mutual, "h2"), "it may want --cert and --key"},
	} {
		e := secured(t, test.options, test.serve)
		if test.serve == nil {
			e.Timeout = 300 * time.Millisecond
		}
		if got := refusal(t, e); got.Status != result.StatusTLS || !strings.Contains(got.Error(), test.want) || !strings.Contains(got.Error(), e.Hosts[0]) {
			t.Errorf("got %s %q, want the address and %q", got.Status, got, test.want)
		}
	}
}

func TestTheAddressThatAnsweredIsReported(t *testing.T) {
	e := secured(t, TLS{SkipVerify: true}, answer("not TLS at all"))
	e = resolve(t, Config{Hosts: []string{dead(t), e.Hosts[0], dead(t)}, TLS: e.TLS})
	if got := refusal(t, e); got.Status != result.StatusTLS {
		t.Errorf("got %v", got)
	}
}

func greeted(t *testing.T, e *Endpoint) *Link {
	t.Helper()
	link := open(t, e)
	// A session ticket, or the refusal of our certificate, comes before the greeting.
	if _, err := link.Conn.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	return link
}

func TestSessionsResumeOnlyIfAsked(t *testing.T) {
	serve := greeter(testserver.NewCertificates(t).Server, "h2")
	for _, resume := range []bool{false, true} {
		e := secured(t, TLS{SkipVerify: true, Resume: resume}, serve)
		if first, second := greeted(t, e), greeted(t, e); first.Resumed || second.Resumed != resume || e.Security() != "TLS 1.3" {
			t.Errorf("asked %v: resumed %v, then %v, over %s", resume, first.Resumed, second.Resumed, e.Security())
		}
	}
}

func TestMutualTLSWithFilesSavedOnWindows(t *testing.T) {
	certs := testserver.NewCertificates(t)
	resave := func(path string) string {
		data, err := os.ReadFile(path)
		path = filepath.Join(t.TempDir(), "saved.pem")
		if err != nil || os.WriteFile(path, append([]byte("\ufeff"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...), 0o600) != nil {
			t.Fatal("cannot copy to", path)
		}
		return path
	}
	options := TLS{CACert: resave(certs.CACert), Cert: resave(certs.ClientCert), Key: resave(certs.ClientKey), ServerName: testserver.Name}
	greeted(t, secured(t, options, greeter(certs.Mutual, "h2")))
}

func TestBadFiles(t *testing.T) {
	certs := testserver.NewCertificates(t)
	missing := filepath.Join(t.TempDir(), "missing.pem")
	for options, want := range map[TLS]string{
		{CACert: missing}:                          "cacert: open " + missing,
		{CACert: certs.ClientKey}:                  "holds no PEM certificate",
		{Cert: certs.ClientCert, Key: missing}:     "open " + missing,
		{Cert: certs.CACert, Key: certs.ClientKey}: "does not match",
	} {
		if _, err := options.Config("h2"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", options, err, want)
		}
	}
}

func TestSpeaksTLS(t *testing.T) {
	certs := testserver.NewCertificates(t)
	probe := func(address string) error {
		return resolve(t, Config{Hosts: []string{address}, Scheme: "http"}).SpeaksTLS(t.Context())
	}
	for _, config := range []*tls.Config{certs.Server, certs.Mutual} {
		address := listen(t, "tcp", "127.0.0.1:0", greeter(config))
		if err := probe(address); err == nil || err.Error() != address+" speaks TLS: use https://" {
			t.Errorf("got %v", err)
		}
	}
	for _, address := range []string{listen(t, "tcp", "127.0.0.1:0", answer("HTTP/1.1 400 Bad Request\r\n\r\n")), dead(t)} {
		if err := probe(address); err != nil {
			t.Errorf("got %v", err)
		}
	}
}
