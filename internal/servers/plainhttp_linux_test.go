package servers

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rpclab/internal/catalog/api"
	"rpclab/internal/deploy/process"
	"rpclab/internal/deploy/runtimes"
	"rpclab/internal/servers/daemon"
)

func TestPlainHTTPStacksRefuseBadRequests(t *testing.T) {
	for _, name := range []string{"java-http", "rust-axum"} {
		t.Run(name, func(t *testing.T) {
			s, address := start(t, name)
			r := s.RequestWith(address, api.CallRecord, awkward())
			sendNoise(address, false)
			for _, body := range []string{"", "null", `{"id": "one"}`, `{"id": 1`, `{"items": [null]}`, `{"time": "soon"}`} {
				expectStatus(t, r, body, http.StatusBadRequest)
			}
			expectStatus(t, r, "{}", http.StatusOK)
			expect(t, s, send(t, r), awkward())
			r.URL += "s"
			expectStatus(t, r, "{}", http.StatusNotFound)
		})
	}
}

func TestJavaKeepsAKernelThreadForEachConnectionUnlessTheyAreVirtual(t *testing.T) {
	const connections = 100
	for _, kind := range []string{"platform", "virtual"} {
		t.Run(kind, func(t *testing.T) {
			s := stack("java-http")
			l := runtimes.Launch{Listen: must(daemon.WithPort("127.0.0.1:0")), Settings: pairs("threads=" + kind), CPUs: []int{0}}
			useJDKFor(t, s, l.Settings)
			need(t, s)
			program := must(runtimes.Command(t.Context(), s, l))
			program.CPUs = nil // being told of one core keeps the JVM's own threads few
			started := must(process.Start(program.Spec))
			t.Cleanup(started.Stop)
			check(started.Await(t.Context(), started.CheckLogged))
			for range connections {
				holdAfterAnEcho(t, l.Listen)
			}
			threads := len(must(os.ReadDir(fmt.Sprintf("/proc/%d/task", started.PID()))))
			if (threads > connections) != s.ThreadPerConnection(l.Settings) {
				t.Errorf("%d idle connections have %d threads", connections, threads)
			}
		})
	}
}

// useJDKFor puts another installed JDK on PATH, if the usual one cannot serve those settings.
func useJDKFor(t *testing.T, s Stack, settings map[string]string) {
	for _, bin := range must(filepath.Glob("/usr/lib/jvm/*/bin")) {
		if s.AvailableWith(settings) != nil {
			t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
		}
	}
	if err := s.AvailableWith(settings); err != nil && strings.Contains(err.Error(), "need Java 21") {
		t.Skip(err)
	}
}

func holdAfterAnEcho(t *testing.T, address string) {
	conn := must(net.Dial("tcp", address))
	t.Cleanup(func() { conn.Close() })
	must(io.WriteString(conn, "POST /echo?held HTTP/1.1\r\nHost: stack\r\nContent-Length: 2\r\n\r\n{}"))
	response := must(http.ReadResponse(bufio.NewReader(conn), nil))
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.Close {
		t.Fatalf("got %s, closing: %t", response.Status, response.Close)
	}
}
