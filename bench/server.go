//go:build linux

package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"rpclab/internal/base/selfsigned"
	"rpclab/result"
)

const (
	// serveCommand, followed by an address per protocol, makes this program the server.
	serveCommand = "serve"
	tallyPath    = "/tally"
	uploadPath   = "/upload"
	downloadPath = "/download"
	largeBody    = 1_000_000 // bytes

	echoMethod   = "bench.Echo/Say"
	streamMethod = "bench.Echo/Chat"
	listMethod   = "bench.Echo/List"
	// Text has the wire form of wrapperspb.StringValue, which spares the server generated code.
	// That type keeps and echoes the other fields as unknown ones.
	echoSchema = `syntax = "proto3";
package bench;
message Text { string text = 1; int64 number = 2; string state = 3; repeated Text lines = 4; }
service Echo { rpc Say(Text) returns (Text); rpc Chat(stream Text) returns (stream Text); rpc List(Text) returns (Text); }
`
)

// tally is what the server saw since it was last asked.
type tally struct {
	Requests  int64
	TextBytes int64
	MedianGap time.Duration // between requests reaching the handler
	CPU       time.Duration
	// CPUToPage stops at the first reading of the metrics page after the last request, if there was one.
	CPUToPage time.Duration

	Connections int64 // accepted for HTTP
	Handshakes  handshakes
}

type counter struct {
	mu          sync.Mutex
	tally       tally
	gaps        result.Histogram
	lastArrival time.Time
	cpuBefore   time.Duration
	lastPage    time.Time
}

func (c *counter) arrive(size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.tally.Requests > 0 {
		c.gaps.Record(now.Sub(c.lastArrival))
	}
	c.lastArrival = now
	c.tally.Requests++
	c.tally.TextBytes += int64(size)
}

func (c *counter) noteConnection(_ net.Conn, state http.ConnState) {
	if state == http.StateNew {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.tally.Connections++
	}
}

// take waits until requests stop, since a peer may end with some in flight, and starts a new tally.
func (c *counter) take() (tally, error) {
	const quiet = 100 * time.Millisecond
	c.mu.Lock()
	defer c.mu.Unlock()
	for seen := int64(-1); seen != c.tally.Requests; {
		seen = c.tally.Requests
		c.mu.Unlock()
		time.Sleep(quiet)
		c.mu.Lock()
	}
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	taken := c.tally
	taken.MedianGap = c.gaps.Quantile(0.5)
	taken.CPU = cpuOf(&usage) - c.cpuBefore
	c.tally, c.cpuBefore = tally{}, cpuOf(&usage)
	c.gaps.Reset()
	return taken, err
}

// serve runs stock grpc-go and net/http servers until one fails. The tally is served last of all.
func serve(addresses []string) error {
	if len(addresses) != int(protocolCount) {
		return errors.New("serve is for the benchmark's own use")
	}
	certificate, err := selfsigned.ECDSA()
	if err != nil {
		return err
	}
	var c counter
	servers := [protocolCount]interface{ Serve(net.Listener) error }{
		grpcPlain:   grpcServer(&c),
		grpcTLS:     grpcServer(&c, grpc.Creds(credentials.NewServerTLSFromCert(certificate))),
		h2c:         withH2C(httpServer(&c)),
		httpTLS:     httpServer(&c),
		httpResumed: httpServer(&c),
		httpPlain:   httpServer(&c),
	}
	secured := map[protocol]*tls.Config{httpTLS: c.tlsConfig(certificate, false), httpResumed: c.tlsConfig(certificate, true)}
	failed := make(chan error, len(servers))
	for i, server := range servers {
		listener, err := net.Listen("tcp", addresses[i])
		if err != nil {
			return err
		}
		if config := secured[protocol(i)]; config != nil {
			listener = tls.NewListener(listener, config)
		}
		go func() { failed <- server.Serve(listener) }()
	}
	return <-failed
}

func grpcServer(c *counter, options ...grpc.ServerOption) *grpc.Server {
	say := func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		var text wrapperspb.StringValue
		if err := decode(&text); err != nil {
			return nil, err
		}
		c.arrive(len(text.Value))
		return &text, nil
	}
	chat := func(_ any, stream grpc.ServerStream) error {
		for {
			text, err := say(nil, stream.Context(), stream.RecvMsg, nil)
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err == nil {
				err = stream.SendMsg(text)
			}
			if err != nil {
				return err
			}
		}
	}
	server := grpc.NewServer(options...)
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "bench.Echo", Methods: []grpc.MethodDesc{{MethodName: "Say", Handler: say}, {MethodName: "List", Handler: c.list}},
		Streams: []grpc.StreamDesc{{StreamName: "Chat", Handler: chat, ClientStreams: true, ServerStreams: true}},
	}, nil)
	return server
}

func httpServer(c *counter) *http.Server {
	mux := http.NewServeMux()
	echo := func(w http.ResponseWriter, r *http.Request) {
		text, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		c.arrive(len(text))
		w.Header().Set("Content-Type", contentType)
		_, _ = w.Write(text) // a peer may have left
	}
	mux.HandleFunc("POST /"+echoMethod, echo)
	serveUsers(mux, echo)
	serveLargeBodies(mux, c)
	serveFeatures(mux, c)
	mux.HandleFunc("GET /shop/", echo) // for a replay
	mux.HandleFunc("GET "+metricsPath, c.serveMetrics)
	mux.HandleFunc("POST "+tallyPath, func(w http.ResponseWriter, _ *http.Request) {
		taken, err := c.take()
		if err == nil {
			err = json.NewEncoder(w).Encode(taken)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return &http.Server{Handler: mux, ConnState: c.noteConnection}
}

func withH2C(server *http.Server) *http.Server {
	server.Protocols = new(http.Protocols)
	server.Protocols.SetUnencryptedHTTP2(true)
	return server
}

// serveLargeBodies counts a request only once its body has passed, since a peer leaves in the middle of its last ones.
func serveLargeBodies(mux *http.ServeMux, c *counter) {
	mux.HandleFunc("POST "+uploadPath, func(_ http.ResponseWriter, r *http.Request) {
		if size, err := io.Copy(io.Discard, r.Body); err == nil {
			c.arrive(int(size))
		}
	})
	body := []byte(textOf(largeBody))
	mux.HandleFunc("GET "+downloadPath, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		if size, err := w.Write(body); err == nil {
			c.arrive(size)
		}
	})
}
