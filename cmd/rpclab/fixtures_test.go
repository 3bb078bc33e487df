package main

import (
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"rpclab/internal/testserver"
)

// transport is a protocol, in clear text or over TLS.
type transport struct {
	name   string
	secure bool
}

var (
	overGRPC, overHTTP1, overHTTP2 = transport{name: "gRPC"}, transport{name: "HTTP/1.1"}, transport{name: "HTTP/2"}

	clearText     = []transport{overGRPC, overHTTP1, overHTTP2}
	overTLS       = []transport{{"gRPC", true}, {"HTTP/1.1", true}, {"HTTP/2", true}}
	allTransports = slices.Concat(clearText, overTLS)
)

func (tr transport) String() string {
	if tr.secure {
		return tr.name + " over TLS 1.3"
	}
	return tr.name
}

// status picks the transport's name for a status.
func (tr transport) status(ofGRPC, ofHTTP string) string {
	if tr.name == overGRPC.name {
		return ofGRPC
	}
	return ofHTTP
}

func overEach(t *testing.T, open func(*testing.T) *shell, transports []transport, test func(*shell, transport)) {
	for _, tr := range transports {
		t.Run(strings.ReplaceAll(tr.String(), "/", ""), func(t *testing.T) { test(open(t), tr) })
	}
}

// behaviour is what a server does, whatever its protocol. By default it echoes.
type behaviour struct {
	address     string
	streamLimit int
	mutual      bool
	// handle returns nil for an echo, or else an error with a gRPC status.
	handle func(context.Context, testserver.Call) error
}

func taking(length time.Duration) behaviour {
	return behaviour{handle: func(context.Context, testserver.Call) error { time.Sleep(length); return nil }}
}

// served is a running server, and how to reach it.
type served struct {
	*testserver.Server
	certificates testserver.Certificates
	// target is a URL, followed by the flags that it needs.
	target []string
}

func (s served) with(flags ...string) []string { return slices.Concat(s.target, flags) }

func (s served) command(name string, flags ...string) []string {
	return append([]string{name}, s.with(flags...)...)
}

var httpStatuses = map[codes.Code]int{
	codes.ResourceExhausted: http.StatusTooManyRequests, codes.Unauthenticated: http.StatusUnauthorized,
	codes.NotFound: http.StatusNotFound, codes.Unavailable: http.StatusServiceUnavailable,
}

func (tr transport) serve(sh *shell, b behaviour) (s served) {
	var config *tls.Config
	var flags []string
	if tr.secure {
		s.certificates = testserver.NewCertificates(sh)
		config = s.certificates.Server
		flags = []string{"--cacert", s.certificates.CACert}
		if b.mutual {
			config = s.certificates.Mutual
		}
	}
	if tr.name == overGRPC.name {
		options := []grpc.ServerOption{grpc.MaxConcurrentStreams(uint32(b.streamLimit))}
		s.Server = testserver.GRPC{Address: b.address, TLS: config, Options: options, After: b.handle}.Start(sh)
		s.target = append([]string{s.URL + testserver.Unary}, flags...)
		return s
	}
	server := testserver.HTTP{Address: b.address, TLS: config}
	server.Configure = func(s *http.Server) { s.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: b.streamLimit} }
	if b.handle != nil {
		server.Handle = func(w http.ResponseWriter, r *http.Request, call testserver.Call) {
			if err := b.handle(r.Context(), call); err != nil {
				http.Error(w, status.Convert(err).Message(), httpStatuses[status.Code(err)])
			} else {
				_, _ = io.Copy(w, r.Body)
			}
		}
	}
	s.Server = server.Start(sh)
	s.target = append([]string{s.URL + "/", "--http", strings.TrimPrefix(tr.name, "HTTP/")}, flags...)
	return s
}

// bodies returns every message of the calls that a server remembers.
func bodies(s *testserver.Server) (all []string) {
	for _, call := range s.Seen() {
		all = append(all, call.Messages...)
	}
	return all
}

// unusedAddress returns a port on which nothing can listen: that of the near end of a connection.
func unusedAddress(t *testing.T) string {
	conn, err := net.Dial("tcp", testserver.HTTP{}.Start(t).Address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}

// fixture is the server that scenarios start, as "${env.SELF} fixture". It answers with its
// GREETING and its process id, and at /die it logs the request and ends.
func fixture(args []string) {
	port := flag.String("port", "", "")
	slow := flag.Duration("slow", 0, "how long to answer 503, before it is ready")
	_ = flag.CommandLine.Parse(args)
	listener, err := net.Listen("tcp", "127.0.0.1:"+*port)
	if err != nil {
		log.Fatal(err)
	}
	ready := make(chan struct{})
	time.AfterFunc(*slow, func() {
		close(ready)
		_ = os.WriteFile("ready-"+*port, fmt.Append(nil, os.Getpid()), 0o600)
		log.Print("open for business")
	})
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-ready:
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		if body, _ := io.ReadAll(r.Body); r.URL.Path == "/die" {
			log.Fatalf("out of luck at %s %v %s %s", r.URL, r.Header, body, os.Getenv("GREETING"))
		}
		fmt.Fprintf(w, `{"greeting": %q, "pid": %d}`, os.Getenv("GREETING"), os.Getpid())
	})))
}

// resolverVariable names the only DNS server that rpclab may ask during a test.
const resolverVariable = "RPCLAB_TEST_DNS"

func useTestResolver() {
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", os.Getenv(resolverVariable))
	}}
}

// serveDNS gives every name the addresses 127.0.0.1 to 127.0.0.n, where n is what count returns.
func (sh *shell) serveDNS(count func() byte) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		sh.Fatal(err)
	}
	sh.Cleanup(func() { conn.Close() })
	sh.env = append(sh.env, resolverVariable+"="+conn.LocalAddr().String())
	go func() {
		for packet := make([]byte, 1500); ; {
			var m dnsmessage.Message
			n, from, err := conn.ReadFrom(packet)
			if err != nil || m.Unpack(packet[:n]) != nil {
				return
			}
			m.Response, m.Authoritative = true, true
			for last := count(); last > 0 && m.Questions[0].Type == dnsmessage.TypeA; last-- {
				header := dnsmessage.ResourceHeader{Name: m.Questions[0].Name, Class: dnsmessage.ClassINET}
				m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, last}}})
			}
			answer, _ := m.Pack()
			_, _ = conn.WriteTo(answer, from)
		}
	}()
}
