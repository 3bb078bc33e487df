package main

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"rpclab/internal/testserver"
)

// serveRaw answers each request with the response that its path names, and then has end close the connection, if it is set.
func serveRaw(t *testing.T, config *tls.Config, responses map[string]string, end func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	answer := func(conn net.Conn) {
		if config != nil {
			conn = tls.Server(conn, config)
		}
		defer conn.Close()
		for requests := bufio.NewReader(conn); ; {
			request, err := http.ReadRequest(requests)
			if err != nil {
				return
			}
			_, _ = io.WriteString(conn, responses[request.URL.Path])
			if end != nil {
				end(conn)
			}
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go answer(conn)
		}
	}()
	return listener.Addr().String()
}

func TestOddButLegalHTTP1KeepsItsConnection(t *testing.T) {
	const head = "HTTP/1.1 200 OK\r\n"
	responses := map[string]string{
		"/interim":  "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + head + "Content-Length: 5\r\n\r\nhello",
		"/chunks":   head + "Trailer: Content-Type\r\nTransfer-Encoding: Chunked\r\n\r\n002 ; a=\"b\"\r\nhe\r\n3\r\nllo\r\n0\r\nSum: 1\r\n\r\n",
		"/lengths":  "HTTP/1.1 200 \nContent-Length: 5, 5\nA: b\n c\n\nhello",
		"/previous": "HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 5\r\n\r\nhello",
	}
	sh, address := newProcessShell(t), serveRaw(t, nil, responses, nil)
	for path := range responses {
		trial := sh.run("http://"+address+path, "-c", "1", "-n", "3", "-t", "1m", "--expect-text", "hello")
		wantEqual(t, path+": successes and connections", []int64{trial.Requests.OK, trial.Connections.Opened}, []int{3, 1})
	}
}

func TestAResponseThatATLSCloseEndsNeedsTheAlert(t *testing.T) {
	sh, certificates := newShell(t), testserver.NewCertificates(t)
	for status, end := range map[string]func(net.Conn){
		"200":       func(conn net.Conn) { conn.Close() },
		"truncated": func(conn net.Conn) { conn.(*tls.Conn).NetConn().Close() },
	} {
		address := serveRaw(t, certificates.Server, map[string]string{"/": "HTTP/1.1 200 OK\r\n\r\nhello"}, end)
		in := sh.start("run", "https://"+address, "--cacert", certificates.CACert, "-c", "1", "-n", "3", "-t", "1m")
		in.wait()
		wantEqual(t, "statuses", in.trial().Statuses, map[string]int{status: 3})
	}
}

func TestAResponseWithoutItsTrailersIsAFailure(t *testing.T) {
	sh := newShell(t)
	server := testserver.HTTP{Handle: func(w http.ResponseWriter, r *http.Request, _ testserver.Call) {
		w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
		_, _ = w.Write(make([]byte, 5)) // an empty message
	}}.Start(t)
	for _, call := range []string{"grpc://" + server.Address + testserver.Unary, "grpc-web+" + server.URL + testserver.Unary, "connect+" + server.URL + testserver.Download} {
		trial := sh.start("run", call, "--proto", sh.write("a.proto", testserver.Proto), "-n", "3", "-t", "1m").exits(exitFailed).trial()
		wantEqual(t, call, trial.Statuses, map[string]int{"malformed": 3})
		for text := range trial.Errors {
			wantEqual(t, text, strings.HasPrefix(text, "the response ended without a"), true)
		}
	}
}
