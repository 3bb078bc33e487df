package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"rpclab/internal/analysis/cost"
	"rpclab/internal/lab"
	"rpclab/internal/report/prometheus"
	"rpclab/result"
)

const (
	// lastScrapeWait is two of the scrape intervals that Prometheus ships with.
	lastScrapeWait = 30 * time.Second
	// scrapeTimeout keeps a client that stalls from holding a connection, or rpclab's exit.
	scrapeTimeout = 10 * time.Second
)

// liveMetrics serves a lab's metrics to Prometheus. A nil one serves nothing.
type liveMetrics struct {
	page   *prometheus.Live
	server *http.Server
	linger *time.Duration
}

// serveMetrics binds the scenario's address, if it has one. It comes before any load.
func (a *app) serveMetrics(l *lab.Lab) (*liveMetrics, error) {
	s := l.Scenario
	if s.ServeMetrics == "" {
		return nil, nil
	}
	listener, err := net.Listen("tcp", s.ServeMetrics)
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w; give --serve-metrics another address", err)
	}
	var planned []prometheus.Subject
	for _, p := range l.Planned() {
		planned = append(planned, prometheus.SubjectOf(p.Variant, p.Role))
	}
	page := prometheus.NewLive(&result.Result{Tool: l.Tool, Sweep: s.Sweep, Trials: l.Earlier}, planned)
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", page)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: scrapeTimeout, WriteTimeout: scrapeTimeout, IdleTimeout: 5 * time.Minute}
	m := &liveMetrics{page, server, s.MetricsLinger}
	go func() { _ = m.server.Serve(listener) }() // it ends when closed
	fmt.Fprintf(a.stderr, "serving metrics at http://%s/metrics\n", listener.Addr())
	return m, nil
}

// run runs the lab, and keeps the page up to date. The lab's own listeners still hear it.
func (m *liveMetrics) run(ctx context.Context, l *lab.Lab) (*result.Result, error) {
	if m == nil {
		return l.Run(ctx)
	}
	l.Began = func(p lab.Progress, totals func() (result.Requests, *result.Histogram)) {
		m.page.Follow(prometheus.SubjectOf(p.Variant, p.Role), totals)
	}
	measured := l.Measured
	l.Measured = func(r *result.Result, p lab.Progress) {
		soFar := *r
		if pricing := l.Scenario.Pricing; pricing != nil {
			soFar.Trials = slices.Clone(r.Trials) // pricing marks them
			cost.Apply(&soFar, *pricing)
		}
		m.page.Update(&soFar, false)
		measured(r, p)
	}
	r, err := l.Run(ctx)
	m.page.Update(r, true)
	return r, err
}

// endMetrics lets a last scrape see the end, unless the user has interrupted, and frees the address.
func (a *app) endMetrics(ctx context.Context, m *liveMetrics, measured bool) {
	if m == nil {
		return
	}
	wait := lastScrapeWait
	scraped := m.page.Scraped()
	until := "until the next scrape, or "
	if m.linger != nil {
		wait = *m.linger
		scraped = nil
		until = ""
	}
	if measured && wait > 0 && ctx.Err() == nil {
		fmt.Fprintf(a.stderr, "serving the final metrics %sfor %v; Ctrl-C ends that\n", until, wait)
		select {
		case <-scraped:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if m.server.Shutdown(closing) != nil { // which lets that scrape's response finish
		m.server.Close()
	}
}
