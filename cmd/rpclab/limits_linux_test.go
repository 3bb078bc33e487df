//go:build !race

package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rpclab/internal/testserver"
)

// memoryCap is 1 GiB of writable memory, of which the race detector would take much for itself.
const memoryCap = "-d 1048576"

func TestFilesPastALimitAreRefusedUnderAMemoryCap(t *testing.T) {
	sh := newProcessShell(t)
	sh.ulimit = memoryCap
	if err := os.Truncate(filepath.Join(sh.dir, sh.write("huge.json", "")), 5<<30); err != nil {
		t.Fatal(err)
	}
	nested := func(name, open, end string) string {
		return sh.write(name, strings.Repeat(open, 300_000)+strings.Repeat(end, 300_000))
	}
	const web, rpc = "run http://127.0.0.1:1 ", "run grpc://127.0.0.1:1/a.B/C "
	for command, want := range map[string]string{
		"run huge.json":                                                  "limit of 2 MiB",
		"report huge.json":                                               "limit of 1 GiB",
		"ghz --config huge.json":                                         "limit of 8 MiB",
		"run https://127.0.0.1:1 --cacert huge.json":                     "limit of 16 MiB",
		"run thrift://127.0.0.1:1/A/b --thrift huge.json":                "limit of 64 MiB",
		web + "-D huge.json":                                             "limit of 256 MiB",
		web + "--feed a=huge.json":                                       "limit of 1 GiB",
		rpc + "--proto huge.json":                                        "limit of 8 MiB",
		rpc + "--protoset huge.json":                                     "limit of 64 MiB",
		rpc + "--proto " + nested("a.proto", "message A{", "}"):          "limit of 1000 levels",
		web + "-D " + nested("a.txt", "{{if 1}}", "{{end}}"):             "limit of 10000 levels",
		web + "-D " + nested("b.txt", "{{else if 1}}", ""):               "limit of 10000 levels",
		web + "-D " + nested("a.json", "[", "]"):                         "max depth",
		"run " + nested("a.yaml", "[", "]"):                              "max depth",
		web + "--feed a=" + nested("a.csv", strings.Repeat(",", 60), ""): "limit of 10000 columns",
	} {
		sh.refused(exitBadInput, strings.Fields(command), want)
	}
}

func writeWithoutEnd(w io.Writer) {
	for piece, err := bytes.Repeat([]byte(" "), 64<<10), error(nil); err == nil; {
		_, err = w.Write(piece)
	}
}

func TestResponsesPastALimitFailUnderAMemoryCap(t *testing.T) {
	sh := newProcessShell(t)
	sh.ulimit = memoryCap
	var member bytes.Buffer
	packer := gzip.NewWriter(&member)
	_, _ = packer.Write(make([]byte, 8<<20))
	packer.Close()
	bomb := bytes.Repeat(member.Bytes(), 512) // of 4 GiB
	server := testserver.HTTP{Handle: func(w http.ResponseWriter, r *http.Request, _ testserver.Call) {
		switch r.URL.Path {
		case "/head":
			w.Header().Set("X-Large", strings.Repeat("~", 300<<10))
		case "/bomb":
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(bomb)
		case testserver.Unary:
			w.Header().Set("Content-Type", "application/grpc")
			w.Header().Set("Grpc-Encoding", "gzip")
			_, _ = w.Write(append(binary.BigEndian.AppendUint32([]byte{1}, uint32(len(bomb))), bomb...))
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
		default:
			writeWithoutEnd(w)
		}
	}}.Start(t)
	for _, call := range []string{
		server.URL + "/head", server.URL + "/head --http 2", server.URL + "/bomb --gzip", server.URL + "/endless", server.URL + "/endless --http 2",
		"graphql+" + server.URL + " --query {a}", "grpc://" + server.Address + testserver.Unary + " --proto " + sh.write("a.proto", testserver.Proto),
	} {
		in := sh.start(strings.Fields("run " + call + " --expect-text a -n 2 -c 1 -t 1m")...).exits(exitFailed)
		wantEqual(t, call, in.trial().Statuses, map[string]int{"too-large": 2})
	}
	wantEqual(t, "unchecked", sh.start("run", server.URL, "-n", "2", "-t", "1s", "--connect-timeout", "1m").exits(exitFailed).trial().Statuses, map[string]int{"timeout": 2})
}
