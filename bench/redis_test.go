//go:build linux

package main

import (
	"os"
	"os/exec"
	"testing"

	"rpclab/internal/base/cpuset"
)

func TestRedisCountsItsOwnRequests(t *testing.T) {
	if _, err := exec.LookPath(redisProgram); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	server, err := startRedis(t.Context(), cpuset.Allowed()[0], t.TempDir(), 5)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	for _, key := range []string{redisKey, redisKey, "missing"} {
		if _, err := server.do(t.Context(), "GET", key); err != nil {
			t.Fatal(err)
		}
	}
	seen, err := server.takeTally(t.Context())
	if err != nil || seen.Requests != 3 || seen.TextBytes != 10 || seen.CPU <= 0 {
		t.Errorf("got %+v (%v), want 3 requests, 10 bytes and some CPU", seen, err)
	}
}
