package process

import (
	"net"
	"testing"

	"rpclab/internal/testserver/seeded"

	"pgregory.net/rapid"
)

func TestFreePortDoesNotRepeat(t *testing.T) {
	seen := map[int]bool{}
	for range recentPorts {
		port, err := FreePort()
		if err != nil || seen[port] {
			t.Fatalf("after %d ports: got %d, %v", len(seen), port, err)
		}
		seen[port] = true
	}
}

func TestBusyPortIsNotFree(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if checkFree(l.Addr().(*net.TCPAddr).Port) == nil {
		t.Error("a port with a listener passed for free")
	}
}

func TestDrawPortAvoidsTheEphemeralRange(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		low := rapid.IntRange(1024, lastPort).Draw(t, "low")
		high := rapid.IntRange(low, lastPort).Draw(t, "high")
		inside := max(high-max(low, firstPort)+1, 0)
		roomy := lastPort-firstPort+1-inside >= 2*recentPorts
		for range 100 {
			if port := drawPort(low, high); port < firstPort || port > lastPort || roomy && low <= port && port <= high {
				t.Fatalf("drew %d", port)
			}
		}
	})
}
