//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"rpclab/internal/base/units"
)

const (
	pods = 3
	// podsRate has the pods' first calls fall due a millisecond apart.
	podsRate = "1000"
	maxApart = 100 * time.Millisecond
)

// witness is a server that counts calls, and notes when the first came from each machine.
type witness struct {
	mu     sync.Mutex
	calls  int64
	firsts map[string]time.Time
}

func (s *witness) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	now := time.Now()
	from, _, _ := net.SplitHostPort(r.RemoteAddr)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
	if s.firsts[from].IsZero() {
		s.firsts[from] = now
	}
}

// writeKubernetes takes its cluster from the environment, as the tests do.
func writeKubernetes(ctx context.Context, w io.Writer, l lab, o options) error {
	fmt.Fprint(w, "\n### Three pods under one rpclab (`kubernetes`)\n\n")
	image, address := os.Getenv("RPCLAB_TEST_IMAGE"), os.Getenv("NODE_IP")
	if image == "" || address == "" {
		fmt.Fprintln(w, "Not run: it needs a cluster, such as that of `.ci/with-kubernetes`.")
		return nil
	}
	var seen, told []float64
	var merged, counted int64
	equal := true
	for range o.rounds {
		server := &witness{firsts: map[string]time.Time{}}
		run, err := server.load(ctx, l, address, "--kubernetes", fmt.Sprint(pods), "--image", image, "-r", podsRate, "-z",
			o.duration.String())
		if err != nil {
			return err
		}
		if len(server.firsts) != pods {
			return fmt.Errorf("calls came from %d addresses, so the pods cannot be told apart", len(server.firsts))
		}
		firsts := slices.SortedFunc(maps.Values(server.firsts), time.Time.Compare)
		t, latest := &run.Trials[0], 0.0
		for _, shard := range t.Merged.Shards {
			latest = max(latest, shard.StartS)
		}
		seen = append(seen, firsts[pods-1].Sub(firsts[0]).Seconds())
		told = append(told, latest)
		merged += t.Requests.Sent
		counted += server.calls
		equal = equal && t.Requests.Sent == server.calls
	}
	writeRow(w, "First calls apart, at the server", "Starts apart, by rpclab", "Merged count", "Server's count",
		"Within 100 ms and equal, in every round")
	fmt.Fprintln(w, "|---:|---:|---:|---:|---|")
	writeRow(w, withRange(seen, units.Seconds), withRange(told, units.Seconds), units.Count(merged), units.Count(counted),
		met(equal && slices.Max(seen) < maxApart.Seconds()))
	return nil
}

// load serves on that address of this machine for one run of rpclab.
func (s *witness) load(ctx context.Context, l lab, address string, flags ...string) (finished, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
	if err != nil {
		return finished{}, err
	}
	server := &http.Server{Handler: s, ReadHeaderTimeout: patience}
	go func() { _ = server.Serve(listener) }()
	defer server.Shutdown(ctx) //nolint:errcheck // its pods have gone
	return l.run(ctx, append([]string{"run", "http://" + listener.Addr().String()}, flags...)...)
}
