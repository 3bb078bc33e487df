package nethttp

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/gomodule/redigo/redis"

	"rpclab/internal/catalog"
	"rpclab/internal/servers/daemon"
)

func TestRedisGetsOneSetForEachRequest(t *testing.T) {
	if err := catalog.Redis.Available(); testing.Short() || err != nil && os.Getenv("CI") != "true" {
		t.Skip("it runs redis-server:", err)
	}
	daemons, ctx := daemon.NewGroup(t.Context())
	defer daemons.Stop()
	client, err := daemons.Redis(ctx)
	if err != nil {
		t.Fatal(err)
	}
	call := func() *httptest.ResponseRecorder {
		response := httptest.NewRecorder()
		redisHandler(client, nil).ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/record", strings.NewReader(`{"id":7}`)))
		return response
	}
	call()
	call()
	sent := call().Body.String()
	if counts, err := redis.String(client.Do(ctx, "INFO", "commandstats")); !strings.Contains(counts, "cmdstat_set:calls=3,") {
		t.Errorf("after 3 requests: %v\n%s", err, counts)
	}
	if left, err := redis.Int(client.Do(ctx, "TTL", "record")); left <= 0 {
		t.Errorf("the key's time to live is %d: %v", left, err)
	}
	if stored, err := redis.String(client.Do(ctx, "GET", "record")); stored != sent || !strings.Contains(sent, `"id":7`) {
		t.Errorf("it sent %s and stored %s: %v", sent, stored, err)
	}

	client.Close()
	if status := call().Code; status != http.StatusInternalServerError {
		t.Errorf("without Redis the status is %d", status)
	}
}
