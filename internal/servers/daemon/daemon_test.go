package daemon

import (
	"context"
	"os"
	"strings"
	"testing"

	"rpclab/internal/catalog"
)

func TestAProgramThatEndsEndsItsGroup(t *testing.T) {
	if err := catalog.Redis.Available(); testing.Short() || err != nil && os.Getenv("CI") != "true" {
		t.Skip("it runs redis-server:", err)
	}
	group, ctx := NewGroup(t.Context())
	defer group.Stop()
	client, err := group.Redis(ctx)
	if err != nil {
		t.Fatal(err)
	}
	if ctx.Err() != nil {
		t.Fatalf("while Redis runs: %v", ctx.Err())
	}
	_, _ = client.Do(ctx, "SHUTDOWN") // which has no answer
	<-ctx.Done()
	if err := context.Cause(ctx); err == nil || !strings.Contains(err.Error(), "redis-server ended") {
		t.Errorf("got %v", err)
	}
}
