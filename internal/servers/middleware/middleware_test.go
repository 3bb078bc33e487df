package middleware

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"testing"
	"time"

	"rpclab/internal/catalog"
	"rpclab/internal/servers/daemon"
)

func TestTheLogFileIsBounded(t *testing.T) {
	file, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	log := &boundedLog{file: file, limit: 10}
	for _, line := range []string{"one\n", "two\n", "six\n"} {
		if _, err := log.Write([]byte(line)); err != nil {
			t.Fatal(err)
		}
	}
	text := make([]byte, 20)
	if n, _ := log.file.ReadAt(text, 0); string(text[:n]) != "six\ntwo\n" {
		t.Errorf("the log holds %q", text[:n])
	}
}

func TestServersShareTheirCountInRedis(t *testing.T) {
	if err := catalog.Redis.Available(); testing.Short() || err != nil && os.Getenv("CI") != "true" {
		t.Skip("it runs redis-server:", err)
	}
	daemons, ctx := daemon.NewGroup(t.Context())
	defer daemons.Stop()
	client, err := daemons.Redis(ctx)
	if err != nil {
		t.Fatal(err)
	}
	var got []int
	for range 4 {
		response := httptest.NewRecorder()
		rateLimitLayer(client, 3, time.Hour).http(http.NotFoundHandler()).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
		got = append(got, response.Code)
	}
	if !slices.Equal(got, []int{404, 404, 404, 429}) {
		t.Errorf("got %v", got)
	}
}
